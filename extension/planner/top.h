/*
 * top.h
 *	  Recognizes a query level that keeps only the first rows of an order.
 */
#ifndef BWD_PLANNER_TOP_H
#define BWD_PLANNER_TOP_H

#include "nodes/pathnodes.h"

typedef struct BwdTopClause
{
	List *exprs;  /* of ORDER BY, or its first few */
	List *flags;  /* for each, the BWD_ORDER flags of translate/order.h */
	Expr *count;  /* these two are bigints that read no column */
	Expr *offset; /* never NULL */
	bool any_tie; /* of the rows that tie in "exprs", it does not matter which are kept */
} BwdTopClause;

/*
 * False unless the level's groups, of GROUP BY or else of DISTINCT, go from HAVING straight to any
 * ORDER BY and to LIMIT.  The expressions may yet be beyond the engine.  Any prefix of them serves
 * as well, as long as the groups that tie with the last one wanted are kept.
 */
extern bool bwd_top_recognize(PlannerInfo *root, BwdTopClause *top);

#endif
