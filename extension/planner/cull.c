/*
 * cull.c
 *	  Rewrites expressions over a fragment's outputs, and asks of them what is asked of any other.
 *
 * The plan keeps its qual, its sort and its limit, so nothing here refuses a fragment.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "planner/cull.h"
#include "planner/top.h"
#include "translate/cull.h"
#include "translate/order.h"

typedef struct Rewriting
{
	List *outputs;
	bool reads_other; /* something of the rows that is no output */
} Rewriting;

static Node *
refer_to_outputs(Node *expr, Rewriting *rewriting)
{
	ListCell *cell;

	if (expr == NULL || IsA(expr, Const))
		return expr;
	foreach(cell, rewriting->outputs)
		if (equal(lfirst(cell), expr))
			return (Node *) makeVar(INDEX_VAR, (AttrNumber) (foreach_current_index(cell) + 1),
									exprType(expr), exprTypmod(expr), exprCollation(expr), 0);
	rewriting->reads_other |=
		IsA(expr, Var) || IsA(expr, PlaceHolderVar) || IsA(expr, Aggref) || IsA(expr, GroupingFunc);
	return expression_tree_mutator(expr, refer_to_outputs, rewriting);
}

/* NULL if it is beyond the engine. */
static Node *
rewrite(const BwdFragment *fragment, Node *expr)
{
	Rewriting rewriting = {list_concat_copy(fragment->keys, fragment->aggregates)};

	expr = refer_to_outputs(expr, &rewriting);
	if (rewriting.reads_other || contain_subplans(expr) ||
		!bwd_allow_expression(&(BwdFragment){.root = fragment->root}, expr))
		return NULL;
	fix_opfuncids(expr);
	return expr;
}

static List *
rewrite_prefix(const BwdFragment *fragment, List *exprs)
{
	List *rewritten = NIL;
	ListCell *cell;

	foreach(cell, exprs)
	{
		Node *expr = rewrite(fragment, lfirst(cell));

		if (expr == NULL)
			break;
		rewritten = lappend(rewritten, expr);
	}
	return rewritten;
}

static List *
rewrite_targets(const BwdFragment *fragment, const PathTarget *target)
{
	List *rewritten = NIL;
	ListCell *cell;

	foreach(cell, target->exprs)
	{
		Node *expr = rewrite(fragment, lfirst(cell));

		if (expr != NULL && !IsA(expr, Var) && !IsA(expr, Const))
			rewritten = lappend(rewritten, expr);
	}
	return rewritten;
}

List *
bwd_cull_plan(const BwdFragment *fragment, const PathTarget *target)
{
	List *having;
	BwdTopClause top;

	if (fragment->keys == NIL)
		return NIL;
	having = rewrite_prefix(fragment, fragment->having);
	if (list_length(having) == list_length(fragment->having) &&
		bwd_top_recognize(fragment->root, &top) &&
		!contain_volatile_functions((Node *) target->exprs))
	{
		List *order = rewrite_prefix(fragment, top.exprs);
		List *limit = copyObject(list_make2(top.count, top.offset));
		bool any_tie = top.any_tie && list_length(order) == list_length(top.exprs);

		fix_opfuncids((Node *) limit);
		if (order != NIL || any_tie)
			return lappend(list_make5(having, order, rewrite_targets(fragment, target), limit,
									  list_truncate(top.flags, list_length(order))),
						   makeInteger(any_tie));
	}
	return having != NIL ? lappend(list_make5(having, NIL, NIL, NIL, NIL), makeInteger(0)) : NIL;
}

double
bwd_cull_estimate(const BwdFragment *fragment, double groups, double rows)
{
	List *limit;
	uint32 wanted;

	if (fragment->cull == NIL ||
		list_length(list_nth(fragment->cull, BWD_CULL_HAVING)) < list_length(fragment->having))
		return groups;
	limit = (List *) estimate_expression_value(fragment->root,
											   list_nth(fragment->cull, BWD_CULL_LIMIT));
	wanted = limit != NIL ? bwd_order_limit(linitial(limit), lsecond(limit)) : 0;
	return wanted > 0 ? Min(rows, wanted) : rows;
}
