/*
 * top.c
 *	  Recognizes what the engine can do of the ORDER BY and LIMIT above a grouping.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"

#include "planner/top.h"
#include "translate/order.h"

/* Can it be evaluated a second time, with the same result? */
static bool
is_repeatable(Node *expr)
{
	return !contain_volatile_functions(expr) && !contain_subplans(expr);
}

/* False unless the clause sorts by its type's own order, or by the reverse of that. */
static bool
take_clause(PlannerInfo *root, SortGroupClause *clause, BwdTopClause *top)
{
	Node *expr = get_sortgroupclause_expr(clause, root->processed_tlist);
	TypeCacheEntry *type = lookup_type_cache(exprType(expr), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	if (clause->sortop != type->lt_opr && clause->sortop != type->gt_opr)
		return false;
	top->exprs = lappend(top->exprs, expr);
	top->flags = lappend_int(top->flags, (clause->sortop == type->gt_opr ? BWD_ORDER_DESC : 0) |
											 (clause->nulls_first ? BWD_ORDER_NULLS_FIRST : 0));
	return true;
}

bool
bwd_top_recognize(PlannerInfo *root, BwdTopClause *top)
{
	const Query *query = root->parse;
	bool is_grouped = query->hasAggs || query->groupClause != NIL || query->groupingSets != NIL;
	ListCell *cell;

	/* All of these look at rows, or drop or add some, before LIMIT counts them. */
	if ((is_grouped && query->distinctClause != NIL) || query->hasWindowFuncs ||
		query->hasTargetSRFs || query->rowMarks != NIL)
		return false;
	if (query->limitCount == NULL || !is_repeatable(query->limitCount) ||
		!is_repeatable(query->limitOffset))
		return false;

	*top =
		(BwdTopClause){.count = (Expr *) query->limitCount, .offset = (Expr *) query->limitOffset};
	if (top->offset == NULL)
		top->offset = (Expr *) makeNullConst(INT8OID, -1, InvalidOid);
	foreach(cell, query->sortClause)
		if (list_length(top->exprs) == BWD_MAX_ORDER || !take_clause(root, lfirst(cell), top))
			break;
	top->any_tie = query->limitOption != LIMIT_OPTION_WITH_TIES &&
				   list_length(top->exprs) == list_length(query->sortClause);
	return true;
}

bool
bwd_top_follows_keys(PlannerInfo *root, List *keys)
{
	List *clauses = root->parse->sortClause;
	BwdTopClause order = {0};
	ListCell *cell;

	if (root->sort_pathkeys == NIL || list_length(clauses) > list_length(keys))
		return false;
	foreach(cell, clauses)
	{
		const Node *key = list_nth(keys, foreach_current_index(cell));
		const BwdCodec *codec = bwd_codec_find(exprType(key));

		if (!take_clause(root, lfirst(cell), &order) || llast_int(order.flags) != 0 ||
			!equal(llast(order.exprs), key) || !IsA(key, Var) || codec == NULL ||
			(codec->kind != BWD_CODEC_INTEGER && codec->kind != BWD_CODEC_NUMERIC))
			return false;
	}
	return true;
}
