/*
 * constants.h
 *	  Evaluates the parts of an expression that are the same for every row of one execution.
 */
#ifndef BWD_TRANSLATE_CONSTANTS_H
#define BWD_TRANSLATE_CONSTANTS_H

#include "translate/evaluator.h"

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

/* The same where PostgreSQL tests a wholly constant condition before it reads any row. */
extern List *bwd_evaluate_gated_filter(BwdEvaluator *evaluator, List *conditions);

#endif
