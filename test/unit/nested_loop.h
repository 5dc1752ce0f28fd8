/*
 * nested_loop.h
 *	  A query's rows as program.h defines them, by trying every pair of every join.
 */
#ifndef BWD_TEST_NESTED_LOOP_H
#define BWD_TEST_NESTED_LOOP_H

#include "backend.h"

/* Is shown the value of each of the Program's nodes in one row. */
typedef void (*RowVisitor)(void *context, const BwdInt *values);

/* Visits the rows that pass the filter.  False, having visited none, if a join's error holds. */
extern bool nested_loop_run(const Query *query, RowVisitor visit, void *context);

#endif
