/*
 * constants.c
 *	  Replaces parameters and column-free stable expressions by their values.
 *
 * PostgreSQL evaluates them row by row, and so not at all where a guard comes first, as in
 * "$1 = 'all' OR id = $1::int".  So evaluation here stops at a constant that decides an AND, OR,
 * CASE or COALESCE, and a division by zero is put off until a row needs it.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "segment/ordinal.h"
#include "translate/constants.h"
#include "translate/functions.h"

typedef struct Evaluation
{
	BwdEvaluator *evaluator;
	Node *case_value; /* that a CaseTestExpr stands for */
} Evaluation;

static Node *evaluate_parts(Node *expr, Evaluation *evaluation);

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
		case T_CurrentOfExpr:
		case T_SetToDefault:
			return true;
		case T_CaseTestExpr:
			return bound == NULL;
		case T_CaseExpr:
			if (((CaseExpr *) expr)->arg == NULL)
				break;
			return reads_row((Node *) ((CaseExpr *) expr)->arg, bound) ||
				   reads_row((Node *) ((CaseExpr *) expr)->args, expr) ||
				   reads_row((Node *) ((CaseExpr *) expr)->defresult, expr);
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

static ExprState *
compiled(BwdEvaluator *evaluator, Node *expr)
{
	ExprContext *context = evaluator->context;
	MemoryContext caller;
	ListCell *known;

	foreach(known, evaluator->exprs)
		if (lfirst(known) == expr)
			return list_nth(evaluator->states, foreach_current_index(known));

	/* With no parent node it is never JIT-compiled. */
	caller = MemoryContextSwitchTo(context->ecxt_per_query_memory);
	evaluator->exprs = lappend(evaluator->exprs, expr);
	evaluator->states = lappend(
		evaluator->states, ExecInitExprWithParams((Expr *) expr, context->ecxt_param_list_info));
	MemoryContextSwitchTo(caller);
	return llast(evaluator->states);
}

static Const *
run(BwdEvaluator *evaluator, ExprState *state)
{
	bool isnull;
	Datum datum = ExecEvalExprSwitchContext(state, evaluator->context, &isnull);
	Node *expr = (Node *) state->expr;
	Oid type = exprType(expr);
	int16 length;
	bool by_value;

	get_typlenbyval(type, &length, &by_value);
	if (!isnull && length == -1)
		datum = PointerGetDatum(PG_DETOAST_DATUM_COPY(datum));
	else if (!isnull)
		datum = datumCopy(datum, by_value, length);
	return makeConst(type, exprTypmod(expr), exprCollation(expr), length, datum, isnull, by_value);
}

static bool
is_zero(const Const *number)
{
	const BwdCodec *codec = bwd_codec_find(number->consttype);
	BwdInt code;
	int scale;

	if (number->constisnull)
		return false;
	if (codec->kind == BWD_CODEC_NUMERIC)
		return bwd_numeric_encode(number->constvalue, &code, &scale) && code == 0;
	code = codec->encode(number->constvalue);
	return code == 0 || (codec->kind == BWD_CODEC_FLOAT && code == BWD_NEGATIVE_ZERO);
}

/* Looks only through calls, whose arguments are all evaluated whatever their values. */
static bool
divides_by_zero(Node *expr, BwdEvaluator *evaluator)
{
	List *args;
	Oid called = bwd_function_called(expr, &args);
	const BwdFunction *function;

	if (!OidIsValid(called))
		return false;
	for (int i = 0; i < list_length(args); i++)
		if (divides_by_zero(list_nth(args, i), evaluator))
			return true;

	function = bwd_function_find(called);
	return function != NULL && bwd_function_divides(function) &&
		   is_zero(run(evaluator, compiled(evaluator, lsecond(args))));
}

static Node *
evaluate_constant(BwdEvaluator *evaluator, Node *expr)
{
	SetToDefault *failing;

	if (!evaluator->unreached && !divides_by_zero(expr, evaluator))
		return (Node *) run(evaluator, compiled(evaluator, expr));
	failing = makeNode(SetToDefault);
	failing->typeId = exprType(expr);
	return (Node *) failing;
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
			condition = (Node *) run(evaluation->evaluator, ExecInitExpr((Expr *) condition, NULL));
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
evaluate_parts(Node *expr, Evaluation *evaluation)
{
	if (expr == NULL || IsA(expr, Const) || IsA(expr, Var) || IsA(expr, SortGroupClause))
		return expr;
	if (IsA(expr, CaseTestExpr))
		return evaluation->case_value;
	if (!IsA(expr, List) && !IsA(expr, TargetEntry) && bwd_is_constant(expr))
		return evaluate_constant(evaluation->evaluator, expr);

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
