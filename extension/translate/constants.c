/*
 * constants.c
 *	  Replaces parameters and column-free stable expressions by their values.
 *
 * PostgreSQL evaluates them row by row, and so not at all where a guard comes first, as in
 * "$1 = 'all' OR id = $1::int".  So evaluation here stops at a constant that decides an AND, OR,
 * CASE or COALESCE, and the error of a built-in is put off until a row needs its value.
 */
#include "postgres.h"

#include "access/transam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/fmgrtab.h"
#include "utils/lsyscache.h"

#include "compat.h"
#include "translate/call.h"
#include "translate/constants.h"
#include "translate/privileges.h"

typedef struct Evaluation
{
	BwdEvaluator *evaluator;
	Node *case_value; /* that a CaseTestExpr stands for */
} Evaluation;

static Node *evaluate_parts(Node *expr, Evaluation *evaluation);
static bool reads_row(Node *expr, void *bound);

static bool
simple_case_reads_row(CaseExpr *expr, void *bound)
{
	ListCell *cell;

	foreach(cell, expr->args)
		if (reads_row((Node *) lfirst_node(CaseWhen, cell)->expr, expr) ||
			reads_row((Node *) lfirst_node(CaseWhen, cell)->result, bound))
			return true;
	return reads_row((Node *) expr->arg, bound) || reads_row((Node *) expr->defresult, bound);
}

/* "bound" is set within a node that gives a CaseTestExpr its value. */
static bool
reads_row(Node *expr, void *bound)
{
	if (expr == NULL)
		return false;
	switch (nodeTag(expr))
	{
		case T_Var:
		case T_PlaceHolderVar:
		case T_Aggref:
		case T_GroupingFunc:
		case T_SubPlan:
		case T_AlternativeSubPlan:
		case T_CurrentOfExpr:
		case T_SetToDefault:
			return true;
		case T_CaseTestExpr:
			return bound == NULL;
		case T_CaseExpr:
			if (((CaseExpr *) expr)->arg == NULL)
				break;
			return simple_case_reads_row((CaseExpr *) expr, bound);
		case T_ArrayCoerceExpr:
			return reads_row((Node *) ((ArrayCoerceExpr *) expr)->arg, bound);
		default:
			break;
	}
	return expression_tree_walker(expr, reads_row, bound);
}

bool
bwd_is_constant(const Node *expr)
{
	return !reads_row((Node *) expr, NULL);
}

static bool
add_parameters(Node *expr, Bitmapset **numbers)
{
	if (expr != NULL && IsA(expr, Param) && ((Param *) expr)->paramkind == PARAM_EXEC)
		*numbers = bms_add_member(*numbers, ((Param *) expr)->paramid);
	return expression_tree_walker(expr, add_parameters, numbers);
}

Bitmapset *
bwd_parameters_read(Node *expr)
{
	Bitmapset *numbers = NULL;

	add_parameters(expr, &numbers);
	return numbers;
}

static Node *
make_failing(const Node *expr)
{
	SetToDefault *failing = makeNode(SetToDefault);

	failing->typeId = exprType(expr);
	return (Node *) failing;
}

/*
 * With no parent node it is never JIT-compiled.  Whoever fetches from a cursor needs no privilege
 * on its functions, so one that they lack is left to what was prepared when it was opened.
 */
static Node *
run(const BwdEvaluator *evaluator, Node *expr)
{
	ExprContext *context = evaluator->context;
	ExprState *state;
	bool isnull;
	Datum datum;
	Oid type = exprType(expr);
	int16 length;
	bool by_value;

	if (GetUserId() != evaluator->user && bwd_call_is_denied(expr))
		return make_failing(expr);
	state = ExecInitExprWithParams((Expr *) expr, context->ecxt_param_list_info);
	datum = ExecEvalExprSwitchContext(state, context, &isnull);
	get_typlenbyval(type, &length, &by_value);
	if (!isnull && length == -1)
		datum = PointerGetDatum(PG_DETOAST_DATUM_COPY(datum));
	else if (!isnull)
		datum = datumCopy(datum, by_value, length);
	return (Node *) makeConst(type, exprTypmod(expr), exprCollation(expr), length, datum, isnull,
							  by_value);
}

