/*
 * cost.c
 *	  The cost of a BwdAgg, in terms of PostgreSQL's own cost settings.
 *
 * Packed rows cost next to nothing.  What counts is the round trip to the engine, and the heap
 * pages that one backend must check and pack alone where PostgreSQL's plan may have workers.
 */
#include "postgres.h"

#include <math.h>

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/selfuncs.h"

#include "index/codec.h"
#include "planner/cull.h"
#include "planner/entrycost.h"
#include "planner/joins.h"
#include "program/status.h"
#include "settings.h"

#define ROUND_TRIP_TUPLES 10000 /* that PostgreSQL scans in the time of one */
#define MEMBER_TUPLES 500
#define PACKED_SPEEDUP 64	  /* of an operation in the engine over one in PostgreSQL */
#define PACKING_OPERATORS 2	  /* to pack one column of one row */
#define DIRECT_GROUPS 100000  /* beyond which the engine is likely to sort */
#define SORTED_PER_OPERATOR 2 /* rows, in the engine */
#define PASS_SHARE 12		  /* of bwd.host_memory, that the groups of one pass surely get */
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

static double
count_strings(PlannerInfo *root, Var *column)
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
		cost += count_strings(table->root, lfirst(cell)) *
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

/* To find the least or greatest of a column's strings, the backend sorts its whole dictionary. */
static Cost
cost_ranking(const BwdFragment *fragment, Node *aggregate)
{
	const Aggref *call = (const Aggref *) aggregate;
	Cost cost = 0;
	ListCell *cell;

	if (!IsA(aggregate, Aggref) || !OidIsValid(call->aggcollid))
		return 0;
	foreach(cell, pull_var_clause((Node *) call->args, PVC_RECURSE_PLACEHOLDERS))
	{
		const BwdJoined *owner = bwd_joins_owner(fragment, lfirst(cell));
		double strings;

		if (!(owner != NULL ? owner : bwd_joined(fragment, 0))->stored)
			continue;
		strings = count_strings(fragment->root, lfirst(cell));
		cost += strings * log2(strings + 1) * cpu_operator_cost;
	}
	return cost;
}

/* Groups that outgrow the budget are found in passes, and each of those reads all rows again. */
static Cost
cost_grouping(const BwdFragment *fragment, double groups, int outputs)
{
	double passes = groups > DIRECT_GROUPS;
	BwdEngineSettings settings;

	bwd_settings_for_engine(&settings);
	if (settings.host_memory > 0)
		passes += floor(groups * outputs * sizeof(uint64) * PASS_SHARE / settings.host_memory);
	return passes * fragment->input->rows * cpu_operator_cost / SORTED_PER_OPERATOR;
}

void
bwd_fragment_cost(BwdFragment *fragment, Path *path, const Path *stock)
{
	int outputs = list_length(fragment->keys) + list_length(fragment->aggregates);
	double groups = stock->rows;
	QualCost having;
	double sent;
	ListCell *cell;

	if (fragment->having != NIL && fragment->keys != NIL)
		groups =
			estimate_num_groups(fragment->root, fragment->keys, fragment->input->rows, NULL, NULL);
	cost_qual_eval(&having, fragment->having, fragment->root);
	sent = bwd_cull_estimate(fragment, groups, stock->rows);

	path->rows = Min(stock->rows, sent);
	path->startup_cost = bwd_round_trip_cost() + bwd_joins_cost(fragment, stock) + having.startup +
						 path->pathtarget->cost.startup;
	path->startup_cost += cost_grouping(fragment, groups, outputs);
	foreach(cell, fragment->aggregates)
		path->startup_cost += cost_ranking(fragment, lfirst(cell));
	path->total_cost = path->startup_cost +
					   sent * (outputs * cpu_operator_cost + having.per_tuple) +
					   path->rows * (cpu_tuple_cost + path->pathtarget->cost.per_tuple);
}
