/*
 * computed.c
 *	  Lets a joined relation that PostgreSQL sends yield what the engine can't compute or pack.
 *
 * Such a column is evaluated for every row that passes the relation's own filter, whether or not
 * anything matches that row, and it is NULL wherever an outer join has made the relation NULL.  So
 * it must be unable to fail, and NULL where the relation's columns are.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "planner/joins.h"
#include "translate/functions.h"

/* These take any values, though PostgreSQL does not call them leakproof. */
/* clang-format off */
static const Oid harmless_functions[] = {
	F_JSONB_OBJECT_FIELD, F_JSONB_OBJECT_FIELD_TEXT, F_JSONB_ARRAY_ELEMENT,
	F_JSONB_ARRAY_ELEMENT_TEXT, F_JSONB_EXTRACT_PATH, F_JSONB_EXTRACT_PATH_TEXT, F_JSONB_TYPEOF,
	F_JSONB_EXISTS, F_JSONB_EXISTS_ANY, F_JSONB_EXISTS_ALL, F_JSONB_CONTAINS, F_JSONB_CONTAINED,
	F_JSONB_EQ, F_JSONB_NE,
	F_CARDINALITY, F_ARRAY_LENGTH,
	F_NETWORK_SUB, F_NETWORK_SUBEQ, F_NETWORK_SUP, F_NETWORK_SUPEQ, F_HOST, F_TEXT_INET, F_FAMILY,
};
/* clang-format on */

static bool
is_harmless_function(Oid function)
{
	for (size_t i = 0; i < lengthof(harmless_functions); i++)
		if (harmless_functions[i] == function)
			return true;
	return OidIsValid(function) && get_func_leakproof(function) && func_strict(function) &&
		   func_volatile(function) == PROVOLATILE_IMMUTABLE;
}

/* A walker: true at anything that could fail, or that could make a value of NULLs. */
static bool
is_harmful(Node *expr, void *context)
{
	List *args;

	if (expr == NULL || IsA(expr, Const) || IsA(expr, Var))
		return false;
	if (IsA(expr, ScalarArrayOpExpr))
	{
		ScalarArrayOpExpr *test = (ScalarArrayOpExpr *) expr;

		/* Over an empty array it is true or false even for a NULL. */
		set_sa_opfuncid(test);
		if (!is_harmless_function(test->opfuncid) || !contain_var_clause(lsecond(test->args)))
			return true;
	}
	else if (IsA(expr, SubscriptingRef))
	{
		if (!type_is_array(((SubscriptingRef *) expr)->refcontainertype))
			return true;
	}
	else if (!IsA(expr, List) && !IsA(expr, RelabelType) &&
			 !is_harmless_function(bwd_function_called(expr, &args)))
		return true;
	return expression_tree_walker(expr, is_harmful, context);
}

static bool
reads_unpackable(Node *expr, void *context)
{
	if (expr != NULL && IsA(expr, Var))
		return ((Var *) expr)->varattno > 0 && bwd_codec_find(exprType(expr)) == NULL;
	return expression_tree_walker(expr, reads_unpackable, context);
}

bool
bwd_is_computed_column(const BwdFragment *fragment, Node *expr)
{
	if (fragment->joined == NIL || !IS_JOIN_REL(fragment->input))
		return false;
	if (!IsA(expr, PlaceHolderVar) &&
		(IsA(expr, List) || !reads_unpackable(expr, NULL) || is_harmful(expr, NULL) ||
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
