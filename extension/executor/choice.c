/*
 * choice.c
 *	  Carries out what history.c decides for each loop, and tells it how that went.
 *
 * A trial lasts until the contender has produced its first row.  A plan that streams may find that
 *one at once and the others slowly, so where the statement is sure to read more rows, the trial
 *reads them ahead into a buffer.  Elsewhere that could raise an error in a row that nobody wants.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"

#include "allowance.h"
#include "compat.h"
#include "executor/arguments.h"
#include "executor/choice.h"
#include "executor/query.h"
#include "executor/trial.h"
#include "settings.h"

#define MOST_READ_AHEAD 1000
#define JIT_PAYS_MS 500

/* Beyond these rows a loop's time includes its consumer's, since reading the clock would show. */
#define EXACTLY_TIMED_ROWS 256
#define ROWS_PER_READING 64

/* A plan that ran out of time is taken to need so many times more. */
#define UNKNOWN_OVERRUN 8

/* An abandoned plan leaves some memory behind until the query ends. */
#define MOST_ABANDONED 256

struct BwdChoice
{
	CustomScanState *node;
	int eflags;
	BwdChoiceSetup setup;
	List *parameters;
	BwdEngineContender engine;
	bool engine_is_barred;
	Oid opener; /* of the cursor that the node is in, whose privileges its plans must have */
	PlanState *plans[2]; /* by contender */
	bool has_run[2];	 /* and so needs a rescan */
	List *retired;		 /* abandoned plans that are yet to be ended */
	double runs;
	BwdChoiceTotals totals;

	/* The current loop: */
	bool is_chosen;
	bool is_timed; /* history has yet to hear of it */
	BwdContender contender;
	BwdCase loop;
	int64 bound;
	int64 position; /* of the latest row, from 1 */
	uint64 rows;
	double ms;
	double warm_up_ms;
	double last_reading_ms;

	/* What its trial has read: */
	bool has_pending; /* a last result of the plan, which follows the buffer */
	TupleTableSlot *pending;
	MinimalTuple *buffer;
	int buffered;
	int next_buffered;
	MemoryContext buffer_memory;
	TupleTableSlot *buffer_slot;
};

bool
bwd_is_opening_cursor(void)
{
	return ActivePortal != NULL && ActivePortal->status == PORTAL_DEFINED &&
		   ActivePortal->visible && ActivePortal->name[0] != '\0';
}

/* A cursor, or a function that wants just one row, may stop reading at any point. */
static bool
is_clients_statement(const EState *estate)
{
	return ActivePortal != NULL && ActivePortal->sourceText == estate->es_sourceText &&
		   !(ActivePortal->visible && ActivePortal->name[0] != '\0') &&
		   ActivePortal->commandTag != CMDTAG_DECLARE_CURSOR;
}

/*
 * A walker.  Two plans of one subquery share its InitPlans, and preparing the second has them run
 * again from wherever the first left them.  The scans of a CTE share its rows instead.
 */
static bool
rewind_init_plans(PlanState *node, void *context)
{
	ListCell *cell;

	if (list_member_ptr(node->state->es_subplanstates, node))
		return false;
	foreach(cell, node->initPlan)
		if (lfirst_node(SubPlanState, cell)->subplan->subLinkType != CTE_SUBLINK)
			ExecReScan(lfirst_node(SubPlanState, cell)->planstate);
	return planstate_tree_walker(node, rewind_init_plans, context);
}

/* As the planner sets them for a statement that has just this plan. */
static int
jit_flags_for(const Plan *plan)
{
	if (!jit_enabled || jit_above_cost < 0 || plan->total_cost <= jit_above_cost)
		return PGJIT_NONE;
	return PGJIT_PERFORM | (jit_expressions ? PGJIT_EXPR : 0) |
		   (jit_tuple_deforming ? PGJIT_DEFORM : 0) |
		   (jit_optimize_above_cost >= 0 && plan->total_cost > jit_optimize_above_cost ? PGJIT_OPT3
																					   : 0) |
		   (jit_inline_above_cost >= 0 && plan->total_cost > jit_inline_above_cost ? PGJIT_INLINE
																				   : 0);
}

/*
 * A trial could not be cut short while JIT compiles for it.  And the statement's cost is the
 * engine's, so PostgreSQL's plan gets the JIT that its own cost calls for only if it is sure to run
 * long.
 */
