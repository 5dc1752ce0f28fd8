/*
 * planner.c
 *	  The planner hooks.
 *
 * A table is offered a BwdScan unless a BwdAgg could answer its whole query level.
 *
 * Each query level is judged once: at its grouping, or else at its DISTINCT, or else at its end.
 * Nothing may depend on planner_hook, which a connection's first query has passed by the time it
 * loads the library.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"

#include "executor/agg.h"
#include "executor/scan.h"
#include "planner/joins.h"
#include "planner/level.h"
#include "planner/planner.h"
#include "planner/scan.h"
#include "planner/scanchoice.h"
#include "planner/tablecost.h"
#include "planner/verdict.h"
#include "settings.h"

/* What is known of scanning one of the tables that a query level names. */
typedef struct ScanNote
{
	bool aggregated; /* a BwdAgg is going to be offered instead */
	bool eligible;	 /* for it, or for some partition or child */
} ScanNote;

static set_rel_pathlist_hook_type next_rel_pathlist_hook;
static create_upper_paths_hook_type next_upper_paths_hook;

static UpperRelationKind
stage_to_judge(const PlannerInfo *root)
{
	const Query *query = root->parse;

	if (query->hasAggs || query->groupClause != NIL || list_length(query->groupingSets) > 1)
		return UPPERREL_GROUP_AGG;
	if (query->distinctClause != NIL && !query->hasDistinctOn && !query->hasWindowFuncs &&
		!query->hasTargetSRFs && !root->hasHavingQual && query->groupingSets == NIL)
		return UPPERREL_DISTINCT;
	return UPPERREL_FINAL;
}

static BwdFragment *
make_fragment(PlannerInfo *root, RelOptInfo *input, const PathTarget *target)
{
	const Query *query = root->parse;

	return bwd_fragment_make(root, input,
							 stage_to_judge(root) == UPPERREL_DISTINCT ? query->distinctClause
																	   : query->groupClause,
							 target);
}

/* A level that reads tables has no set operation, so those upper relations are free to hold it. */
static ScanNote **
note_on(PlannerInfo *root, const RelOptInfo *table)
{
	return (ScanNote **) &fetch_upper_rel(root, UPPERREL_SETOP, table->relids)->fdw_private;
}

static bool
is_aggregated(PlannerInfo *root)
{
	int only;

	return stage_to_judge(root) != UPPERREL_FINAL &&
		   bms_get_singleton_member(root->all_baserels, &only) &&
		   make_fragment(root, find_base_rel(root, only),
						 make_pathtarget_from_tlist(root->processed_tlist))
				   ->refusal == NULL;
}

/* Is this the query by which PostgreSQL looks for an index that gives a minimum or a maximum? */
static bool
is_minmax_probe(const PlannerInfo *root)
{
	const List *items = root->parse->targetList;
	const char *name = items != NIL ? linitial_node(TargetEntry, items)->resname : NULL;

	return root->parent_root != NULL && root->parent_root->parse->hasAggs && name != NULL &&
		   strcmp(name, "agg_target") == 0;
}

static void
set_rel_pathlist(PlannerInfo *root, RelOptInfo *rel, Index number, RangeTblEntry *entry)
{
	RelOptInfo *table;
	ScanNote **note;
	bool forced;

	if (next_rel_pathlist_hook != NULL)
		next_rel_pathlist_hook(root, rel, number, entry);
	if (rel->indexlist == NIL || entry->inh || entry->tablesample != NULL)
		return;

	/* Neither a write nor the check of a foreign key is anyone's way of trying the engine. */
	table = bwd_named_table(root, rel);
	forced = bwd_offload >= BWD_OFFLOAD_FORCE &&
			 (int) table->relid != root->parse->resultRelation && !InNoForceRLSOperation();
	if (!forced && !bwd_verdict_is_wanted() &&
		(bwd_offload == BWD_OFFLOAD_OFF || bwd_scan_is_hopeless(root, rel)))
		return;
	if (!bwd_table_has_index(root, rel, bwd_index_am()) || is_minmax_probe(root))
		return;

	if (*(note = note_on(root, table)) == NULL)
	{
		*note = palloc0(sizeof(ScanNote));
		(*note)->aggregated = is_aggregated(root);
	}
	if (!(*note)->aggregated)
		(*note)->eligible |= bwd_scan_offer(root, rel, forced);
}

