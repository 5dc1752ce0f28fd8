/*
 * agg.h
 *	  The BwdAgg plan node: filters, groups and aggregates one table, or all its partitions.
 *
 * Its scan tuple is the keys, the aggregates, and then the plain columns that custom_exprs, the
 * filter, refers to; those stay NULL.  HAVING is its qual.  Its one child is PostgreSQL's own plan
 * for the same rows.
 */
#ifndef BWD_EXECUTOR_AGG_H
#define BWD_EXECUTOR_AGG_H

#include "executor/execPartition.h"
#include "nodes/extensible.h"

#include "executor/groups.h"
#include "executor/query.h"
#include "translate/constants.h"
#include "translate/enclosure.h"
#include "translate/grouping.h"

/* The members of custom_private. */
typedef enum BwdAggPrivate
{
	BWD_AGG_KEY_COUNT,
	BWD_AGG_AGGREGATE_COUNT,
	BWD_AGG_SETS,		  /* the two members of a BwdSets */
	BWD_AGG_COLUMNS,	  /* attribute numbers in the table that the query names */
	BWD_AGG_HEAPS,		  /* OIDs of the tables that hold its rows */
	BWD_AGG_INDEXES,	  /* for each of those an OID, which may be invalid */
	BWD_AGG_HEAP_COLUMNS, /* for each of those the columns' attribute numbers */
	BWD_AGG_PRUNING,	  /* a PartitionPruneInfo over those, or NULL */
	BWD_AGG_PRUNED_TABLES /* the OID of each partitioned table in that, in order */
} BwdAggPrivate;

/* Over all executions of the node. */
typedef struct BwdAggTotals
{
	uint64 answers;
	uint64 tables;
	BwdQueryReport report;
	const char *fallback; /* the latest reason */
} BwdAggTotals;

typedef enum BwdAggPhase
{
	BWD_AGG_PENDING,
	BWD_AGG_EMITTING,
	BWD_AGG_FALLEN_BACK
} BwdAggPhase;

typedef struct BwdAggState
{
	CustomScanState node;
	int eflags;
	List *filter; /* these three in terms of the table's columns */
	List *keys;
	List *aggregates;
	BwdSets sets;
	BwdEvaluator evaluator;

	List *tables; /* the BwdQueryTables that pruning at start-up left */
	PartitionPruneState *pruning;

	BwdAggPhase phase;
	MemoryContext memory; /* of one execution */
	BwdGrouping *grouping;
	BwdGroups *groups;
	PlanState *stock; /* started only when it is needed */
	BwdAggTotals totals;
} BwdAggState;

extern const CustomScanMethods bwd_agg_methods;

static inline void *
bwd_agg_private(const BwdAggState *state, BwdAggPrivate member)
{
	return list_nth(((const CustomScan *) state->node.ss.ps.plan)->custom_private, member);
}

/* tables.c */
extern void bwd_agg_open_tables(BwdAggState *state);
extern void bwd_agg_close_tables(BwdAggState *state);

/* tables.c: sets the tables that this execution's parameters leave.  Returns a refusal, or NULL. */
extern const char *bwd_agg_choose_tables(BwdAggState *state, BwdQuery *query);

/*
 * enclose.c: fills "groups" with enclosed groups, from whole values if "exact".  Call it in the
 * node's memory, instead of running the node.  Returns a refusal, or NULL.
 */
extern const char *bwd_agg_enclose(BwdAggState *state, bool exact, const BwdEnclosure **enclosure);

/* explain.c */
extern void bwd_agg_explain(CustomScanState *node, List *ancestors, ExplainState *es);

#endif
