/*
 * computed.c
 *	  Lets a joined relation that PostgreSQL sends yield what the engine can't compute or pack.
 *
 * Such a column is evaluated for every row that passes the relation's own filter, whether or not
 * anything matches that row, so it must be unable to fail.  joinplan.c gives it its value where an
 * outer join has made the relation NULL, which for a subquery it cannot.
 */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "planner/joins.h"
#include "planner/subplans.h"
#include "translate/constants.h"
#include "translate/functions.h"
#include "translate/output.h"

/* PostgreSQL does not call these leakproof, but only a value at its type's limit fails one. */
/* clang-format off */
static const Oid harmless_functions[] = {
	F_JSONB_OBJECT_FIELD, F_JSONB_OBJECT_FIELD_TEXT, F_JSONB_ARRAY_ELEMENT,
	F_JSONB_ARRAY_ELEMENT_TEXT, F_JSONB_EXTRACT_PATH, F_JSONB_EXTRACT_PATH_TEXT, F_JSONB_TYPEOF,
	F_JSONB_EXISTS, F_JSONB_EXISTS_ANY, F_JSONB_EXISTS_ALL, F_JSONB_CONTAINS, F_JSONB_CONTAINED,
	F_JSONB_EQ, F_JSONB_NE,
	F_CARDINALITY, F_ARRAY_LENGTH, F_TEXTCAT, F_UPPER_TEXT, F_LOWER_TEXT, F_INITCAP,
	F_NUMERIC_ADD, F_NUMERIC_SUB, F_NUMERIC_MUL,
	F_NETWORK_SUB, F_NETWORK_SUBEQ, F_NETWORK_SUP, F_NETWORK_SUPEQ, F_HOST, F_TEXT_INET, F_FAMILY,
};
/* clang-format on */

typedef struct Check
{
	PlannerInfo *root;
	bool has_outer_joins;
} Check;

static bool is_harmful(Node *expr, Check *check);

static bool
is_harmless_function(Oid oid)
{
	const BwdFunction *function = bwd_function_find(oid);

	for (size_t i = 0; i < lengthof(harmless_functions); i++)
		if (harmless_functions[i] == oid)
			return true;
	if (function != NULL &&
		(function->lower == bwd_lower_comparison ||
		 (function->lower == bwd_lower_text && function->detail == BWD_TEXT_SAFE)))
		return true;
	return OidIsValid(oid) && get_func_leakproof(oid) && func_strict(oid) &&
		   func_volatile(oid) == PROVOLATILE_IMMUTABLE;
}

/* The output functions of the types that can be packed never fail. */
static bool
is_harmless_call(Node *expr)
{
	List *args;
	Oid function = bwd_function_called(expr, &args);
	ListCell *cell;

	if (function != F_CONCAT && function != F_CONCAT_WS)
		return is_harmless_function(function);
	foreach(cell, args)
		if (bwd_codec_find(exprType(lfirst(cell))) == NULL && exprType(lfirst(cell)) != UNKNOWNOID)
			return false;
	return true;
}

/* Sums of floats, money and intervals can overflow. */
static bool
is_harmless_aggregate(const Aggref *aggref)
{
	const BwdAggregate *aggregate = bwd_aggregate_find(aggref->aggfnoid);

	if (aggregate == NULL || aggref->aggkind != AGGKIND_NORMAL)
		return false;
	return aggref->aggtype == NUMERICOID || aggref->aggtype == INT8OID ||
		   (aggregate->accumulate != bwd_accumulate_exact_sum &&
			aggregate->accumulate != bwd_accumulate_float_sum &&
			aggregate->accumulate != bwd_accumulate_float_variance);
}

