/*
 * earlystop.c
 *	  Keeps a BwdAgg from failing in a group that PostgreSQL's own plan stops short of.
 *
 * For "GROUP BY day ORDER BY day LIMIT 10" that plan may aggregate sorted rows and stop after ten
 * groups, while the Sort above a BwdAgg asks for them all.  A row in error makes the node fall
 * back, so its child gets the LIMIT.  An error in what is computed from a group has no such way
 * out.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/int.h"
#include "nodes/makefuncs.h"
#include "optimizer/pathnode.h"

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

Path *
bwd_stock_that_stops(BwdFragment *fragment, RelOptInfo *output, Path *stock)
{
	PlannerInfo *root = fragment->root;
	bool is_bounded = false;
	Path *pipelined = fragment->keys != NIL ? bwd_pipelined_path(root, output, &is_bounded) : NULL;
	Node *count;

	if (pipelined == NULL || !equal(pipelined->pathtarget->exprs, stock->pathtarget->exprs) ||
		!bwd_level_may_fail_by_row(root))
		return stock;
	fragment->may_stop_early |= pipelined->pathkeys != NIL;
	if (root->sort_pathkeys == NIL)
		return pipelined;

	count = is_bounded ? rows_wanted(root->parse) : NULL;
	if (count == NULL ||
		bwd_outputs_may_fail(root, (Node *) list_make2(stock->pathtarget->exprs, fragment->having),
							 list_concat_copy(fragment->keys, fragment->aggregates)))
	{
		bwd_fragment_refuse(fragment, "a group that is not needed may raise an error");
		return NULL;
	}
	return (Path *) create_limit_path(root, output, pipelined, NULL, count, LIMIT_OPTION_COUNT, 0,
									  0);
}
