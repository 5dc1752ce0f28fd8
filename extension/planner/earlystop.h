/*
 * earlystop.h
 *	  Keeps a BwdAgg from failing in a group that PostgreSQL's own plan stops short of.
 */
#ifndef BWD_PLANNER_EARLYSTOP_H
#define BWD_PLANNER_EARLYSTOP_H

#include "planner/fragment.h"

/* The path for the node to fall back on: "stock", or one that stops as early.  NULL if refused. */
extern Path *bwd_stock_that_stops(BwdFragment *fragment, RelOptInfo *output, Path *stock);

#endif
