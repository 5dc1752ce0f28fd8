/*
 * privileges.h
 *	  Foresees whether PostgreSQL would deny the current user EXECUTE on a function.
 *
 * True means only that it might: whether it calls the function can depend on its plan.
 */
#ifndef BWD_TRANSLATE_PRIVILEGES_H
#define BWD_TRANSLATE_PRIVILEGES_H

#include "nodes/nodes.h"

/* For any function in an expression, or in a list of them. */
extern bool bwd_call_is_denied(Node *expr);

/* For the function by which values of a type are grouped. */
extern bool bwd_equality_is_denied(Oid type);

#endif