/* Is it a built-in function or cast, from and to plain values? */
static bool
is_plain_builtin(const Node *expr)
{
	List *args;
	Oid function = bwd_function_called(expr, &args);
	ListCell *cell;

	if (IsA(expr, CoerceViaIO))
		args = list_make1(((const CoerceViaIO *) expr)->arg);
	else if (!OidIsValid(function) || function >= FirstGenbkiObjectId)
		return false;
	foreach(cell, args)
		if (bwd_value_codec(exprType(lfirst(cell))) == NULL)
			return false;
	return bwd_value_codec(exprType(expr)) != NULL;
}

/*
 * Can this built-in reject its data while it holds more than memory?  One written in SQL has an
 * executor running, a domain's check may call a user's function, and the last has a table open.
 */
static bool
holds_resources(const Node *expr)
{
	List *args;
	Oid function = bwd_function_called(expr, &args);

	return OidIsValid(function) &&
		   (function > fmgr_last_builtin_oid ||
			fmgr_builtin_oid_index[function] == InvalidOidBuiltinMapping ||
			function == F_PG_INPUT_IS_VALID || function == F_SATISFIES_HASH_PARTITION);
}

/* Besides bad data: a unit or a collation that won't do, a result too long, an unknown name. */
static bool
rejects_data(int code)
{
	return ERRCODE_TO_CATEGORY(code) == ERRCODE_DATA_EXCEPTION ||
		   code == ERRCODE_FEATURE_NOT_SUPPORTED || code == ERRCODE_INDETERMINATE_COLLATION ||
		   code == ERRCODE_PROGRAM_LIMIT_EXCEEDED || code == ERRCODE_UNDEFINED_OBJECT;
}

/*
 * Parallel mode allows no subtransaction, so only a call that holds nothing but memory when it
 * rejects its data is tried.  Any other error goes on.
 */
static Node *
attempt(const BwdEvaluator *evaluator, Node *call)
{
	MemoryContext caller = CurrentMemoryContext;
	Node *volatile result = NULL;

	if (holds_resources(call))
		return make_failing(call);
	PG_TRY();
	{
		result = run(evaluator, call);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		if (!rejects_data(geterrcode()))
			PG_RE_THROW();
		FlushErrorState();
	}
	PG_END_TRY();
	return result != NULL ? result : make_failing(call);
}

static bool
is_known(const Node *expr)
{
	return IsA(expr, Const) && !((const Const *) expr)->constisnull;
}

static bool
is_known_as(const Node *expr, bool truth)
{
	return is_known(expr) && DatumGetBool(((const Const *) expr)->constvalue) == truth;
}

static Node *
evaluate_bool(const BoolExpr *expr, Evaluation *evaluation)
{
	List *args = NIL;
	ListCell *cell;

	foreach(cell, expr->args)
	{
		args = lappend(args, evaluate_parts(lfirst(cell), evaluation));
		if (is_known_as(llast(args), expr->boolop == OR_EXPR))
			break;
	}
	return (Node *) makeBoolExpr(expr->boolop, args, -1);
}

static Node *
evaluate_coalesce(const CoalesceExpr *expr, Evaluation *evaluation)
{
	CoalesceExpr *result = makeNode(CoalesceExpr);
	ListCell *cell;

	*result = *expr;
	result->args = NIL;
	foreach(cell, expr->args)
	{
		result->args = lappend(result->args, evaluate_parts(lfirst(cell), evaluation));
		if (is_known(llast(result->args)))
			break;
	}
	return (Node *) result;
}

