/*
 * expression.h
 *	  Lowers the expressions that planner/allow.c lets through, once their constants are evaluated.
 */
#ifndef BWD_TRANSLATE_EXPRESSION_H
#define BWD_TRANSLATE_EXPRESSION_H

#include "translate/functions.h"

extern const BwdValue *bwd_lower(BwdTranslator *t, const Expr *expr);

/*
 * The rows of "passes" that meet the conditions, which are tested in order.  Adds to "error" those
 * that could not be tested.  Set "sieves" if nothing more is asked about a row that fails them.
 */
extern BwdRef bwd_lower_conditions(BwdTranslator *t, List *conditions, BwdRef passes, bool sieves,
								   BwdRef *error);

/* Lowers a call whose arguments are lowered, and adds their NULLs and errors. */
extern BwdValue *bwd_lower_call(BwdTranslator *t, const BwdCall *call);

/* AND or OR, in three-valued logic.  The second is not evaluated where the first decides. */
extern BwdValue *bwd_lower_logic(BwdTranslator *t, BoolExprType op, const BwdValue *first,
								 const BwdValue *second);

/* array.c */
extern BwdValue *bwd_lower_array_test(BwdTranslator *t, const ScalarArrayOpExpr *test);

#endif
