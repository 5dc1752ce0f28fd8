/*
 * scan.h
 *	  Offers BwdScan paths for a table, or says why there are none.
 */
#ifndef BWD_PLANNER_SCAN_H
#define BWD_PLANNER_SCAN_H

#include "planner/fragment.h"

/* Adds paths to a table or a partition.  Returns whether a BwdScan could read it. */
extern bool bwd_scan_offer(PlannerInfo *root, RelOptInfo *rel, bool forced);

/* Why no BwdScan reads a table that the query names, given whether one could. */
extern BwdFragment *bwd_scan_refusal(PlannerInfo *root, RelOptInfo *rel, bool eligible);

#endif
