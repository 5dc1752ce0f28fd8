/*
 * planner.c
 *	  The planner hook.
 *
 * Each query level is judged once: at its grouping, or else at its DISTINCT, or else at its end.
 * Nothing may depend on planner_hook, which a connection's first query has passed by the time it
 * loads the library.
 */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/planner.h"

#include "executor/agg.h"
#include "planner/planner.h"
#include "planner/verdict.h"
#include "settings.h"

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

static void
offer_path(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output)
{
	bool distinct = stage == UPPERREL_DISTINCT;
	PathTarget *target = distinct ? input->cheapest_total_path->pathtarget : output->reltarget;
	BwdFragment *fragment = bwd_fragment_make(
		root, input, distinct ? root->parse->distinctClause : root->parse->groupClause, target);
	Path *path = bwd_fragment_path(fragment, output, target);

	if (path == NULL)
	{
		bwd_verdict_pronounce(fragment, true);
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
		(audience != BWD_AUDIENCE_FUNCTION && !bwd_level_reads_index(root)))
		return;

	if (IS_DUMMY_REL(input))
		bwd_verdict_pronounce(&(BwdFragment){root, .refusal = "the query reads no rows"}, false);
	else if (stage == UPPERREL_FINAL)
		bwd_verdict_pronounce(
			&(BwdFragment){root, .refusal = "the table is not read by an aggregate or a DISTINCT"},
			true);
	else
		offer_path(root, stage, input, output);
}

void
bwd_planner_init(void)
{
	RegisterCustomScanMethods(&bwd_agg_methods);
	bwd_verdict_init();
	next_upper_paths_hook = create_upper_paths_hook;
	create_upper_paths_hook = create_upper_paths;
}
