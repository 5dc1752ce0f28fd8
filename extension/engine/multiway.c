/*
 * multiway.c
 *	  Orders a pattern's variables, builds its tries, and starts the descent.
 *
 * Any order gives the same answer.  A good one starts from few values, moves along the relations,
 * and ends with a variable that no result reads.
 */
#include "engine/multiway.h"

#include <string.h>

#include "engine/descent.h"
#include "engine/failure.h"

/* A relation's own variables come early if they multiply its values by no more than this. */
#define SMALL_FAN_OUT 2

typedef struct BwdMultiway
{
	BwdPattern pattern;
	BwdForest forest;
	BwdDescent descent;
	int nvariables;
	int order[BWD_MAX_TERMS];
} BwdMultiway;

static bool
is_shared(const BwdVariable *variable)
{
	return __builtin_popcountll(variable->relations) > 1;
}

/* The relations whose leaves the results read. */
static uint64_t
read_to_the_end(const BwdPattern *pattern)
{
	uint64_t relations = 0;

	for (int i = 0; i < pattern->variables.count; i++)
		if (!is_shared(&pattern->variables.items[i]) && pattern->variables.items[i].shown)
			relations |= pattern->variables.items[i].relations;
	for (int i = 0; i < pattern->program.naccumulators; i++)
		if (pattern->folded_by[i] != BWD_NO_RELATION)
			relations |= BWD_BIT(pattern->folded_by[i]);
	return relations;
}

/*
 * The best next variable is tied to those before it; then it is in a relation of few rows, to
 * within a factor of four; then it has many lists that earlier values pick; then it is needed.
 */
static int
merit(const BwdPattern *pattern, const BwdVariable *variable, uint64_t entered,
	  const uint64_t *rows)
{
	uint64_t relations = variable->relations & ~pattern->anti;
	int picked = __builtin_popcountll(relations & entered);
	bool needed = variable->shown || relations & read_to_the_end(pattern);
	int size = 64;
	int merit = picked > 0;

	for (int i = 0; i < pattern->nrelations; i++)
		if (relations & BWD_BIT(i))
			size = (int) bwd_least(size, bwd_bit_width(rows[i]));
	merit = merit * 64 + (64 - size) / 2;
	merit = merit * 16 + picked;
	merit = merit * 2 + needed;
	return merit * 16 + __builtin_popcountll(relations);
}

/* Of the variables that one relation has alone, those that can be counted or tested come last. */
static int
turn_of(const BwdPattern *pattern, int number)
{
	const BwdVariable *variable = &pattern->variables.items[number];

	if (variable->shown)
		return 0;
	if (variable->relations & read_to_the_end(pattern))
		return 1;
	return bwd_pattern_tests(pattern, number) ? 3 : 2;
}

/* Shared variables come first. */
static void
choose_order(BwdMultiway *multiway, const uint64_t *rows)
{
	const BwdPattern *pattern = &multiway->pattern;
	const BwdVariable *variables = pattern->variables.items;
	uint64_t entered = 0;
	uint64_t placed = 0;

	for (;;)
	{
		int best = BWD_NO_VARIABLE;

		for (int i = 0; i < pattern->variables.count; i++)
			if (is_shared(&variables[i]) && !(placed & BWD_BIT(i)) &&
				(best == BWD_NO_VARIABLE || merit(pattern, &variables[i], entered, rows) >
												merit(pattern, &variables[best], entered, rows)))
				best = i;
		if (best == BWD_NO_VARIABLE)
			break;
		multiway->order[multiway->nvariables++] = best;
		placed |= BWD_BIT(best);
		entered |= variables[best].relations;
	}
	for (int turn = 0; turn < 4; turn++)
		for (int i = 0; i < pattern->variables.count; i++)
			if (bwd_is_single(variables[i].relations) && turn_of(pattern, i) == turn)
				multiway->order[multiway->nvariables++] = i;
}

static int
place_of(const BwdMultiway *multiway, int variable)
{
	int place = 0;

	while (multiway->order[place] != variable)
		place++;
	return place;
}

