/*
 * witness.c
 *	  Looks for a row of a BwdAgg that needs one of its deferred constants or relations.
 *
 * Such a row is a witness that PostgreSQL's own plan would evaluate the constant, or read the
 * relation, so doing that raises no new error and wastes no time.  The constants are taken one at a
 * time, roughly in PostgreSQL's order, since each may decide which rows come to the next.
 *
 * To find no witness proves nothing.  The constant then stays an error for any row that comes to
 *it, and if one does, PostgreSQL's plan answers.
 */
#include "postgres.h"

#include "executor/executor.h"

#include "executor/count.h"
#include "executor/relax.h"
#include "executor/sample.h"
#include "executor/witness.h"

typedef enum Stage
{
	WHOLE_RELATIONS,
	SUBQUERIES, /* which some row is known to need */
	INNER_RELATIONS,
	DRIVER,
	OUTPUTS,
	GROUPS,
	STAGES
} Stage;

typedef struct Search
{
	const BwdJoins *joins;
	const BwdJoinTree *tree;
	const BwdQuery *rows;
	bool is_sample; /* which has a row */
} Search;

static Stage
stage_of(const BwdJoins *joins, const BwdDeferred *deferred)
{
	if (deferred->site < 0)
		return deferred->site == BWD_SITE_OUTPUTS ? OUTPUTS : GROUPS;
	if (joins->inputs[deferred->site].is_deferred)
		return WHOLE_RELATIONS;
	if (bwd_role_is_subquery(joins->tree.relations[deferred->site].role))
		return SUBQUERIES;
	return deferred->site > 0 ? INNER_RELATIONS : DRIVER;
}

static bool
passes_every_row(const BwdJoinTree *tree)
{
	for (int i = 1; i < tree->nrelations; i++)
		if (!bwd_role_is_subquery(tree->relations[i].role))
			return false;
	return tree->relations[0].filter == NIL && tree->relations[0].after == NIL;
}

static bool
has_witness(const Search *search, const BwdDeferred *deferred, const Bitmapset *open)
{
	BwdJoinTree tree = *search->tree;
	uint64 found;

	/* A plan that stops early may not come to the witness, but any row needs what has no guards. */
	if (deferred->guards != NIL &&
		(search->joins->may_stop_early || deferred->site == BWD_SITE_FIRST_HAVING))
		return false;
	if (deferred->site == BWD_SITE_GROUPS || !bwd_relax(&tree, search->joins, deferred, open))
		return false;
	return (search->is_sample && passes_every_row(&tree)) ||
		   (bwd_count_groups(search->rows, &tree, NIL, &found) && found > 0);
}

/* Looks into the constants of the stages before "end". */
static bool
find_witness(const Search *search, BwdEvaluator *evaluator, Stage end)
{
	Bitmapset *open = bms_add_range(NULL, 0, list_length(evaluator->deferred) - 1);
	ListCell *cell;

	for (Stage stage = 0; stage < end; stage++)
		foreach(cell, evaluator->deferred)
		{
			if (stage_of(search->joins, lfirst(cell)) != stage)
				continue;
			if (has_witness(search, lfirst(cell), open))
			{
				bwd_need(evaluator, lfirst(cell));
				return true;
			}
			if (stage == WHOLE_RELATIONS)
				return false;
			open = bms_del_member(open, foreach_current_index(cell));
		}
	return false;
}

bool
bwd_witness_in_sample(const BwdJoins *joins, BwdEvaluator *evaluator, const BwdJoinTree *tree,
					  const BwdQuery *query)
{
	uint32 rows;
	BwdQuery sample;

	if (evaluator->deferred == NIL)
		return false;
	if (joins->inputs[0].sent.plan != NULL)
		return bwd_witness_in_table(joins, evaluator, tree, query);
	sample = bwd_sample_driver(query, &rows);
	return rows > 0 && find_witness(&(Search){joins, tree, &sample, true}, evaluator, STAGES);
}

/* A constant of HAVING only lets the engine send fewer groups, which is not worth a pass. */
bool
bwd_witness_in_table(const BwdJoins *joins, BwdEvaluator *evaluator, const BwdJoinTree *tree,
					 const BwdQuery *query)
{
	const BwdSent *driver = &joins->inputs[0].sent;
	BwdQuery rows = *query;

	if (joins->inputs[0].is_deferred)
		rows = bwd_sample_null_driver(query, ExecGetResultType(driver->plan), driver->ncolumns,
									  driver->columns);
	return find_witness(&(Search){joins, tree, &rows}, evaluator, GROUPS);
}

bool
bwd_witness_is_likely(const BwdEvaluator *evaluator)
{
	ListCell *cell;

	foreach(cell, evaluator->deferred)
	{
		const BwdDeferred *deferred = lfirst(cell);

		if (deferred->guards == NIL && deferred->site >= BWD_SITE_OUTPUTS)
			return true;
	}
	return false;
}

/* A Gather evaluates them for its workers. */
Bitmapset *
bwd_params_needed_at_start(const Plan *stock, const EState *estate)
{
	while (IsA(stock, Agg) || IsA(stock, Group) || IsA(stock, Unique) || IsA(stock, Sort) ||
		   IsA(stock, IncrementalSort) || IsA(stock, NestLoop))
		stock = outerPlan(stock);
	if (!estate->es_use_parallel_mode)
		return NULL;
	if (IsA(stock, GatherMerge))
		return ((const GatherMerge *) stock)->initParam;
	return IsA(stock, Gather) ? ((const Gather *) stock)->initParam : NULL;
}
