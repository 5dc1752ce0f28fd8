/*
 * tablecost.c
 *	  The cost of having the engine read one table, in terms of PostgreSQL's own cost settings.
 *
 * Packed rows cost next to nothing.  What counts is the round trip to the engine, and the heap
 * pages that one backend must check and pack alone where PostgreSQL's plan may have workers.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"

#include "index/codec.h"
#include "planner/entrycost.h"
#include "planner/tablecost.h"

#define ROUND_TRIP_TUPLES 10000 /* that PostgreSQL scans in the time of one */
#define MEMBER_TUPLES 500
#define PACKED_SPEEDUP 64	/* of an operation in the engine over one in PostgreSQL */
#define PACKING_OPERATORS 2 /* to pack one column of one row */
#define STALE_SHARE 0.1

static bool
reads_any(const BwdMember *member, uint32 index_columns)
{
	for (int i = 0; i < member->index->ncolumns; i++)
		if ((index_columns >> i & 1) &&
			list_member_int(member->columns, member->index->indexkeys[i]))
			return true;
	return false;
}

BwdIndexEstimate
bwd_estimate_index(PlannerInfo *root, const IndexOptInfo *info)
{
	Relation heap = table_open(planner_rt_fetch(info->rel->relid, root)->relid, NoLock);
	Relation index = index_open(info->indexoid, NoLock);
	BwdIndexEstimate estimate = bwd_index_estimate(heap, index);

	index_close(index, NoLock);
	table_close(heap, NoLock);
	return estimate;
}

static BwdIndexEstimate
estimate_member(const BwdFragment *fragment, const BwdMember *member)
{
	double pages = member->rel->pages;

	if (member->index != NULL)
		return bwd_estimate_index(fragment->root, member->index);
	return (BwdIndexEstimate){.heap_pages = pages, .checked_pages = pages, .unpacked_pages = pages};
}

Cost
bwd_round_trip_cost(void)
{
	return ROUND_TRIP_TUPLES * cpu_tuple_cost;
}

Cost
bwd_operations_cost(double operations)
{
	return operations * cpu_operator_cost / PACKED_SPEEDUP;
}

static Cost
cost_member(const BwdFragment *fragment, BwdMember *member)
{
	BwdIndexEstimate estimate = estimate_member(fragment, member);
	double pages = Max(estimate.heap_pages, 1);
	double rows = member->rel->tuples;
	double checked = estimate.checked_pages / pages;
	double unpacked = estimate.unpacked_pages / pages;
	double mixed = estimate.mixed_pages / pages;
	Cost cost = MEMBER_TUPLES * cpu_tuple_cost;

	member->stale = member->index != NULL && checked > STALE_SHARE;

	/* To find conflicts, a serializable transaction looks at every row in the heap. */
	if (IsolationIsSerializable())
		checked = 1;

	/* The more of the packed pages have new rows, the more of the rows on each are new. */
	unpacked += mixed * mixed * mixed;
	cost += checked * (pages * seq_page_cost + rows * cpu_tuple_cost / 2);
	cost +=
		unpacked * rows *
		(cpu_tuple_cost / 2 + list_length(member->columns) * PACKING_OPERATORS * cpu_operator_cost);
	cost += bwd_operations_cost(Max(rows, estimate.packed_rows) * (fragment->operations + 1));

	/* A value that has no code is likely to send the query to PostgreSQL after all. */
	if (member->index != NULL && reads_any(member, estimate.uncoded_columns))
		cost += Min(estimate.uncoded_pages, pages) * seq_page_cost;
	return cost;
}

double
bwd_count_strings(PlannerInfo *root, Var *column)
{
	VariableStatData statistics;
	bool is_default;
	double count;

	if (bwd_codec_find(column->vartype)->kind != BWD_CODEC_STRING)
		return 0;
	examine_variable(root, (Node *) column, 0, &statistics);
	count = get_variable_numdistinct(&statistics, &is_default);
	ReleaseVariableStats(statistics);
	return count;
}

static Cost
cost_strings(const BwdFragment *table, Cost stock_row)
{
	Cost cost = 0;
	ListCell *cell;

	foreach(cell, table->columns)
		cost += bwd_count_strings(table->root, lfirst(cell)) *
				bwd_entry_cost(lfirst(cell), table->mapped, table->quick, stock_row);
	return cost;
}

Cost
bwd_table_cost(const BwdFragment *table, Cost stock_row)
{
	Cost cost = cost_strings(table, stock_row);
	ListCell *cell;

	foreach(cell, table->members)
		cost += cost_member(table, lfirst(cell));
	return cost;
}
