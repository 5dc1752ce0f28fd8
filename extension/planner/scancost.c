/*
 * scancost.c
 *	  The cost of a BwdScan, and the choices that follow from it.
 *
 * Finding rows costs next to nothing.  What counts is the round trip, the heap pages that have to
 *be read, and handing each row from the engine to a plan that can have no workers.
 */
#include "postgres.h"

#include <math.h>

#include "access/genam.h"
#include "access/xact.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/spccache.h"

#include "executor/window.h"
#include "planner/scan.h"

#define HANDOVER_TUPLES 4	 /* that PostgreSQL scans in the time that one row takes to arrive */
#define DECODING_OPERATORS 3 /* for one column of one row */
#define ENTRY_OPERATORS 10	 /* to receive one entry of a dictionary */
#define CALL_OPERATORS 12	 /* to call a function on it */
#define RANKING_CALLS 8		 /* that sorting a dictionary is worth, for each entry */
#define CACHED_ROW_PAGES 0.3 /* what a row costs another index when the table is in memory */
#define SENT_COLUMN_BYTES 4
#define DEFAULT_WANTED 1000
#define SURE_FIRST_ROUND 4096 /* rows, that cost little even if the estimates are far off */
#define LATER_ROUNDS 3

typedef struct Pricing
{
	const BwdScanChoice *choice;
	double tuples;
	double pages;
	double sent; /* rows that pass the engine's filter */
	QualCost remaining;
} Pricing;

/* Read when first needed.  0 unless the column holds strings. */
static double
count_entries(const BwdScanChoice *choice, const Var *column)
{
	const IndexOptInfo *info = choice->index;

	if (bwd_codec_find(column->vartype)->kind != BWD_CODEC_STRING)
		return 0;
	if (*choice->entries == NULL)
	{
		Relation index = index_open(info->indexoid, NoLock);

		*choice->entries = palloc(info->ncolumns * sizeof(double));
		bwd_index_estimate_entries(index, *choice->entries);
		index_close(index, NoLock);
	}
	for (int i = 0; i < info->ncolumns; i++)
		if (info->indexkeys[i] == column->varattno)
			return (*choice->entries)[i];
	return 0;
}

/* Each dictionary comes to the backend whole, and functions run on all its entries. */
static Cost
cost_strings(const BwdScanChoice *choice, List *columns, List *mapped)
{
	double operators = 0;
	ListCell *cell;

	foreach(cell, columns)
		operators += count_entries(choice, lfirst(cell)) * ENTRY_OPERATORS;
	foreach(cell, mapped)
		operators += count_entries(choice, lfirst(cell)) * CALL_OPERATORS;
	return operators * cpu_operator_cost;
}

bool
bwd_scan_term_is_heavy(const BwdScanChoice *choice, const BwdScanTerm *term)
{
	return cost_strings(choice, term->columns, term->mapped) > bwd_round_trip_cost();
}

bool
bwd_scan_is_hopeless(const RelOptInfo *rel)
{
	ListCell *cell;

	/* The list is in order of cost. */
	foreach(cell, rel->pathlist)
		if (((const Path *) lfirst(cell))->param_info == NULL)
			return ((const Path *) lfirst(cell))->total_cost < bwd_round_trip_cost();
	return false;
}

/* PostgreSQL prices an index's rows as if each came from disk, and the engine's rows never do. */
static bool
other_index_is_faster(const RelOptInfo *rel, Cost cost)
{
	ListCell *cell;

	foreach(cell, rel->pathlist)
	{
		Path *path = lfirst(cell);
		Selectivity selectivity = 1;
		Cost unused;

		if (path->param_info != NULL || (!IsA(path, IndexPath) && !IsA(path, BitmapHeapPath)))
			continue;
		cost_bitmap_tree_node(IsA(path, IndexPath) ? path : ((BitmapHeapPath *) path)->bitmapqual,
							  &unused, &selectivity);
		if (path->total_cost < disable_cost &&
			selectivity * rel->tuples * CACHED_ROW_PAGES * seq_page_cost < cost)
			return true;
	}
	return false;
}

/* Of the filter, the order and these columns. */
static Cost
cost_dictionaries(const BwdScanChoice *choice, List *columns)
{
	List *mapped = NIL;
	ListCell *cell;

	columns = list_copy(columns);
	foreach(cell, list_concat_copy(choice->filter, choice->order))
	{
		const BwdScanTerm *term = lfirst(cell);

		columns = list_concat_unique(columns, term->columns);
		mapped = list_concat(mapped, term->mapped);
		for (int i = 0; term->pathkey != NULL && i < RANKING_CALLS; i++)
			mapped = list_concat(mapped, term->columns);
	}
	return cost_strings(choice, columns, mapped);
}

static Cost
cost_operations(const Pricing *pricing)
{
	const BwdScanChoice *choice = pricing->choice;
	int operations = 1 + list_length(choice->order);
	ListCell *cell;

	foreach(cell, list_concat_copy(choice->filter, choice->order))
		operations += ((const BwdScanTerm *) lfirst(cell))->operations;
	return bwd_operations_cost(Max(pricing->tuples, choice->estimate.packed_rows) * operations);
}

/* The pages on which so many scattered rows lie. */
static double
pages_of(const Pricing *pricing, double rows)
{
	return -pricing->pages * expm1(-rows / pricing->pages);
}

