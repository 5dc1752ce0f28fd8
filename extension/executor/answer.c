/*
 * answer.c
 *	  Gets one answer for a BwdAgg from the engine.
 *
 * An answer is whole or absent: every group has arrived and been checked before the node sees one.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "executor/answer.h"
#include "executor/unique.h"
#include "settings.h"

#define IMPRECISE "an aggregate is beyond the engine's precision"

typedef struct Execution
{
	BwdAggState *state;
	BwdJoinTree tree; /* these four with their constants evaluated */
	List *keys;
	List *aggregates;
	List *cull;
	BwdTranslator translator;
	uint64 ngroups;
	bool row_error;
	bool imprecise;
	bool disordered;
	BwdInt last_keys[BWD_MAX_KEYS];
} Execution;

static void
close_groups(BwdAggState *state)
{
	if (state->groups != NULL)
		bwd_groups_close(state->groups);
	state->groups = NULL;
}

void
bwd_answer_forget(BwdAggState *state)
{
	close_groups(state);
	MemoryContextReset(state->memory);
}

static const char *
translate(const BwdQueryData *data, BwdProgram *program, void *context)
{
	Execution *execution = context;
	BwdAggState *state = execution->state;
	MemoryContext caller = MemoryContextSwitchTo(state->memory);
	BwdTranslator translator = bwd_query_translator(data, program);

	state->grouping = bwd_grouping_translate(&translator, &execution->tree, execution->keys,
											 state->sets, execution->aggregates);
	execution->translator = translator;
	close_groups(state);
	state->groups = bwd_groups_create(state->grouping->nslots);
	execution->ngroups = 0;
	execution->row_error = execution->imprecise = execution->disordered = false;
	MemoryContextSwitchTo(caller);
	return translator.refusal;
}

static const BwdCull *
translate_cull(void *context)
{
	const Execution *execution = context;

	if (execution->cull == NIL)
		return NULL;
	return bwd_cull_translate(&execution->translator, execution->state->grouping, execution->cull);
}

static List *
evaluate_cull(BwdAggState *state)
{
	List *parts = list_copy(bwd_agg_private(state, BWD_AGG_CULL));

	for (int i = 0; parts != NIL && i < BWD_CULL_EXPRESSIONS; i++)
		lfirst(list_nth_cell(parts, i)) =
			bwd_evaluate_constants(&state->evaluator, list_nth(parts, i));
	return parts;
}

static void
check_order(Execution *execution, const BwdInt *groups, size_t count)
{
	const BwdGrouping *grouping = execution->state->grouping;
	const BwdInt *last = execution->ngroups > 0 ? execution->last_keys : NULL;

	for (size_t i = 0; i < count; i++, last = groups, groups += grouping->nslots)
	{
		int key = 0;

		while (last != NULL && key < grouping->nkeys - 1 && groups[key] == last[key])
			key++;
		execution->disordered |= last != NULL && groups[key] <= last[key];
	}
	if (last != NULL)
		memmove(execution->last_keys, last, grouping->nkeys * sizeof(BwdInt));
}

static void
receive(const BwdInt *groups, size_t count, void *context)
{
	Execution *execution = context;
	BwdAggState *state = execution->state;
	ExprContext *scratch = state->node.ss.ps.ps_ExprContext;
	MemoryContext caller = MemoryContextSwitchTo(scratch->ecxt_per_tuple_memory);

	for (size_t i = 0; i < count && !execution->row_error; i++)
	{
		const BwdInt *group = groups + i * state->grouping->nslots;

		if (bwd_grouping_has_error(state->grouping, group))
			execution->row_error = true;
		else if (!bwd_grouping_is_precise(state->grouping, group))
			execution->imprecise = true;
	}
	MemoryContextSwitchTo(caller);
	ResetExprContext(scratch);

	if (intVal(bwd_agg_private(state, BWD_AGG_ORDERED)))
		check_order(execution, groups, count);
	execution->ngroups += count;
	if (!execution->row_error && !execution->imprecise)
		bwd_groups_add(state->groups, groups, count);
}

/* Takes the tree, keys and aggregates as planned.  Returns NULL, or why there is no answer. */
static const char *
ask_engine(Execution *execution)
{
	BwdAggState *state = execution->state;
	BwdQuery query = {.snapshot = state->node.ss.ps.state->es_snapshot,
					  .max_device_bits = bwd_max_device_bits,
					  .wait = bwd_offload >= BWD_OFFLOAD_FORCE,
					  .translate = translate,
					  .cull = translate_cull,
					  .receive = receive,
					  .context = execution};
	BwdQueryReport report;
	const char *reason = bwd_joins_prepare(state->joins, &state->evaluator, &execution->tree,
										   &execution->keys, &execution->aggregates, &query);

	if (reason != NULL)
		return reason;
	execution->cull = evaluate_cull(state);
	reason = bwd_query_run(&query, &report);
	if (reason != NULL)
		return reason;
	if (execution->row_error || execution->imprecise)
		return execution->row_error ? BWD_ROW_ERROR : IMPRECISE;
	if (execution->disordered)
		return "the engine sent its groups out of order";
	reason = bwd_unique_check(&query, &execution->tree, execution->keys,
							  execution->translator.summary, &report.engine);
	if (reason != NULL)
		return reason;

	if (execution->ngroups == 0 && execution->keys == NIL)
		bwd_groups_add(state->groups, state->grouping->empty, 1);
	state->totals.answers++;
	bwd_report_add(&state->totals.report, &report);
	bwd_joins_note_answer(state->joins, &query, &report.engine);
	return NULL;
}

const char *
bwd_answer_obtain(BwdAggState *state)
{
	Execution execution = {state, state->joins->tree, state->keys, state->aggregates};
	MemoryContext caller = MemoryContextSwitchTo(state->memory);
	const char *reason = ask_engine(&execution);

	MemoryContextSwitchTo(caller);
	return reason;
}

bool
bwd_answer_all_loops(BwdAggState *state)
{
	BwdDecorrelation *d = state->decorrelation;
	Execution execution = {state, state->joins->tree, d->keys, state->aggregates};
	MemoryContext caller = MemoryContextSwitchTo(state->memory);
	bool kept;

	execution.tree.relations[0].filter = d->filter;
	kept = ask_engine(&execution) == NULL &&
		   bwd_decorrelation_keep(d, state->grouping, state->groups, execution.ngroups);
	MemoryContextSwitchTo(caller);
	close_groups(state);
	return kept;
}