/* A variable that those above it nearly determine, as a key does a name, moves up to them. */
static void
advance_determined(BwdMultiway *multiway, const BwdTrie *trie)
{
	const BwdLevel *levels = multiway->forest.levels;
	int *order = multiway->order;

	for (int level = trie->root + 1; level <= trie->leaves; level++)
	{
		int variable = levels[level].variable;
		int to = place_of(multiway, levels[level - 1].variable) + 1;

		if (is_shared(&multiway->pattern.variables.items[variable]) ||
			bwd_pattern_tests(&multiway->pattern, variable) ||
			levels[level].length > SMALL_FAN_OUT * levels[level - 1].length)
			continue;
		memmove(order + to + 1, order + to, (place_of(multiway, variable) - to) * sizeof(int));
		order[to] = variable;
	}
}

/* Counting what passes the filters costs a scan, which only a choice of order is worth. */
static void
refine_rows(BwdRequest *request, const BwdPattern *pattern, uint64_t *rows)
{
	int shared = 0;

	for (int i = 0; i < pattern->variables.count; i++)
		shared += is_shared(&pattern->variables.items[i]);
	for (int i = 0; i < pattern->nrelations; i++)
		if (shared > 1 && rows[i] > BWD_BLOCK_ROWS && pattern->variables.filters[i] != BWD_TRUE)
			rows[i] =
				bwd_relation_count(request, i, &pattern->program, pattern->variables.filters[i]);
}

/* False if one is empty, so that nothing can match. */
static bool
build_tries(BwdRequest *request, BwdMultiway *multiway)
{
	const BwdPattern *pattern = &multiway->pattern;
	BwdForest *forest = &multiway->forest;

	for (int i = 0; i < pattern->nrelations; i++)
	{
		uint32_t keys;

		bwd_trie_build(request, pattern, i, multiway->order, multiway->nvariables, forest);
		keys = forest->levels[forest->tries[i].leaves].length;
		if (i > 0)
			request->outcome.joins[i - 1].keys = keys;
		if (keys == 0 && !(pattern->anti & BWD_BIT(i)))
			return false;
	}
	for (int i = 0; i < pattern->nrelations; i++)
		advance_determined(multiway, &forest->tries[i]);
	return true;
}

/* A row's error can be found only if it does not hang on what the row is joined to. */
static bool
errors_are_own(const BwdRequest *request, const BwdProgram *program)
{
	for (int i = 0; i < program->njoins; i++)
	{
		bool marked[BWD_MAX_NODES] = {false};

		marked[program->joins[i].error] = true;
		bwd_mark_operands(program, marked);
		for (BwdRef ref = 0; ref < program->nnodes; ref++)
		{
			const BwdNode *node = &program->nodes[ref];

			if (marked[ref] &&
				(node->op == BWD_OP_MATCHED || node->op == BWD_OP_ANY ||
				 (node->op == BWD_OP_INPUT && bwd_stream_relation(request, node->detail) != i + 1)))
				return false;
		}
	}
	return true;
}

static void
run(BwdRequest *request, const BwdProgram *program, uint64_t *rows, BwdSink sink)
{
	BwdMultiway *multiway = request->multiway;
	const BwdPattern *pattern = &multiway->pattern;

	for (int i = 0; i < program->njoins; i++)
	{
		BwdRef error = program->joins[i].error;

		if (error != BWD_FALSE && bwd_relation_count(request, i + 1, program, error) > 0)
			bwd_fail(BWD_FAILURE_LIMIT, "a row would raise an error");
		request->outcome.joins[i] = (BwdJoinOutcome){.strategy = BWD_JOIN_INTERSECT, .passes = 1};
	}
	refine_rows(request, pattern, rows);
	choose_order(multiway, rows);
	if (build_tries(request, multiway))
		bwd_descent_run(&multiway->descent, request, pattern, &multiway->forest, multiway->order,
						multiway->nvariables, sink);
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
	uint64_t rows[BWD_MAX_RELATIONS];
	bool is_pattern;

	if (request->begin.bounds || request->begin.load_only || !errors_are_own(request, program))
		return false;
	request->multiway = bwd_arena_allocate(&request->arena, sizeof(BwdMultiway));
	for (int i = 0; i <= program->njoins; i++)
		rows[i] = request->relations[i].rows;
	is_pattern =
		bwd_pattern_read(&request->multiway->pattern, program, request->begin.relation_of, rows);
	if (is_pattern)
		run(request, program, rows, sink);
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
	bwd_arena_free(&request->arena, multiway);
	request->multiway = NULL;
}
