/*
 * report.h
 *	  What the engine did for a node, over all its executions.
 */
#ifndef BWD_EXECUTOR_REPORT_H
#define BWD_EXECUTOR_REPORT_H

#include "compat.h"
#include "executor/query.h"

extern void bwd_report_add(BwdQueryReport *total, const BwdQueryReport *report);

/* "partitions" is how many were read, or NULL if parameters can rule out none. */
extern void bwd_report_explain(const BwdQueryReport *report, const uint64 *partitions,
							   ExplainState *es);

/* Shows the order that the engine is asked to look at, if any.  Flags are as in order.h. */
extern void bwd_report_order(List *exprs, List *flags, List *context, bool qualified,
							 ExplainState *es);

#endif