static Node *
evaluate_case(const CaseExpr *expr, Evaluation *evaluation)
{
	Evaluation inner = *evaluation;
	CaseExpr *result = makeNode(CaseExpr);
	Expr *otherwise = expr->defresult;
	ListCell *cell;

	if (expr->arg != NULL)
		inner.case_value = evaluate_parts((Node *) expr->arg, evaluation);
	*result = *expr;
	result->arg = NULL;
	result->args = NIL;
	foreach(cell, expr->args)
	{
		const CaseWhen *arm = lfirst(cell);
		Node *condition = evaluate_parts((Node *) arm->expr, &inner);
		CaseWhen *kept;

		/* A test of a constant value has only now become constant itself. */
		if (expr->arg != NULL && bwd_is_constant(condition))
			condition = run(evaluation->evaluator, condition);
		if (is_known_as(condition, true))
		{
			otherwise = arm->result;
			break;
		}
		if (IsA(condition, Const))
			continue;
		kept = makeNode(CaseWhen);
		kept->expr = (Expr *) condition;
		kept->result = (Expr *) evaluate_parts((Node *) arm->result, evaluation);
		result->args = lappend(result->args, kept);
	}
	result->defresult = (Expr *) evaluate_parts((Node *) otherwise, evaluation);
	return (Node *) result;
}

static Node *
evaluate_operands(Node *expr, Evaluation *evaluation)
{
	switch (nodeTag(expr))
	{
		case T_BoolExpr:
			return evaluate_bool((const BoolExpr *) expr, evaluation);
		case T_CoalesceExpr:
			return evaluate_coalesce((const CoalesceExpr *) expr, evaluation);
		case T_CaseExpr:
			return evaluate_case((const CaseExpr *) expr, evaluation);
		default:
			return expression_tree_mutator(expr, evaluate_parts, evaluation);
	}
}

/* Can its operands be replaced by their values? */
static bool
has_plain_operands(const Node *expr)
{
	switch (nodeTag(expr))
	{
		case T_FuncExpr:
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
		case T_ScalarArrayOpExpr:
		case T_BoolExpr:
		case T_NullTest:
		case T_BooleanTest:
		case T_CaseExpr:
		case T_CoalesceExpr:
		case T_MinMaxExpr:
		case T_ArrayExpr:
		case T_RelabelType:
		case T_CoerceViaIO:
			return true;
		default:
			return false;
	}
}

static Node *
evaluate_constant(Node *expr, Evaluation *evaluation)
{
	const BwdEvaluator *evaluator = evaluation->evaluator;

	if (evaluator->unreached)
		return make_failing(expr);
	if (!has_plain_operands(expr))
		return run(evaluator, expr);

	/* A failing operand is all that can make it other than constant. */
	expr = evaluate_operands(expr, evaluation);
	if (!bwd_is_constant(expr))
		return make_failing(expr);
	return is_plain_builtin(expr) ? attempt(evaluator, expr) : run(evaluator, expr);
}

static Node *
evaluate_parts(Node *expr, Evaluation *evaluation)
{
	if (expr == NULL || IsA(expr, Const) || IsA(expr, Var) || IsA(expr, SortGroupClause) ||
		IsA(expr, GroupingFunc))
		return expr;
	if (IsA(expr, CaseTestExpr))
		return evaluation->case_value;
	if (!IsA(expr, List) && !IsA(expr, TargetEntry) && bwd_is_constant(expr))
		return evaluate_constant(expr, evaluation);
	return evaluate_operands(expr, evaluation);
}

Node *
bwd_evaluate_constants(BwdEvaluator *evaluator, Node *expr)
{
	return evaluate_parts(expr, &(Evaluation){evaluator});
}

List *
bwd_evaluate_filter(BwdEvaluator *evaluator, List *conditions)
{
	List *result = NIL;
	ListCell *cell;

	evaluator->unreached = false;
	foreach(cell, conditions)
	{
		Node *condition = bwd_evaluate_constants(evaluator, lfirst(cell));

		if (is_known_as(condition, true))
			continue;
		result = lappend(result, condition);
		evaluator->unreached = IsA(condition, Const);
		if (evaluator->unreached)
			break;
	}
	return result;
}
