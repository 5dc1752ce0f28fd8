/*
 * tables.c
 *	  The tables that a BwdAgg reads, less the partitions that its parameters rule out.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "executor/executor.h"
#include "utils/rel.h"

#include "compat.h"
#include "executor/agg.h"

static Index
find_in_range_table(EState *estate, Oid table)
{
	for (Index i = 1; i <= estate->es_range_table_size; i++)
		if (exec_rt_fetch(i, estate)->rtekind == RTE_RELATION &&
			exec_rt_fetch(i, estate)->relid == table)
			return i;
	elog(ERROR, "relation %u is not in the range table", table);
}

/* Returns the tables that are left.  The planner renumbers no range table index in our private
 * data. */
static Bitmapset *
start_pruning(BwdAggState *state, int ntables)
{
	PlanState *node = &state->node.ss.ps;
	PartitionPruneInfo *info =
		copyObject((PartitionPruneInfo *) bwd_agg_private(state, BWD_AGG_PRUNING));
	List *partitioned = bwd_agg_private(state, BWD_AGG_PRUNED_TABLES);
	ExprContext *context = node->ps_ExprContext;
	int position = 0;
	Bitmapset *left;
	ListCell *hierarchy;
	ListCell *level;

	if (info == NULL)
		return bms_add_range(NULL, 0, ntables - 1);

	foreach(hierarchy, info->prune_infos)
		foreach(level, lfirst(hierarchy))
			lfirst_node(PartitionedRelPruneInfo, level)->rtindex =
				find_in_range_table(node->state, list_nth_oid(partitioned, position++));
	state->pruning = bwd_start_pruning(node, ntables, info, &left);

	/* That made a context of its own, but our projection is tied to the first. */
	node->ps_ExprContext = context;
	return left;
}

void
bwd_agg_open_tables(BwdAggState *state)
{
	List *heaps = bwd_agg_private(state, BWD_AGG_HEAPS);
	Bitmapset *left = start_pruning(state, list_length(heaps));

	for (int i = bms_next_member(left, -1); i >= 0; i = bms_next_member(left, i))
	{
		BwdQueryTable *table = palloc0(sizeof(BwdQueryTable));
		Oid index = list_nth_oid(bwd_agg_private(state, BWD_AGG_INDEXES), i);
		List *columns = list_nth(bwd_agg_private(state, BWD_AGG_HEAP_COLUMNS), i);

		table->heap = table_open(list_nth_oid(heaps, i), AccessShareLock);
		if (OidIsValid(index))
			table->index = index_open(index, AccessShareLock);
		for (int column = 0; column < list_length(columns); column++)
			table->columns[column] = (AttrNumber) list_nth_int(columns, column);
		state->tables = lappend(state->tables, table);
	}
}

void
bwd_agg_close_tables(BwdAggState *state)
{
	ListCell *cell;

	foreach(cell, state->tables)
	{
		const BwdQueryTable *table = lfirst(cell);

		if (table->index != NULL)
			index_close(table->index, NoLock);
		table_close(table->heap, NoLock);
	}
}

const char *
bwd_agg_choose_tables(BwdAggState *state, BwdQuery *query)
{
	bool prunes = state->pruning != NULL && state->pruning->do_exec_prune;
	Bitmapset *left = prunes ? bwd_prune(state->pruning) : NULL;
	BwdQueryTable *chosen = palloc(sizeof(BwdQueryTable) * list_length(state->tables));
	ListCell *cell;

	query->tables = chosen;
	query->ntables = 0;
	foreach(cell, state->tables)
	{
		const BwdQueryTable *table = lfirst(cell);

		if (!RelationIsScannable(table->heap))
			return "a materialized view has not been populated";
		if (!prunes || bms_is_member(foreach_current_index(cell), left))
			chosen[query->ntables++] = *table;
	}
	return NULL;
}
