/*
 * agg.c
 *	  Runs a BwdAgg.
 *
 * Every group has arrived before the first is emitted, so whenever the engine can't answer,
 * PostgreSQL's own plan can still answer instead.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"

#include "executor/agg.h"
#include "executor/answer.h"
#include "settings.h"
#include "translate/privileges.h"

static object_access_hook_type ignored_hook;

void
bwd_agg_ignore_hook(object_access_hook_type hook)
{
	ignored_hook = hook;
}

/* Before a cursor's first FETCH, the user may change, or try to drop an index that it needs. */
static bool
is_opening_cursor(void)
{
	return ActivePortal != NULL && ActivePortal->status == PORTAL_DEFINED &&
		   ActivePortal->visible && ActivePortal->name[0] != '\0';
}

/*
 * PostgreSQL makes its checks as it prepares a plan, even one that it never runs.  Where one might
 * fail, or a hook might want to hear of the functions, its own plan is prepared at once to decide.
 */
static bool
needs_checks(const BwdAggState *state)
{
	const BwdJoinTree *tree = &state->joins->tree;
	TupleDesc row = state->node.ss.ss_ScanTupleSlot->tts_tupleDescriptor;
	List *exprs = list_make2(state->keys, state->aggregates);

	if (object_access_hook != ignored_hook || is_opening_cursor())
		return true;
	for (int i = 0; i < list_length(state->keys); i++)
		if (bwd_equality_is_denied(TupleDescAttr(row, i)->atttypid))
			return true;
	for (int i = 0; i < tree->nrelations; i++)
	{
		const BwdRelation *r = &tree->relations[i];

		if (!bwd_tables_are_scannable(&state->joins->inputs[i].tables))
			return true;
		exprs = lappend(exprs, list_make5(r->filter, r->before, r->keys, r->condition, r->after));
	}
	return bwd_call_is_denied((Node *) exprs);
}

static void
prepare_stock(BwdAggState *state)
{
	EState *estate = state->node.ss.ps.state;
	const CustomScan *plan = (const CustomScan *) state->node.ss.ps.plan;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

	state->stock = ExecInitNode(linitial(plan->custom_plans), estate, state->eflags);
	MemoryContextSwitchTo(caller);
}

static void
begin_agg(CustomScanState *node, EState *estate, int eflags)
{
	BwdAggState *state = (BwdAggState *) node;
	const CustomScan *plan = (const CustomScan *) node->ss.ps.plan;
	List *relations = bwd_agg_private(state, BWD_AGG_RELATIONS);

	state->eflags = eflags;
	state->keys = bwd_agg_private(state, BWD_AGG_KEYS);
	state->aggregates = bwd_agg_private(state, BWD_AGG_AGGREGATES);
	state->sets.keys = linitial(bwd_agg_private(state, BWD_AGG_SETS));
	state->sets.sets = lsecond(bwd_agg_private(state, BWD_AGG_SETS));
	state->memory = AllocSetContextCreate(CurrentMemoryContext, "BwdAgg", ALLOCSET_DEFAULT_SIZES);
	state->joins = bwd_joins_begin(node, relations, list_copy_tail(plan->custom_plans, 1), eflags);
	state->evaluator = (BwdEvaluator){node->ss.ps.ps_ExprContext, GetUserId()};
	state->decorrelation = bwd_decorrelation_begin(
		list_nth(linitial(relations), BWD_JOINED_DECORRELATION), state->joins, state->aggregates);
	if (needs_checks(state))
		prepare_stock(state);
}

/* Grouping reads rows that no loop may want, so whatever goes wrong there decides nothing. */
static bool
find_decorrelated(BwdAggState *state)
{
	BwdDecorrelation *d = state->decorrelation;
	ExprContext *scratch = state->node.ss.ps.ps_ExprContext;

	if (d == NULL || !(d->is_ready || bwd_decorrelation_is_due(d)))
		return false;
	if (d->is_ready || bwd_answer_all_loops(state))
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch->ecxt_per_tuple_memory);
		bool found = bwd_decorrelation_find(d, &state->evaluator);

		MemoryContextSwitchTo(caller);
		if (found)
			return true;
	}
	d->is_ready = false;
	d->abandoned = true;
	bwd_answer_forget(state);
	return false;
}