static bool
is_scannable(PlannerInfo *root, const RelOptInfo *table)
{
	const ScanNote *note = *note_on(root, table);

	return note != NULL && note->eligible;
}

/* Under "require" a table that can be scanned is, which is enough for its level. */
static bool
has_scannable_table(PlannerInfo *root)
{
	ListCell *cell;

	foreach(cell, bwd_verdict_is_wanted() ? bwd_level_tables(root) : NIL)
		if (is_scannable(root, lfirst(cell)))
			return true;
	return false;
}

/*
 * Might the level be the inner side of a join in the level above, which is then what "require"
 * judges?  The subquery of an IN is planned before that level has relations.
 */
static bool
may_be_joined(const PlannerInfo *root)
{
	PlannerInfo *parent = root->parent_root;

	if (parent == NULL || stage_to_judge(parent) == UPPERREL_FINAL)
		return false;
	return parent->simple_rel_array == NULL ? parent->parse->hasSubLinks
											: bwd_level_reads_index(parent);
}

static void
judge_tables(PlannerInfo *root)
{
	bool final = !has_scannable_table(root) && !may_be_joined(root);
	ListCell *cell;

	foreach(cell, bwd_level_tables(root))
	{
		RelOptInfo *table = lfirst(cell);

		bwd_verdict_pronounce_table(bwd_scan_refusal(root, table, is_scannable(root, table)),
									final && bwd_table_has_index(root, table, bwd_index_am()));
	}
}

static const char *
cost_refusal(const BwdFragment *fragment)
{
	ListCell *cell;

	foreach(cell, fragment->members)
	{
		const BwdMember *member = lfirst(cell);

		if (member->stale || member->index == NULL)
			return "PostgreSQL's own plan costs less, since many pages are changed or not packed";
	}
	return "PostgreSQL's own plan costs less";
}

/* Spares a query that takes microseconds the planning of a fragment. */
static bool
is_too_cheap(const RelOptInfo *output)
{
	return bwd_offload == BWD_OFFLOAD_ON && !bwd_verdict_is_wanted() && output->pathlist != NIL &&
		   ((const Path *) linitial(output->pathlist))->total_cost < bwd_round_trip_cost();
}

static void
offer_path(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output)
{
	bool distinct = stage == UPPERREL_DISTINCT;
	PathTarget *target = distinct ? input->cheapest_total_path->pathtarget : output->reltarget;
	BwdFragment *fragment = make_fragment(root, input, target);
	Path *path = bwd_fragment_path(fragment, output, target);

	if (path == NULL)
	{
		bwd_verdict_pronounce(fragment, !has_scannable_table(root));
		return;
	}

	/* Whether the path wins is known only when the plan is made. */
	fragment->refusal =
		bwd_offload == BWD_OFFLOAD_OFF ? "bwd.offload is off" : cost_refusal(fragment);
	fragment->fixable = true;
	bwd_verdict_pronounce(fragment, false);
	if (bwd_offload >= BWD_OFFLOAD_FORCE)
		output->pathlist = output->partial_pathlist = NIL;
	if (bwd_offload != BWD_OFFLOAD_OFF)
		add_path(output, path);
}

static void
create_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input,
				   RelOptInfo *output, void *extra)
{
	BwdAudience audience = bwd_verdict_audience();

	if (next_upper_paths_hook != NULL)
		next_upper_paths_hook(root, stage, input, output, extra);

	if (stage != stage_to_judge(root) || IS_OTHER_REL(output) ||
		(!bwd_verdict_is_wanted() && (bwd_offload == BWD_OFFLOAD_OFF || stage == UPPERREL_FINAL)) ||
		(audience != BWD_AUDIENCE_FUNCTION && !bwd_level_reads_index(root) &&
		 (stage == UPPERREL_FINAL || !bwd_subqueries_read_index(root))))
		return;

	if (IS_DUMMY_REL(input))
		bwd_verdict_pronounce(&(BwdFragment){root, .refusal = "the query reads no rows"}, false);
	else if (stage == UPPERREL_FINAL)
		judge_tables(root);
	else if (!is_too_cheap(output))
		offer_path(root, stage, input, output);
}

void
bwd_planner_init(void)
{
	RegisterCustomScanMethods(&bwd_agg_methods);
	RegisterCustomScanMethods(&bwd_scan_methods);
	bwd_verdict_init();
	next_rel_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = set_rel_pathlist;
	next_upper_paths_hook = create_upper_paths_hook;
	create_upper_paths_hook = create_upper_paths;
}
