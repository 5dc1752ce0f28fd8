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

/* How many of a table's ten Programs ask for bounds. */
typedef enum BoundsShare
{
	NO_BOUNDS = 0,
	SOME_BOUNDS = 1,
	ALL_BOUNDS = 10
} BoundsShare;

/* One test: ten Programs on each of so many tables, with any bits, agree with the reference. */
extern void random_programs_test(const char *what, Family family, int count, uint32_t max_rows,
								 BoundsShare bounds);

#endif
