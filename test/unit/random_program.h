/*
 * random_program.h
 *	  Programs that use every operation and fold, over any table.
 */
#ifndef BWD_TEST_RANDOM_PROGRAM_H
#define BWD_TEST_RANDOM_PROGRAM_H

#include "backend.h"

/* A Query's "build".  The Program's tables last until the next call. */
extern void random_program(Query *query);

/* A column's value, with one in its range or just outside standing in for NULL. */
extern BwdRef column_value(Query *query, int column);

extern BwdRef random_condition(Query *query, int depth);

/* Random tables, and Programs to run on them. */
typedef struct Family
{
	void (*make_table)(Table *table, uint32_t max_rows);
	void (*build)(Query *query);
} Family;

extern const Family ordinary_family;
extern const Family extreme_family; /* short Programs whose values come next to overflow */

#endif
