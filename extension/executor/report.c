/*
 * report.c
 *	  Adds up the reports of a node's queries, and shows in EXPLAIN what both kinds of node have.
 */
#include "postgres.h"

#include "utils/ruleutils.h"

#include "compat.h"
#include "executor/report.h"
#include "translate/order.h"

void
bwd_report_add(BwdQueryReport *total, const BwdQueryReport *report)
{
	BwdOutcome *engine = &total->engine;

	total->pages_checked += report->pages_checked;
	total->unpacked_rows += report->unpacked_rows;
	total->visibility_ms += report->visibility_ms;
	total->translate_ms += report->translate_ms;
	engine->packed_rows += report->engine.packed_rows;
	engine->refined_rows += report->engine.refined_rows;
	engine->segments_skipped += report->engine.segments_skipped;
	engine->rows_skipped += report->engine.rows_skipped;
	engine->runs += report->engine.runs;
	engine->culled_groups += report->engine.culled_groups;
	engine->passes = Max(engine->passes, report->engine.passes);
	engine->sorted |= report->engine.sorted;
	engine->load_ms += report->engine.load_ms;
	engine->compile_ms += report->engine.compile_ms;
	engine->device_ms += report->engine.device_ms;
	engine->host_ms += report->engine.host_ms;
	strlcpy(engine->device, report->engine.device, sizeof(engine->device));
}

void
bwd_report_explain(const BwdQueryReport *report, const uint64 *partitions, ExplainState *es)
{
	ExplainPropertyText("Device", report->engine.device, es);
	if (partitions != NULL)
		ExplainPropertyUInteger("Partitions Read", NULL, *partitions, es);
	ExplainPropertyUInteger("Packed Rows", NULL, report->engine.packed_rows, es);
	ExplainPropertyUInteger("Refined Rows", NULL, report->engine.refined_rows, es);
	ExplainPropertyUInteger("Heap Pages Checked", NULL, report->pages_checked, es);
	ExplainPropertyUInteger("Unpacked Rows", NULL, report->unpacked_rows, es);
	ExplainPropertyUInteger("Segments Skipped", NULL, report->engine.segments_skipped, es);
	if (es->verbose && report->engine.rows_skipped > 0)
		ExplainPropertyUInteger("Rows Skipped", NULL, report->engine.rows_skipped, es);
	if (es->verbose && report->engine.runs > 0)
		ExplainPropertyUInteger("Runs", NULL, report->engine.runs, es);
	if (!es->timing)
		return;
	ExplainPropertyFloat("Visibility Time", "ms", report->visibility_ms, 3, es);
	ExplainPropertyFloat("Translation Time", "ms", report->translate_ms, 3, es);
	ExplainPropertyFloat("Load Time", "ms", report->engine.load_ms, 3, es);
	ExplainPropertyFloat("Compile Time", "ms", report->engine.compile_ms, 3, es);
	ExplainPropertyFloat("Device Time", "ms", report->engine.device_ms, 3, es);
	ExplainPropertyFloat("Host Time", "ms", report->engine.host_ms, 3, es);
}

/* As SQL spells the flags after an expression. */
static const char *
direction_of(int flags)
{
	if (flags & BWD_ORDER_DESC)
		return flags & BWD_ORDER_NULLS_FIRST ? " DESC" : " DESC NULLS LAST";
	return flags & BWD_ORDER_NULLS_FIRST ? " NULLS FIRST" : "";
}

void
bwd_report_order(List *exprs, List *flags, List *context, bool qualified, ExplainState *es)
{
	List *keys = NIL;
	ListCell *expr;
	ListCell *flag;

	forboth(expr, exprs, flag, flags)
		keys = lappend(keys,
					   psprintf("%s%s", deparse_expression(lfirst(expr), context, qualified, true),
								direction_of(lfirst_int(flag))));
	if (keys != NIL)
		ExplainPropertyList("Order By", keys, es);
}
