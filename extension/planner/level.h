/*
 * level.h
 *	  The tables that a query level reads, and whether they have a bwd index.
 */
#ifndef BWD_PLANNER_LEVEL_H
#define BWD_PLANNER_LEVEL_H

#include "nodes/pathnodes.h"

/* The tables that a query level names: those in FROM, and the branches of a flattened UNION ALL. */
extern List *bwd_level_tables(PlannerInfo *root);

/* Which of those a table, a partition or a child belongs to. */
extern RelOptInfo *bwd_named_table(PlannerInfo *root, RelOptInfo *rel);

/* Has this table, or any partition or child of it that the query reads, a bwd index? */
extern bool bwd_table_has_index(PlannerInfo *root, const RelOptInfo *rel, Oid am);

/* Does the query level read a table with a bwd index, other than the one it writes? */
extern bool bwd_level_reads_index(PlannerInfo *root);

/* Does a subquery in one of the level's expressions read one? */
extern bool bwd_subqueries_read_index(const PlannerInfo *root);

#endif
