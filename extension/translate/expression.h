/*
 * expression.h
 *	  Lowers the expressions that planner/allow.c lets through, once their constants are evaluated.
 */
#ifndef BWD_TRANSLATE_EXPRESSION_H
#define BWD_TRANSLATE_EXPRESSION_H

#include "translate/functions.h"

extern const BwdValue *bwd_lower(BwdTranslator *t, const Expr *expr);

/* Lowers a call whose arguments are lowered, and adds their NULLs and errors. */
extern BwdValue *bwd_lower_call(BwdTranslator *t, const BwdCall *call);

/* AND or OR, in three-valued logic.  The second is not evaluated where the first decides. */
extern BwdValue *bwd_lower_logic(BwdTranslator *t, BoolExprType op, const BwdValue *first,
								 const BwdValue *second);

/* array.c */
extern BwdValue *bwd_lower_array_test(BwdTranslator *t, const ScalarArrayOpExpr *test);

#endif