static void
fall_back(BwdAggState *state, const char *reason)
{
	EState *estate = state->node.ss.ps.state;
	bool is_first = state->totals.fallback == NULL;

	if (is_first || strcmp(state->totals.fallback, reason) != 0)
		state->totals.fallback = MemoryContextStrdup(estate->es_query_cxt, reason);
	bwd_answer_forget(state);
	bwd_query_count_fallback();

	if (state->stock == NULL)
		prepare_stock(state);
	if (is_first)
	{
		MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

		state->node.custom_ps = lappend(state->node.custom_ps, state->stock);
		bwd_joins_share_plans(state->joins);
		MemoryContextSwitchTo(caller);
	}
	state->phase = BWD_AGG_FALLEN_BACK;
	if (bwd_offload != BWD_OFFLOAD_REQUIRE)
		return;

	/* If the query has an error of its own, that is the one to report. */
	for (TupleTableSlot *row = ExecProcNode(state->stock); !TupIsNull(row);
		 row = ExecProcNode(state->stock))
		CHECK_FOR_INTERRUPTS();
	bwd_query_report_required(state->totals.fallback);
}

static void
start_loop(BwdAggState *state)
{
	const char *reason;

	if (find_decorrelated(state))
	{
		state->phase = BWD_AGG_DECORRELATED;
		state->totals.decorrelated++;
		return;
	}
	reason = bwd_answer_obtain(state);
	state->phase = BWD_AGG_EMITTING;
	if (reason != NULL)
		fall_back(state, reason);
}

/* The row of a group, or with none of a decorrelated loop.  NULL if HAVING rejects it. */
static TupleTableSlot *
make_row(BwdAggState *state, const BwdInt *group)
{
	PlanState *node = &state->node.ss.ps;
	ExprContext *context = node->ps_ExprContext;
	TupleTableSlot *slot = state->node.ss.ss_ScanTupleSlot;
	MemoryContext caller;

	CHECK_FOR_INTERRUPTS();
	ResetExprContext(context);
	ExecStoreAllNullTuple(slot);
	caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	if (group != NULL)
		bwd_grouping_finish(state->grouping, group, slot->tts_values, slot->tts_isnull);
	else
		bwd_decorrelation_finish(state->decorrelation, slot->tts_values, slot->tts_isnull);
	MemoryContextSwitchTo(caller);

	context->ecxt_scantuple = slot;
	if (ExecQual(node->qual, context))
		return node->ps_ProjInfo != NULL ? ExecProject(node->ps_ProjInfo) : slot;
	InstrCountFiltered1(node, 1);
	return NULL;
}

static TupleTableSlot *
next_group(BwdAggState *state)
{
	TupleTableSlot *row = NULL;
	const BwdInt *group;

	while (row == NULL && (group = bwd_groups_next(state->groups)) != NULL)
		row = make_row(state, group);
	return row;
}

static TupleTableSlot *
exec_agg(CustomScanState *node)
{
	BwdAggState *state = (BwdAggState *) node;
	TupleTableSlot *row;

	if (state->phase == BWD_AGG_PENDING)
		start_loop(state);
	if (state->phase == BWD_AGG_EMITTING)
		return next_group(state);
	if (state->phase == BWD_AGG_DECORRELATED)
	{
		state->phase = BWD_AGG_DONE;
		return make_row(state, NULL);
	}
	if (state->phase == BWD_AGG_DONE)
		return NULL;

	/* The node above expects our kind of slot. */
	row = ExecProcNode(state->stock);
	return TupIsNull(row) ? NULL : ExecCopySlot(node->ss.ps.ps_ResultTupleSlot, row);
}

static void
rescan_agg(CustomScanState *node)
{
	BwdAggState *state = (BwdAggState *) node;
	Bitmapset *changed = node->ss.ps.chgParam;

	if (state->stock != NULL)
	{
		if (changed != NULL)
			UpdateChangedParamSet(state->stock, changed);
		if (state->stock->chgParam == NULL)
			ExecReScan(state->stock);
	}

	if (state->decorrelation != NULL)
		bwd_decorrelation_rescan(state->decorrelation, changed);
	if (state->decorrelation != NULL && state->decorrelation->is_ready)
		state->phase = BWD_AGG_PENDING;
	else if (changed != NULL)
	{
		bwd_joins_rescan(state->joins, changed);
		bwd_answer_forget(state);
		state->phase = BWD_AGG_PENDING;
	}
	else if (state->phase == BWD_AGG_EMITTING)
		bwd_groups_rewind(state->groups);
}

static void
end_agg(CustomScanState *node)
{
	BwdAggState *state = (BwdAggState *) node;

	bwd_answer_forget(state);
	ExecEndNode(state->stock);
	bwd_joins_end(state->joins);
}

static Node *
create_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {
		.CustomName = "BwdAgg",
		.BeginCustomScan = begin_agg,
		.ExecCustomScan = exec_agg,
		.EndCustomScan = end_agg,
		.ReScanCustomScan = rescan_agg,
		.ExplainCustomScan = bwd_agg_explain,
	};
	BwdAggState *state = (BwdAggState *) newNode(sizeof(BwdAggState), T_CustomScanState);

	state->node.methods = &methods;
	return (Node *) state;
}

const CustomScanMethods bwd_agg_methods = {"BwdAgg", create_state};