static void
prepare(BwdChoice *choice, BwdContender contender, bool for_trial)
{
	EState *estate = choice->node->ss.ps.state;
	const CustomScan *plan = (const CustomScan *) choice->node->ss.ps.plan;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	int jit_flags = estate->es_jit_flags;

	bwd_permit_pruned_scans(estate);
	if (for_trial)
		estate->es_jit_flags = PGJIT_NONE;
	else if (contender == BWD_CONTENDER_STOCK &&
			 choice->setup.forecast.least_stock_ms > JIT_PAYS_MS)
		estate->es_jit_flags = jit_flags |= jit_flags_for(linitial(plan->custom_plans));
	choice->plans[contender] = ExecInitNode(
		contender == BWD_CONTENDER_STOCK ? linitial(plan->custom_plans) : choice->engine.plan,
		estate, choice->eflags);
	estate->es_jit_flags = jit_flags;
	choice->has_run[contender] = false;

	/* The subplans that an abandoned plan ran have not been told of every change since. */
	if (choice->totals.abandoned > 0)
		UpdateChangedParamSet(choice->plans[contender], plan->scan.plan.extParam);
	MemoryContextSwitchTo(caller);
}

/* Makes the plan a child of the node, for EXPLAIN and for ExecShutdownNode(). */
static void
show(BwdChoice *choice, BwdContender contender)
{
	MemoryContext caller = MemoryContextSwitchTo(choice->node->ss.ps.state->es_query_cxt);

	choice->node->custom_ps =
		list_append_unique_ptr(choice->node->custom_ps, choice->plans[contender]);
	MemoryContextSwitchTo(caller);
}

void
bwd_choice_prepare_stock(BwdChoice *choice)
{
	if (choice->plans[BWD_CONTENDER_STOCK] == NULL)
		prepare(choice, BWD_CONTENDER_STOCK, false);
}

BwdChoice *
bwd_choice_begin(CustomScanState *node, int eflags, List *description,
				 const BwdEngineContender *engine)
{
	BwdChoice *choice = palloc0(sizeof(BwdChoice));
	const Const *setup = list_nth(description, BWD_CHOICE_SETUP);

	choice->node = node;
	choice->eflags = eflags;
	memcpy(&choice->setup, VARDATA(DatumGetPointer(setup->constvalue)), sizeof(BwdChoiceSetup));
	choice->setup.reads_ahead &=
		is_clients_statement(node->ss.ps.state) && !(eflags & EXEC_FLAG_BACKWARD);
	choice->parameters = list_nth(description, BWD_CHOICE_PARAMETERS);
	choice->engine = *engine;
	choice->loop.forecast = &choice->setup.forecast;
	choice->contender = BWD_CONTENDER_ENGINE;
	if (engine->plan != NULL)
	{
		prepare(choice, BWD_CONTENDER_ENGINE, false);
		show(choice, BWD_CONTENDER_ENGINE);
	}

	/* Before a cursor's first FETCH, the user may change, or try to drop an index that it needs. */
	if (bwd_is_opening_cursor())
	{
		bwd_choice_prepare_stock(choice);
		choice->opener = GetUserId();
	}
	return choice;
}

void
bwd_choice_bar_engine(BwdChoice *choice)
{
	choice->engine_is_barred = true;
}

/* Prepares a plan after others of the statement have begun to run. */
static void
renew(BwdChoice *choice, BwdContender contender, bool for_trial)
{
	prepare(choice, contender, for_trial);
	rewind_init_plans(choice->plans[contender], NULL);
}

/* Leaves the contender's plan at the start of its rows. */
static PlanState *
make_ready(BwdChoice *choice, BwdContender contender, bool for_trial)
{
	if (choice->plans[contender] == NULL)
		renew(choice, contender, for_trial);
	if (choice->engine.bound != NULL)
		ExecSetTupleBound(choice->bound, choice->plans[contender]);
	if (choice->has_run[contender])
		ExecReScan(choice->plans[contender]);
	choice->has_run[contender] = true;
	return choice->plans[contender];
}

static void
clear_buffer(BwdChoice *choice)
{
	if (choice->buffered > 0)
		MemoryContextReset(choice->buffer_memory);
	choice->buffered = choice->next_buffered = 0;
	choice->has_pending = false;
}

