/*
 * explain.c
 *	  What EXPLAIN shows of a BwdAgg.  Counts and times are totals over all its loops.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "compat.h"
#include "executor/agg.h"

static void
explain_tables(const BwdAggState *state, ExplainState *es)
{
	int removed = list_length(bwd_agg_private(state, BWD_AGG_HEAPS)) - list_length(state->tables);
	List *indexes = NIL;
	List *unindexed = NIL;
	ListCell *cell;

	foreach(cell, state->tables)
	{
		const BwdQueryTable *table = lfirst(cell);
		List **names = table->index != NULL ? &indexes : &unindexed;
		const char *name = RelationGetRelationName(table->index ? table->index : table->heap);

		*names = lappend(*names, (char *) quote_identifier(name));
	}
	if (indexes != NIL)
		ExplainPropertyList("Index", indexes, es);
	if (unindexed != NIL)
		ExplainPropertyList("Without Index", unindexed, es);
	if (removed > 0)
		ExplainPropertyInteger("Partitions Removed", NULL, removed, es);
}

static void
explain_sets(BwdSets sets, List *key_names, ExplainState *es)
{
	List *names = NIL;
	ListCell *set;
	ListCell *key;

	foreach(set, sets.sets)
	{
		StringInfoData name;

		initStringInfo(&name);
		foreach(key, sets.keys)
			if (list_member_int(lfirst(set), lfirst_int(key)))
				appendStringInfo(&name, "%s%s", name.len > 0 ? ", " : "",
								 (char *) list_nth(key_names, foreach_current_index(key)));
		names = lappend(names, psprintf("(%s)", name.data));
	}
	ExplainPropertyList("Group Key Sets", names, es);
}

static void
explain_query(const BwdAggState *state, List *ancestors, ExplainState *es)
{
	List *context = set_deparse_context_plan(es->deparse_cxt, state->node.ss.ps.plan, ancestors);
	List *keys = NIL;
	ListCell *cell;

	if (state->filter != NIL)
		ExplainPropertyText(
			"Row Filter",
			deparse_expression((Node *) make_ands_explicit(state->filter), context, false, false),
			es);
	foreach(cell, state->keys)
		keys = lappend(keys, deparse_expression(lfirst(cell), context, false, true));
	if (state->sets.sets != NIL)
		explain_sets(state->sets, keys, es);
	else if (keys != NIL)
		ExplainPropertyList("Group Key", keys, es);
}

/* The engine chooses how to group when it sees the data. */
static const char *
strategy(const BwdAggState *state)
{
	if (state->keys == NIL)
		return "Plain";
	if (state->totals.answers == 0)
		return "Direct or Sorted";
	return state->totals.report.engine.sorted ? "Sorted" : "Direct";
}

static void
explain_answers(const BwdAggState *state, ExplainState *es)
{
	const BwdQueryReport *report = &state->totals.report;

	ExplainPropertyText("Device", report->engine.device, es);
	if (state->pruning != NULL)
		ExplainPropertyUInteger("Partitions Read", NULL, state->totals.tables, es);
	ExplainPropertyUInteger("Packed Rows", NULL, report->engine.packed_rows, es);
	ExplainPropertyUInteger("Refined Rows", NULL, report->engine.refined_rows, es);
	ExplainPropertyUInteger("Heap Pages Checked", NULL, report->pages_checked, es);
	ExplainPropertyUInteger("Unpacked Rows", NULL, report->unpacked_rows, es);
	ExplainPropertyUInteger("Segments Skipped", NULL, report->engine.segments_skipped, es);
	if (!es->timing)
		return;
	ExplainPropertyFloat("Visibility Time", "ms", report->visibility_ms, 3, es);
	ExplainPropertyFloat("Translation Time", "ms", report->translate_ms, 3, es);
	ExplainPropertyFloat("Load Time", "ms", report->engine.load_ms, 3, es);
	ExplainPropertyFloat("Compile Time", "ms", report->engine.compile_ms, 3, es);
	ExplainPropertyFloat("Device Time", "ms", report->engine.device_ms, 3, es);
	ExplainPropertyFloat("Host Time", "ms", report->engine.host_ms, 3, es);
}

void
bwd_agg_explain(CustomScanState *node, List *ancestors, ExplainState *es)
{
	const BwdAggState *state = (const BwdAggState *) node;

	explain_tables(state, es);
	explain_query(state, ancestors, es);
	ExplainPropertyText("Strategy", strategy(state), es);
	if (state->totals.answers > 0)
		explain_answers(state, es);
	if (state->totals.fallback != NULL)
		ExplainPropertyText("Fallback", state->totals.fallback, es);
}
