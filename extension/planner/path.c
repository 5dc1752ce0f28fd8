/*
 * path.c
 *	  Makes the path of a fragment, and turns it into a BwdAgg plan if it wins.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "partitioning/partprune.h"

#include "compat.h"
#include "executor/agg.h"
#include "planner/fragment.h"
#include "planner/verdict.h"

/*
 * The size of each kind of path that may be the child.  A MinMaxAggPath may not: planning it makes
 * setrefs.c replace every min and max of the query level, ours too, by its own parameters.
 */
static Size
path_size(const Path *path)
{
	switch (nodeTag(path))
	{
		case T_AggPath:
			return sizeof(AggPath);
		case T_GroupingSetsPath:
			return sizeof(GroupingSetsPath);
		case T_GroupPath:
			return sizeof(GroupPath);
		case T_UpperUniquePath:
			return sizeof(UpperUniquePath);
		case T_AppendPath:
			return sizeof(AppendPath);
		case T_MergeAppendPath:
			return sizeof(MergeAppendPath);
		case T_GatherPath:
			return sizeof(GatherPath);
		case T_GatherMergePath:
			return sizeof(GatherMergePath);
		default:
			return 0;
	}
}

/* A copy, since add_path() frees the paths that it beats.  NULL if there is none. */
static Path *
stock_path(const BwdFragment *fragment, RelOptInfo *output, PathTarget *target)
{
	const Path *best = NULL;
	AggClauseCosts costs = {0};
	ListCell *cell;

	foreach(cell, output->pathlist)
	{
		const Path *path = lfirst(cell);

		if (path_size(path) > 0 && equal(path->pathtarget->exprs, target->exprs) &&
			(best == NULL || path->total_cost < best->total_cost))
			best = path;
	}
	if (best != NULL)
		return memcpy(palloc(path_size(best)), best, path_size(best));
	if (fragment->keys != NIL || fragment->sets != NIL)
		return NULL;

	get_agg_clause_costs(fragment->root, AGGSPLIT_SIMPLE, &costs);
	return (Path *) create_agg_path(fragment->root, output, fragment->input->cheapest_total_path,
									target, AGG_PLAIN, AGGSPLIT_SIMPLE, NIL, fragment->having,
									&costs, 1);
}

/* Also lists the partitioned tables in it, by which the executor finds them again. */
static PartitionPruneInfo *
plan_pruning(const BwdFragment *fragment, List **partitioned)
{
	PartitionPruneInfo *info;
	List *scans = NIL;
	ListCell *cell;
	ListCell *level;

	if (!enable_partition_pruning || fragment->filter == NIL ||
		!planner_rt_fetch(fragment->input->relid, fragment->root)->inh)
		return NULL;
	foreach(cell, fragment->members)
	{
		Path *scan = makeNode(Path);

		scan->parent = ((BwdMember *) lfirst(cell))->rel;
		scans = lappend(scans, scan);
	}
	info = bwd_plan_pruning(fragment->root, fragment->input, scans, fragment->filter);

	foreach(cell, info != NULL ? info->prune_infos : NIL)
		foreach(level, lfirst(cell))
		{
			Index table = lfirst_node(PartitionedRelPruneInfo, level)->rtindex;

			*partitioned =
				lappend_oid(*partitioned, planner_rt_fetch(table, fragment->root)->relid);
		}
	return info;
}

/* In the order of BwdAggPrivate. */
static List *
make_private(const BwdFragment *fragment)
{
	List *columns = NIL;
	List *heaps = NIL;
	List *indexes = NIL;
	List *heap_columns = NIL;
	List *partitioned = NIL;
	PartitionPruneInfo *pruning = plan_pruning(fragment, &partitioned);
	ListCell *cell;

	foreach(cell, fragment->columns)
		columns = lappend_int(columns, lfirst_node(Var, cell)->varattno);
	foreach(cell, fragment->members)
	{
		const BwdMember *member = lfirst(cell);

		heaps = lappend_oid(heaps, planner_rt_fetch(member->rel->relid, fragment->root)->relid);
		indexes = lappend_oid(indexes, member->index ? member->index->indexoid : InvalidOid);
		heap_columns = lappend(heap_columns, member->columns);
	}
	return list_concat(list_make4(makeInteger(list_length(fragment->keys)),
								  makeInteger(list_length(fragment->aggregates)),
								  list_make2(fragment->key_refs, fragment->sets), columns),
					   list_make5(heaps, indexes, heap_columns, pruning, partitioned));
}

static Plan *
plan_agg(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		 List *custom_plans)
{
	const BwdFragment *fragment = linitial(path->custom_private);
	CustomScan *plan = makeNode(CustomScan);
	List *scanned = list_concat_copy(fragment->keys, fragment->aggregates);
	ListCell *cell;

	scanned = list_concat(scanned, pull_var_clause((Node *) fragment->filter, 0));
	foreach(cell, scanned)
		plan->custom_scan_tlist = lappend(
			plan->custom_scan_tlist, makeTargetEntry(copyObject(lfirst(cell)),
													 foreach_current_index(cell) + 1, NULL, false));

	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.qual = fragment->having;
	plan->custom_plans = custom_plans;
	plan->custom_exprs = fragment->filter;
	plan->custom_private = make_private(fragment);
	plan->methods = &bwd_agg_methods;
	foreach(cell, fragment->verdicts)
		((BwdVerdict *) lfirst(cell))->offloaded = true;
	return &plan->scan.plan;
}

Path *
bwd_fragment_path(BwdFragment *fragment, RelOptInfo *output, PathTarget *target)
{
	static const CustomPathMethods methods = {"BwdAgg", plan_agg};
	Path *stock = fragment->refusal == NULL ? stock_path(fragment, output, target) : NULL;
	CustomPath *path;

	if (stock == NULL)
	{
		bwd_fragment_refuse(fragment, "PostgreSQL's own plan cannot stand in for the engine");
		return NULL;
	}

	path = makeNode(CustomPath);
	path->path.pathtype = T_CustomScan;
	path->path.parent = output;
	path->path.pathtarget = target;
	path->custom_paths = list_make1(stock);
	path->custom_private = list_make1(fragment);
	path->methods = &methods;
	bwd_fragment_cost(fragment, &path->path, stock);
	return &path->path;
}