/* Checking the pages that have changed, and those on which the engine finds these rows. */
static Cost
cost_checks(const Pricing *pricing, double rows)
{
	const BwdScanChoice *choice = pricing->choice;
	const BwdIndexEstimate *estimate = &choice->estimate;
	double length = Max(estimate->heap_pages, 1);
	double mixed = estimate->mixed_pages / length;
	double changed = Min(mixed + (estimate->unpacked_pages + estimate->uncoded_pages) / length, 1);
	double others = Max(estimate->checked_pages / length - changed, 0);
	double checked = changed + others * pages_of(pricing, rows) / pricing->pages;
	double unpacked = estimate->unpacked_pages / length + mixed * mixed * mixed;

	/* To find conflicts, a serializable transaction looks at every row in the heap. */
	if (IsolationIsSerializable())
		checked = 1;
	return checked * (pricing->pages * seq_page_cost + pricing->tuples * cpu_tuple_cost / 2) +
		   unpacked * pricing->tuples * (cpu_tuple_cost + choice->rel->baserestrictcost.per_tuple);
}

/* As for a bitmap scan, unless the rows are fetched in another order than the heap's. */
static Cost
cost_fetches(const Pricing *pricing)
{
	double pages = pages_of(pricing, pricing->sent);
	double random;
	double sequential;

	get_tablespace_page_costs(pricing->choice->rel->reltablespace, &random, &sequential);
	if (pricing->choice->order != NIL)
		return pages * random + pricing->sent * CACHED_ROW_PAGES * sequential;
	return pages * (random - (random - sequential) * sqrt(pages / pricing->pages));
}

/* The rows that the plan is likely to take of this table's, or 0 if all. */
static double
rows_wanted(const BwdScanChoice *choice)
{
	const PlannerInfo *root = choice->root;

	if (choice->order == NIL && (root->query_pathkeys != NIL || root->parse->hasAggs))
		return 0;
	if (root->tuple_fraction >= 1)
		return root->tuple_fraction;
	return choice->order != NIL ? DEFAULT_WANTED : root->tuple_fraction * choice->rel->rows;
}

/* Asks for a few rows more than are wanted, and for many more if something else drops some. */
static double
first_round(const Pricing *pricing, double wanted)
{
	const BwdScanChoice *choice = pricing->choice;
	double factor = 1;

	if (choice->remaining != NIL || bms_membership(choice->root->all_baserels) == BMS_MULTIPLE)
		factor = 2 * pricing->sent / choice->rel->rows;
	return Min(ceil(Min(wanted * factor, Max(2 * wanted, SURE_FIRST_ROUND)) + wanted / 16 + 8),
			   BWD_MAX_LIMIT);
}

static double
first_share(const Pricing *pricing, double wanted)
{
	const BwdScanChoice *choice = pricing->choice;
	int columns = 1 + (choice->projects ? list_length(choice->needed) : 0);
	double share = (double) bwd_window_room() / (pricing->sent * columns * SENT_COLUMN_BYTES);

	return Min(Min(share, 1), wanted > 0 ? 2 * wanted / choice->rel->rows : 1);
}

static Pricing
begin_pricing(const BwdScanChoice *choice)
{
	RelOptInfo *rel = choice->rel;
	Pricing pricing = {choice, Max(rel->tuples, 1), Max(rel->pages, 1), rel->rows};
	List *conditions = NIL;
	ListCell *cell;

	foreach(cell, choice->filter)
		conditions = lappend(conditions, ((const BwdScanTerm *) lfirst(cell))->condition);
	if (choice->remaining != NIL)
		pricing.sent =
			Max(rel->tuples * clauselist_selectivity(choice->root, conditions, 0, JOIN_INNER, NULL),
				rel->rows);
	cost_qual_eval(&pricing.remaining, choice->remaining, choice->root);
	return pricing;
}

bool
bwd_scan_cost(BwdScanChoice *choice, Path *path, bool forced)
{
	Pricing pricing = begin_pricing(choice);
	bool ordered = choice->order != NIL;
	double wanted = rows_wanted(choice);
	double first = ordered ? Min(first_round(&pricing, wanted), pricing.sent) : pricing.sent;
	Cost strings = cost_dictionaries(choice, NIL);
	Cost more = choice->could_project ? cost_dictionaries(choice, choice->needed) - strings : 0;
	Cost row = HANDOVER_TUPLES * cpu_tuple_cost;
	Cost pass;
	Cost all;

	if (ordered && wanted > BWD_MAX_LIMIT)
		return false;

	/* All that can speak against projecting is a long dictionary. */
	choice->projects = choice->could_project &&
					   more <= pages_of(&pricing, first) * CACHED_ROW_PAGES * seq_page_cost +
								   bwd_round_trip_cost() / 10;
	if (choice->projects)
	{
		strings += more;
		row += list_length(choice->needed) * DECODING_OPERATORS * cpu_operator_cost;
	}
	if (ordered)
		row += 2 * cpu_operator_cost * log2(first + 1);
	pass = strings + cost_operations(&pricing) + cost_checks(&pricing, first);
	all = pricing.sent * (row + pricing.remaining.per_tuple) +
		  (choice->projects ? 0 : cost_fetches(&pricing)) +
		  path->rows * path->pathtarget->cost.per_tuple;

	choice->first_ask = ordered ? first_round(&pricing, wanted) : first_share(&pricing, wanted);
	path->startup_cost =
		bwd_round_trip_cost() + pricing.remaining.startup + path->pathtarget->cost.startup;
	path->total_cost = path->startup_cost + pass + all;
	if (ordered)
	{
		path->startup_cost += pass + first * row;
		path->total_cost += first * row + (first < pricing.sent ? LATER_ROUNDS * pass : 0);
	}
	else
		path->startup_cost += strings + choice->first_ask * (pass - strings);
	return forced ||
		   !other_index_is_faster(choice->rel, bwd_round_trip_cost() + pass + first * row);
}
