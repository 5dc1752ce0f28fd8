/*
 * constants.h
 *	  Evaluates the parts of an expression that are the same for every row of one execution.
 */
#ifndef BWD_TRANSLATE_CONSTANTS_H
#define BWD_TRANSLATE_CONSTANTS_H

#include "nodes/execnodes.h"

typedef struct BwdEvaluator
{
	ExprContext *context;
	Oid user;		/* who started the query */
	bool unreached; /* the latest filter passes no row, so nothing more is evaluated */
} BwdEvaluator;

/* Does it read nothing of the row, and run no subplan?  The caller rules out volatile functions. */
extern bool bwd_is_constant(const Node *expr);

/* The numbers of the parameters in it that an outer query or an InitPlan sets. */
extern Bitmapset *bwd_parameters_read(Node *expr);

/*
 * Copies an expression, or a list of them, with a Const for each constant part, and with no CASE
 * that has a test value.  This can run InitPlans and users' functions.
 */
extern Node *bwd_evaluate_constants(BwdEvaluator *evaluator, Node *expr);

/* The same for a list of conditions, of which the first that is not true ends the evaluation. */
extern List *bwd_evaluate_filter(BwdEvaluator *evaluator, List *conditions);

/*
 * A constant part that has failed, or was not evaluated, is an error if a row needs it.
 * Its place is held by a node that has a type and no value, and that no plan otherwise contains.
 */
static inline bool
bwd_is_failing_constant(const Expr *expr)
{
	return IsA(expr, SetToDefault);
}

#endif