/* A scalar subquery that does not aggregate fails if it finds a second row. */
static bool
is_harmless_subquery(const SubPlan *subplan, Check *check)
{
	Query *query = bwd_subroot(check->root, subplan)->parse;
	bool one_row = query->hasAggs && query->groupClause == NIL && query->groupingSets == NIL;
	ListCell *cell;

	if (!(subplan->subLinkType == EXISTS_SUBLINK ||
		  (subplan->subLinkType == EXPR_SUBLINK && one_row)) ||
		query->hasSubLinks || query->cteList != NIL || query->limitCount != NULL ||
		query->limitOffset != NULL || query->rowMarks != NIL)
		return false;
	foreach(cell, query->rtable)
		if (lfirst_node(RangeTblEntry, cell)->relkind == RELKIND_FOREIGN_TABLE)
			return false;
	return !query_tree_walker(query, is_harmful, check, QTW_IGNORE_JOINALIASES);
}

static bool
is_harmless_node(Node *expr, Check *check)
{
	switch (nodeTag(expr))
	{
		case T_Var:
		case T_Const:
		case T_Param:
		case T_RelabelType:
		case T_List:
		case T_TargetEntry:
		case T_FromExpr:
		case T_JoinExpr:
		case T_RangeTblRef:
		case T_BoolExpr:
		case T_NullTest:
		case T_CoalesceExpr:
			return true;
		case T_ScalarArrayOpExpr:
			set_sa_opfuncid((ScalarArrayOpExpr *) expr);
			return is_harmless_function(((ScalarArrayOpExpr *) expr)->opfuncid);
		case T_SubscriptingRef:
			return type_is_array(((SubscriptingRef *) expr)->refcontainertype);
		case T_Aggref:
			return is_harmless_aggregate((Aggref *) expr);
		case T_SubPlan:
			return !check->has_outer_joins && is_harmless_subquery((SubPlan *) expr, check);
		default:
			return is_harmless_call(expr);
	}
}

/* A walker. */
static bool
is_harmful(Node *expr, Check *check)
{
	return expr != NULL &&
		   (!is_harmless_node(expr, check) || expression_tree_walker(expr, is_harmful, check));
}

/*
 * A walker: true at a column that can't be packed, at a function that the engine lacks, or at a
 * correlated subquery.  But to compute an EXISTS it is not worth sending the driver.
 */
static bool
needs_postgres(Node *expr, BwdFragment *fragment)
{
	List *args;

	if (expr == NULL)
		return false;
	if (IsA(expr, Var))
		return ((Var *) expr)->varattno > 0 && bwd_codec_find(exprType(expr)) == NULL;
	if (IsA(expr, SubPlan) || IsA(expr, AlternativeSubPlan))
		return !bwd_test_is_uncorrelated(expr) &&
			   (bwd_test_subplan(expr)->subLinkType != EXISTS_SUBLINK ||
				bwd_joins_owner(fragment, expr) != linitial(fragment->joined));
	if (IsA(expr, FuncExpr) && !bwd_is_constant(expr) &&
		bwd_function_find(bwd_function_called(expr, &args)) == NULL)
		return true;
	return expression_tree_walker(expr, needs_postgres, fragment);
}

bool
bwd_is_computed_column(const BwdFragment *fragment, Node *expr)
{
	Check check = {fragment->root};
	ListCell *cell;

	if (fragment->joined == NIL || !IS_JOIN_REL(fragment->input))
		return false;
	foreach(cell, fragment->root->join_info_list)
		check.has_outer_joins |= IS_OUTER_JOIN(lfirst_node(SpecialJoinInfo, cell)->jointype);
	if (!IsA(expr, PlaceHolderVar) &&
		(IsA(expr, List) || !needs_postgres(expr, (BwdFragment *) fragment) ||
		 contain_agg_clause(expr) || is_harmful(expr, &check) ||
		 bwd_codec_find(exprType(expr)) == NULL))
		return false;
	return bwd_joins_owner(fragment, expr) != NULL;
}

Node *
bwd_as_bytes(Node *column)
{
	if (!IsA(column, Var) || ((Var *) column)->varattno <= 0 ||
		bwd_codec_find(exprType(column)) != NULL || get_typlen(exprType(column)) != -1)
		return NULL;
	return (Node *) makeRelabelType((Expr *) column, TEXTOID, -1, C_COLLATION_OID,
									COERCE_IMPLICIT_CAST);
}
