/*
 * multiway.c
 *	  Reads a Program as a pattern, builds its tries, and starts the descent.
 */
#include "engine/multiway.h"

#include <stdlib.h>

#include "engine/descent.h"
#include "engine/failure.h"
#include "engine/sequence.h"

typedef struct BwdMultiway
{
	BwdForest forest;
	BwdSequence sequence;
	BwdDescent descent;

	/* From here on it is large and barely touched, so it is not zeroed. */
	BwdProgram query;
	BwdPattern pattern;
} BwdMultiway;

/* Does the node read that relation's own row, and nothing that it is joined to? */
static bool
is_own(const BwdRequest *request, const BwdProgram *program, BwdRef ref, int relation)
{
	bool marked[BWD_MAX_NODES] = {false};

	marked[ref] = true;
	bwd_mark_operands(program, marked);
	for (; ref >= 0; ref--)
	{
		const BwdNode *node = &program->nodes[ref];

		if (marked[ref] &&
			(node->op == BWD_OP_MATCHED || node->op == BWD_OP_ANY ||
			 (node->op == BWD_OP_INPUT && bwd_stream_relation(request, node->detail) != relation)))
			return false;
	}
	return true;
}

/*
 * A row of the driver that is in error passes the filter unmatched, which makes every join an outer
 * one.  This drops such alternatives where no row meets them.
 */
static BwdRef
drop_unmet(BwdRequest *request, BwdMultiway *multiway, BwdRef condition)
{
	BwdProgram *query = &multiway->query;
	const BwdNode *node = &query->nodes[condition];

	bwd_channel_check(request->channel);
	if (is_own(request, query, condition, 0))
		return bwd_relation_count(request, 0, query, condition, &multiway->forest) > 0 ? condition
																					   : BWD_FALSE;
	if (node->op != BWD_OP_OR)
		return condition;
	return bwd_binary(query, BWD_OP_OR, drop_unmet(request, multiway, node->operands[0]),
					  drop_unmet(request, multiway, node->operands[1]));
}

/* False if one is empty, so that nothing can match.  The driver's, being last, is reported. */
static bool
build_tries(BwdRequest *request, BwdMultiway *multiway)
{
	const BwdPattern *pattern = &multiway->pattern;
	BwdForest *forest = &multiway->forest;

	for (int i = pattern->nrelations - 1; i >= 0; i--)
	{
		uint32_t keys;

		bwd_trie_build(request, pattern, i, multiway->sequence.variables, multiway->sequence.count,
					   forest);
		keys = forest->levels[forest->tries[i].leaves].length;
		if (i > 0)
			request->outcome.joins[i - 1].keys = keys;
		if (keys == 0 && !(pattern->anti & BWD_BIT(i)))
			return false;
	}
	return true;
}

static void
run_pattern(BwdRequest *request, BwdMultiway *multiway, uint64_t *rows, BwdSink sink)
{
	const BwdPattern *pattern = &multiway->pattern;
	BwdSequence *sequence = &multiway->sequence;
	BwdForest *forest = &multiway->forest;

	for (int i = 0; i < pattern->nrelations; i++)
	{
		BwdRef filter = pattern->variables.filters[i];

		if (filter != BWD_TRUE && rows[i] > BWD_BLOCK_ROWS && bwd_sequence_has_choice(pattern))
			rows[i] = bwd_relation_count(request, i, &pattern->program, filter, forest);
	}
	bwd_sequence_choose(sequence, pattern, rows);
	if (!build_tries(request, multiway))
		return;
	bwd_sequence_improve(sequence, pattern, forest);
	bwd_descent_run(&multiway->descent, request, pattern, forest, sequence->variables,
					sequence->count, sink);
}

static bool
run(BwdRequest *request, BwdMultiway *multiway, BwdSink sink)
{
	BwdProgram *query = &multiway->query;
	uint64_t rows[BWD_MAX_RELATIONS] = {0};

	for (int i = 0; i < query->njoins; i++)
		if (query->joins[i].preserved || !is_own(request, query, query->joins[i].error, i + 1))
			return false;
	for (int i = 0; i <= query->njoins; i++)
		rows[i] = request->relations[i].rows;
	if (query->nodes[query->filter].op == BWD_OP_OR)
		query->filter = drop_unmet(request, multiway, query->filter);
	if (query->problem != BWD_PROBLEM_NONE ||
		(query->filter != BWD_FALSE &&
		 !bwd_pattern_read(&multiway->pattern, query, request->begin.relation_of, rows)))
		return false;

	for (int i = 0; i < query->njoins; i++)
	{
		BwdRef error = query->joins[i].error;

		if (error != BWD_FALSE &&
			bwd_relation_count(request, i + 1, query, error, &multiway->forest) > 0)
			bwd_fail(BWD_FAILURE_LIMIT, "a row would raise an error");
		request->outcome.joins[i] = (BwdJoinOutcome){.strategy = BWD_JOIN_INTERSECT, .passes = 1};
	}
	if (query->filter != BWD_FALSE)
		run_pattern(request, multiway, rows, sink);
	return true;
}

bool
bwd_multiway_is_advised(const BwdProgram *program)
{
	for (int i = 0; i < program->njoins; i++)
		if (program->joins[i].intersect)
			return true;
	return false;
}

bool
bwd_multiway_run(BwdRequest *request, const BwdProgram *program, BwdSink sink)
{
	bool is_pattern;

	if (request->begin.bounds || request->begin.load_only)
		return false;
	if ((request->multiway = malloc(sizeof(BwdMultiway))) == NULL)
		bwd_fail_memory();
	memset(request->multiway, 0, offsetof(BwdMultiway, query));
	bwd_program_copy(&request->multiway->query, program);
	is_pattern = run(request, request->multiway, sink);
	bwd_multiway_end(request);
	return is_pattern;
}

void
bwd_multiway_end(BwdRequest *request)
{
	BwdMultiway *multiway = request->multiway;

	if (multiway == NULL)
		return;
	bwd_descent_destroy(&multiway->descent);
	bwd_forest_clear(&multiway->forest);
	free(multiway);
	request->multiway = NULL;
}