static void
add_to_buffer(BwdChoice *choice, TupleTableSlot *row)
{
	EState *estate = choice->node->ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

	if (choice->buffer == NULL)
	{
		choice->buffer = palloc(MOST_READ_AHEAD * sizeof(MinimalTuple));
		choice->buffer_memory =
			AllocSetContextCreate(estate->es_query_cxt, "bwd trial rows", ALLOCSET_DEFAULT_SIZES);
		choice->buffer_slot = ExecInitExtraTupleSlot(
			estate, ExecGetResultType(&choice->node->ss.ps), &TTSOpsMinimalTuple);
	}
	MemoryContextSwitchTo(choice->buffer_memory);
	choice->buffer[choice->buffered++] = ExecCopySlotMinimalTuple(row);
	MemoryContextSwitchTo(caller);
}

static void
read_ahead(void *context)
{
	BwdChoice *choice = context;
	PlanState *plan = choice->plans[choice->contender];
	int64 rows = !choice->setup.reads_ahead ? 1
				 : choice->bound >= 0		? Min(choice->bound, MOST_READ_AHEAD)
											: MOST_READ_AHEAD;

	for (choice->pending = ExecProcNode(plan);
		 !TupIsNull(choice->pending) && choice->buffered + 1 < rows;
		 choice->pending = ExecProcNode(plan))
		add_to_buffer(choice, choice->pending);
	choice->has_pending = true;
}

static bool
has_cte(const EState *estate)
{
	ListCell *cell;

	foreach(cell, estate->es_range_table)
		if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_CTE)
			return true;
	return false;
}

static void
abandon(BwdChoice *choice, BwdContender contender)
{
	EState *estate = choice->node->ss.ps.state;
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

	clear_buffer(choice);
	choice->node->custom_ps = list_delete_ptr(choice->node->custom_ps, choice->plans[contender]);

	/* A CTE's rows, which other plans read too, end with the scan of it that was prepared first. */
	if (has_cte(estate))
		choice->retired = lappend(choice->retired, choice->plans[contender]);
	else
		ExecEndNode(choice->plans[contender]);
	choice->plans[contender] = NULL;
	MemoryContextSwitchTo(caller);
	if (OidIsValid(choice->opener))
		renew(choice, contender, false);

	if (++choice->totals.abandoned < MOST_ABANDONED)
		return;
	choice->setup.forecast.can_try_stock = choice->setup.can_try_engine = false;
	choice->engine_is_barred |= choice->totals.stock_loops > choice->totals.abandoned;
}

static void
set_fallback(BwdChoice *choice, const char *reason)
{
	if (choice->totals.fallback == NULL || strcmp(choice->totals.fallback, reason) != 0)
		choice->totals.fallback =
			MemoryContextStrdup(choice->node->ss.ps.state->es_query_cxt, reason);
	bwd_query_count_fallback();
}

/* Returns NULL if the contender has begun to answer, and else why it has not. */
static const char *
start_contender(BwdChoice *choice, const BwdDecision *decision)
{
	BwdContender contender = choice->contender = decision->contender;
	bool on_trial = decision->limit_ms > 0 &&
					(contender == BWD_CONTENDER_STOCK || choice->setup.can_try_engine);
	PlanState *plan;

	if (contender == BWD_CONTENDER_ENGINE && choice->engine.plan == NULL)
		return choice->engine.ask(choice->node);
	plan = make_ready(choice, contender, on_trial);
	if (on_trial && !bwd_trial_run(plan, decision->limit_ms, read_ahead, choice))
	{
		abandon(choice, contender);
		return BWD_TOO_SLOW;
	}
	show(choice, contender);
	return NULL;
}

/* The same, with the decision's allowance in force, and timed. */
static const char *
attempt(BwdChoice *choice, const BwdDecision *decision, double *projected_ms)
{
	BwdAllowance outer = bwd_allowance;
	double warm_up_ms = bwd_warm_up_ms;
	double start_ms = bwd_clock_ms();
	const char *volatile reason = NULL;

	bwd_allowance = (BwdAllowance){decision->allowance_ms};
	PG_TRY();
	{
		reason = start_contender(choice, decision);
		*projected_ms = bwd_allowance.projected_ms;
	}
	PG_FINALLY();
	{
		bwd_allowance = outer;
	}
	PG_END_TRY();

	choice->last_reading_ms = bwd_clock_ms();
	choice->warm_up_ms = bwd_warm_up_ms - warm_up_ms;
	choice->ms = Max(choice->last_reading_ms - start_ms - choice->warm_up_ms, 1e-6);
	if (reason != NULL)
		choice->totals.wasted_ms += choice->ms + choice->warm_up_ms;
	return reason;
}

