/*
 * ranks.h
 *	  Fills in the accumulators that pick a value by its rank; see program/pick.h.
 */
#ifndef BWD_ENGINE_RANKS_H
#define BWD_ENGINE_RANKS_H

#include "engine/groups/shelf.h"
#include "engine/query/request.h"

/*
 * The shelf has every group of the Program, in order.  The accumulators at these positions pick by
 * the same value under the same condition, and on the shelf they hold how many rows meet that.
 */
extern void bwd_ranks_fill(BwdRequest *request, const BwdProgram *program, const int *positions,
						   int count, BwdShelf *groups);

#endif
