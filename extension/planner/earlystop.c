/*
 * earlystop.c
 *	  Keeps a BwdAgg from failing in a group that PostgreSQL's own plan stops short of.
 *
 * For "GROUP BY day ORDER BY day LIMIT 10" that plan may aggregate sorted rows and stop after ten
 * groups, while the Sort above a BwdAgg asks for them all.  A row in error makes the node fall
 * back, so its child gets the LIMIT.  What is computed from a group, if it may fail, waits until
 * the groups are sorted.  An error in HAVING has no such way out.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"

#include "planner/choice.h"
#include "planner/earlystop.h"
#include "planner/fallible.h"

static bool
is_number(const Node *expr)
{
	return IsA(expr, Const) && !((const Const *) expr)->constisnull;
}

/* LIMIT plus OFFSET, or NULL if that is no simple expression. */
static Node *
rows_wanted(const Query *query)
{
	int64 sum;

	if (query->limitOffset == NULL)
		return copyObject(query->limitCount);
	if (!is_number(query->limitCount) || !is_number(query->limitOffset) ||
		pg_add_s64_overflow(DatumGetInt64(((const Const *) query->limitCount)->constvalue),
							DatumGetInt64(((const Const *) query->limitOffset)->constvalue), &sum))
		return NULL;
	return (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(sum), false,
							  FLOAT8PASSBYVAL);
}

/* That plan stops at the first row of a btree that passes, and can't be a BwdAgg's child. */
static bool
is_minmax_by_index(const RelOptInfo *output)
{
	return output->pathlist != NIL && IsA(linitial(output->pathlist), MinMaxAggPath);
}

/* The target, with the keys and the aggregates in place of the outputs that may fail. */
static PathTarget *
target_before_sort(PlannerInfo *root, const PathTarget *target, List *given)
{
	PathTarget *before = create_empty_pathtarget();
	ListCell *cell;

	foreach(cell, target->exprs)
		if (!bwd_outputs_may_fail(root, lfirst(cell), given))
			add_column_to_pathtarget(
				before, lfirst(cell),
				get_pathtarget_sortgroupref(target, foreach_current_index(cell)));
	add_new_columns_to_pathtarget(before, given);
	return set_pathtarget_cost_width(root, before);
}

Path *
bwd_stock_that_stops(BwdFragment *fragment, RelOptInfo *output, Path *stock)
{
	PlannerInfo *root = fragment->root;
	bool is_bounded = false;
	Path *pipelined = fragment->keys != NIL ? bwd_pipelined_path(root, output, &is_bounded) : NULL;
	List *given = list_concat_copy(fragment->keys, fragment->aggregates);
	bool postpones;
	Node *count;

	if (is_minmax_by_index(output) && bwd_relation_may_fail_by_row(root, fragment->input))
	{
		bwd_fragment_refuse(fragment, "a row that is not needed may raise an error");
		return NULL;
	}
	if (pipelined == NULL || !equal(pipelined->pathtarget->exprs, stock->pathtarget->exprs) ||
		!bwd_level_may_fail_by_row(root))
		return stock;
	fragment->may_stop_early |= pipelined->pathkeys != NIL;
	if (root->sort_pathkeys == NIL)
		return pipelined;

	count = is_bounded ? rows_wanted(root->parse) : NULL;
	postpones = bwd_outputs_may_fail(root, (Node *) stock->pathtarget->exprs, given);
	if (count == NULL || (postpones && !IsA(pipelined, AggPath)) ||
		bwd_outputs_may_fail(root, (Node *) fragment->having, given))
	{
		bwd_fragment_refuse(fragment, "a group that is not needed may raise an error");
		return NULL;
	}
	if (postpones)
		pipelined = (Path *) create_projection_path(
			root, output, pipelined, target_before_sort(root, stock->pathtarget, given));
	return (Path *) create_limit_path(root, output, pipelined, NULL, count, LIMIT_OPTION_COUNT, 0,
									  0);
}

Path *
bwd_project_in_order(PlannerInfo *root, RelOptInfo *output, Path *groups, PathTarget *target)
{
	if (!pathkeys_contained_in(root->sort_pathkeys, groups->pathkeys))
		groups = (Path *) create_sort_path(root, output, groups, root->sort_pathkeys,
										   root->limit_tuples);
	return (Path *) create_projection_path(root, output, groups, target);
}