static void
fall_back(BwdChoice *choice, const char *reason)
{
	double unused;

	set_fallback(choice, reason);
	attempt(choice, &(BwdDecision){BWD_CONTENDER_STOCK}, &unused);
	if (bwd_offload != BWD_OFFLOAD_REQUIRE)
		return;

	/* If the query has an error of its own, that is the one to report. */
	for (TupleTableSlot *row = ExecProcNode(choice->plans[BWD_CONTENDER_STOCK]); !TupIsNull(row);
		 row = ExecProcNode(choice->plans[BWD_CONTENDER_STOCK]))
		CHECK_FOR_INTERRUPTS();
	bwd_query_report_required(choice->totals.fallback);
}

static BwdDecision
decide_for_test(const BwdForecast *forecast, int lost)
{
	double limit_ms = lost == 0 ? INFINITY : 0;

	if ((bwd_debug_first == BWD_DEBUG_FIRST_ENGINE) == (lost == 0))
		return (BwdDecision){BWD_CONTENDER_ENGINE, limit_ms, limit_ms};
	return (BwdDecision){BWD_CONTENDER_STOCK, forecast->can_try_stock ? limit_ms : 0};
}

static void
choose_by_history(BwdChoice *choice)
{
	const BwdForecast *forecast = &choice->setup.forecast;
	int lost = 0;

	choice->loop.key = hash_combine64(hash_combine64(forecast->shape, forecast->constants),
									  bwd_hash_arguments(&choice->node->ss.ps, choice->parameters));
	for (;;)
	{
		BwdDecision decision = bwd_debug_first == BWD_DEBUG_FIRST_NONE
								   ? bwd_history_decide(&choice->loop, lost)
								   : decide_for_test(forecast, lost);
		double projected_ms;
		const char *reason;

		if (decision.fallback != NULL)
			set_fallback(choice, decision.fallback);
		if ((reason = attempt(choice, &decision, &projected_ms)) == NULL)
			return;

		if (decision.contender == BWD_CONTENDER_STOCK)
		{
			bwd_history_note_abandoned(&choice->loop, BWD_CONTENDER_STOCK, choice->ms,
									   fmin(choice->ms, decision.limit_ms));
			lost |= 1 << BWD_CONTENDER_STOCK;
		}
		else if (projected_ms > 0 || choice->engine.plan != NULL)
		{
			bwd_history_note_abandoned(&choice->loop, BWD_CONTENDER_ENGINE, choice->ms,
									   projected_ms > 0 ? projected_ms
														: choice->ms * UNKNOWN_OVERRUN);
			set_fallback(choice, BWD_TOO_SLOW);
			lost = 1 << BWD_CONTENDER_ENGINE;
		}
		else
		{
			bwd_history_note_fallback(&choice->loop, reason, choice->ms);
			fall_back(choice, reason);
			return;
		}
	}
}

static void
start_loop(BwdChoice *choice)
{
	/* EvalPlanQual tests just one row. */
	bool barred = choice->engine_is_barred || choice->node->ss.ps.state->es_epq_active != NULL;
	const char *reason;
	double unused;

	choice->bound = choice->engine.bound != NULL ? choice->engine.bound(choice->node) : -1;
	choice->rows = 0;
	if (OidIsValid(choice->opener) && choice->opener != GetUserId())
		choice->setup.forecast.can_try_stock = choice->setup.can_try_engine = false;
	choice->is_timed = !barred && bwd_offload < BWD_OFFLOAD_FORCE;
	if (choice->is_timed)
		choose_by_history(choice);
	else if ((reason = attempt(choice,
							   &(BwdDecision){barred ? BWD_CONTENDER_STOCK : BWD_CONTENDER_ENGINE},
							   &unused)) != NULL)
		fall_back(choice, reason);

	choice->is_chosen = true;
	if (choice->contender == BWD_CONTENDER_ENGINE)
		choice->runs++;
	else
	{
		choice->totals.stock_loops++;
		choice->totals.stock_ms += choice->ms + choice->warm_up_ms;
	}
}

