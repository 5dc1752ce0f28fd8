/*
 * privileges.c
 *	  Looks at the functions that PostgreSQL checks as it prepares an expression or a grouping.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/typcache.h"

#include "compat.h"
#include "translate/privileges.h"

static bool
is_denied(Oid function, void *context)
{
	return OidIsValid(function) &&
		   bwd_function_aclcheck(function, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK;
}

/* A walker.  A long IN or NOT IN list is hashed, with functions that are not its operator's. */
static bool
calls_denied(Node *expr, void *context)
{
	const ScalarArrayOpExpr *list = (const ScalarArrayOpExpr *) expr;

	if (expr == NULL)
		return false;
	if (IsA(expr, ScalarArrayOpExpr) &&
		(is_denied(list->hashfuncid, context) || is_denied(list->negfuncid, context)))
		return true;
	return check_functions_in_node(expr, is_denied, context) ||
		   expression_tree_walker(expr, calls_denied, context);
}

bool
bwd_call_is_denied(Node *expr)
{
	return calls_denied(expr, NULL);
}

bool
bwd_equality_is_denied(Oid type)
{
	return is_denied(lookup_type_cache(type, TYPECACHE_EQ_OPR_FINFO)->eq_opr_finfo.fn_oid, NULL);
}
