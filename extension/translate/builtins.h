/*
 * builtins.h
 *	  Which nodes can be evaluated on the chance that a row needs them.
 */
#ifndef BWD_TRANSLATE_BUILTINS_H
#define BWD_TRANSLATE_BUILTINS_H

#include "nodes/nodes.h"

/* Is it a node that calls no function and raises no error, whatever its operands give? */
extern bool bwd_node_cannot_fail(const Node *expr);

/* Is it a quick call of a built-in, whose error can be caught without a subtransaction? */
extern bool bwd_builtin_can_be_tried(const Node *expr);

/* Is this the SQLSTATE of such an error?  Any other, such as a cancel, must be raised again. */
extern bool bwd_builtin_rejects_data(int code);

#endif