static void
report_loop(BwdChoice *choice)
{
	if (!choice->is_timed || !choice->is_chosen)
		return;
	choice->is_timed = false;
	bwd_history_note_answer(&choice->loop, choice->contender, choice->ms, choice->warm_up_ms);
	if (choice->contender == BWD_CONTENDER_STOCK)
		choice->runs += bwd_history_affordable_runs(&choice->loop, choice->ms);
}

static inline TupleTableSlot *
next_of_contender(BwdChoice *choice)
{
	PlanState *plan = choice->plans[choice->contender];

	return plan != NULL ? ExecProcNode(plan) : choice->engine.next(choice->node);
}

/* Adds the time since the clock was last read. */
static void
read_clock(BwdChoice *choice, double warm_up_ms)
{
	double now = bwd_clock_ms();

	choice->ms += now - choice->last_reading_ms - warm_up_ms;
	choice->warm_up_ms += warm_up_ms;
	if (choice->contender == BWD_CONTENDER_STOCK)
		choice->totals.stock_ms += now - choice->last_reading_ms;
	choice->last_reading_ms = now;
}

static TupleTableSlot *
next_timed(BwdChoice *choice)
{
	const Instrumentation *instrument = choice->node->ss.ps.instrument;
	bool exact =
		choice->rows++ < EXACTLY_TIMED_ROWS || (instrument != NULL && instrument->need_timer);
	double warm_up_ms = bwd_warm_up_ms;
	TupleTableSlot *row;

	if (exact)
		choice->last_reading_ms = bwd_clock_ms();
	row = next_of_contender(choice);
	if (exact || choice->rows % ROWS_PER_READING == 0 || TupIsNull(row) ||
		bwd_warm_up_ms > warm_up_ms)
		read_clock(choice, bwd_warm_up_ms - warm_up_ms);
	return row;
}

TupleTableSlot *
bwd_choice_next(BwdChoice *choice)
{
	TupleTableSlot *row;

	if (unlikely(!choice->is_chosen))
		start_loop(choice);

	/* A Sort above several partitions reads each to its end, but needs no row beyond the bound. */
	choice->position += choice->node->ss.ps.state->es_direction;
	if (choice->bound >= 0 && choice->position > choice->bound)
		return NULL;
	if (likely(!choice->has_pending))
		row = next_timed(choice);
	else if (choice->next_buffered < choice->buffered)
		return ExecStoreMinimalTuple(choice->buffer[choice->next_buffered++], choice->buffer_slot,
									 false);
	else
	{
		choice->has_pending = false;
		row = choice->pending;
	}
	if (TupIsNull(row))
		report_loop(choice);
	return row;
}

BwdContender
bwd_choice_contender(const BwdChoice *choice)
{
	return choice->contender;
}

PlanState *
bwd_choice_plan(const BwdChoice *choice, BwdContender contender)
{
	return choice->plans[contender];
}

void
bwd_choice_rescan(BwdChoice *choice, bool same_contender)
{
	Bitmapset *changed = choice->node->ss.ps.chgParam;

	report_loop(choice);
	clear_buffer(choice);
	for (size_t contender = 0; contender < lengthof(choice->plans); contender++)
		if (choice->plans[contender] != NULL && changed != NULL)
			UpdateChangedParamSet(choice->plans[contender], changed);
	choice->position = 0;
	choice->is_chosen &= same_contender;
	if (choice->is_chosen && choice->plans[choice->contender] != NULL)
		ExecReScan(choice->plans[choice->contender]);
}

double
bwd_choice_take_runs(BwdChoice *choice)
{
	double runs = choice->runs;

	choice->runs = 0;
	return runs;
}

const BwdChoiceTotals *
bwd_choice_totals(const BwdChoice *choice)
{
	return &choice->totals;
}

void
bwd_choice_end(BwdChoice *choice)
{
	ListCell *cell;

	report_loop(choice);
	for (size_t contender = 0; contender < lengthof(choice->plans); contender++)
		ExecEndNode(choice->plans[contender]);
	foreach(cell, choice->retired)
		ExecEndNode(lfirst(cell));
}
