/*
 * path.c
 *	  Makes the path of a fragment, and turns it into a BwdAgg plan if it wins.
 */
#include "postgres.h"

#include "jit/jit.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/prep.h"
#include "optimizer/tlist.h"

#include "executor/agg.h"
#include "planner/cull.h"
#include "planner/joins.h"
#include "planner/top.h"
#include "planner/verdict.h"
#include "settings.h"

/* Fewer groups take no time to sort. */
#define MIN_ORDERED_GROUPS 10000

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

/*
 * A copy, since add_path() frees the paths that it beats.  NULL if there is none.  They are listed
 * best first, which where some nodes are disabled need not be the cheapest.
 */
static Path *
stock_path(const BwdFragment *fragment, RelOptInfo *output, PathTarget *target)
{
	PlannerInfo *root = fragment->root;
	Path *rows = fragment->input->cheapest_total_path;
	AggClauseCosts costs = {0};
	ListCell *cell;

	foreach(cell, output->pathlist)
	{
		const Path *path = lfirst(cell);

		if (path_size(path) > 0 && equal(path->pathtarget->exprs, target->exprs))
			return memcpy(palloc(path_size(path)), path, path_size(path));
	}
	if (fragment->keys != NIL || fragment->sets != NIL)
		return NULL;

	/* An aggregate with DISTINCT may have been told that its input comes sorted. */
	if (!pathkeys_contained_in(root->group_pathkeys, rows->pathkeys))
		rows = (Path *) create_sort_path(root, output, rows, root->group_pathkeys, -1);
	get_agg_clause_costs(root, AGGSPLIT_SIMPLE, &costs);
	return (Path *) create_agg_path(root, output, rows, target, AGG_PLAIN, AGGSPLIT_SIMPLE, NIL,
									fragment->having, &costs, 1);
}

/* In the order of BwdAggPrivate. */
static List *
make_private(const BwdFragment *fragment, const Path *path)
{
	List *relations = bwd_joins_describe(fragment, bwd_decorrelation_plan(fragment));

	return lappend(list_make5(bwd_plan_expression(fragment, (Node *) fragment->keys),
							  bwd_plan_expression(fragment, (Node *) fragment->aggregates),
							  list_make2(fragment->key_refs, fragment->sets), relations,
							  fragment->cull),
				   makeInteger(path->pathkeys != NIL));
}

/* EXPLAIN has names only for the relations of a path's parent, and a join needs them. */
static RelOptInfo *
path_parent(const BwdFragment *fragment, RelOptInfo *output)
{
	RelOptInfo *parent;

	if (list_length(fragment->joined) == 1)
		return output;
	parent = memcpy(palloc(sizeof(RelOptInfo)), output, sizeof(RelOptInfo));
	parent->relids = fragment->root->all_baserels;
	return parent;
}

static Plan *
plan_agg(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses,
		 List *custom_plans)
{
	const BwdFragment *fragment = linitial(path->custom_private);
	CustomScan *plan = makeNode(CustomScan);

	plan->custom_scan_tlist = bwd_plan_scan_tuple(fragment);
	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.qual = fragment->having;
	plan->custom_plans = custom_plans;
	plan->custom_private = make_private(fragment, &path->path);

	/* The limit may have parameters that no child has, and a change in those needs a new run. */
	if (fragment->cull != NIL)
		plan->custom_exprs = list_nth(fragment->cull, BWD_CULL_LIMIT);
	plan->methods = &bwd_agg_methods;
	bwd_verdict_note_agg(fragment);
	return &plan->scan.plan;
}

/* The engine sends its groups in the order of their keys, which PostgreSQL's plan must match. */
static void
promise_order(const BwdFragment *fragment, CustomPath *path)
{
	PlannerInfo *root = fragment->root;
	Path *stock = linitial(path->custom_paths);

	if (path->path.rows < MIN_ORDERED_GROUPS || fragment->sets != NIL ||
		!bwd_top_follows_keys(root, fragment->keys))
		return;
	path->path.pathkeys = root->sort_pathkeys;
	if (!pathkeys_contained_in(root->sort_pathkeys, stock->pathkeys))
		linitial(path->custom_paths) =
			create_sort_path(root, stock->parent, stock, root->sort_pathkeys, -1);
}

/* A forced path may cost anything.  JIT follows that cost, with next to nothing to compile here. */
static void
avoid_jit(Path *path, const Path *stock)
{
	Cost most = Max(stock->total_cost, jit_above_cost / 2);

	path->startup_cost = Min(path->startup_cost, most);
	path->total_cost = Min(path->total_cost, most);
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
	path->path.parent = path_parent(fragment, output);
	path->path.pathtarget = target;
	path->custom_paths = lcons(stock, bwd_joins_paths(fragment));
	path->custom_private = list_make1(fragment);
	path->methods = &methods;
	fragment->cull = bwd_cull_plan(fragment, target);
	bwd_fragment_cost(fragment, &path->path, stock);
	promise_order(fragment, path);
	if (bwd_offload >= BWD_OFFLOAD_FORCE)
		avoid_jit(&path->path, stock);
	return &path->path;
}
