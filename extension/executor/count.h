/*
 * count.h
 *	  Has the engine count groups, for a question about a BwdAgg's rows that is not the query's own.
 */
#ifndef BWD_EXECUTOR_COUNT_H
#define BWD_EXECUTOR_COUNT_H

#include "executor/query.h"
#include "translate/joins.h"

/*
 * Counts the groups that the keys make of the tree's rows; without keys, 1 if there is a row.  Of
 * "rows" it takes the tables, columns and settings.  False if the engine gives no answer, or if a
 * row is in error.
 */
extern bool bwd_count_groups(const BwdQuery *rows, const BwdJoinTree *tree, List *keys,
							 uint64 *count);

#endif
