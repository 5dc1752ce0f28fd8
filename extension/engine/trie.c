/*
 * trie.c
 *	  Groups a relation by its terms, and turns the groups, which come in order, into levels.
 */
#include "engine/trie.h"

#include <string.h>

#include "engine/failure.h"
#include "engine/schedule.h"

#define GROWTH 4

typedef struct Builder
{
	BwdArena *arena;
	const BwdProgram *program;
	BwdLevel *levels;
	uint64_t rows;
	uint32_t room[BWD_MAX_KEYS];
	int64_t *columns[BWD_MAX_ACCUMULATORS]; /* each accumulator's value in each leaf */
} Builder;

/* Starts a Program with copies of the marked nodes. */
static BwdProgram *
extract(BwdRequest *request, const BwdProgram *from, bool *marked, BwdRef *copies)
{
	BwdProgram *program = bwd_arena_allocate(&request->arena, sizeof(BwdProgram));

	bwd_program_init(program);
	bwd_mark_operands(from, marked);
	for (BwdRef ref = 0; ref < from->nnodes; ref++)
		if (marked[ref])
			copies[ref] = bwd_node_copy(program, from, ref, copies);
	return program;
}

static void
run(BwdRequest *request, int relation, BwdProgram *program, BwdSink sink)
{
	bwd_fail_on_problem(program->problem);
	bwd_schedule_group(request, relation, program, sink);
	bwd_arena_free(&request->arena, program);
}

static void
take_count(void *count, const BwdInt *groups, size_t ngroups)
{
	*(uint64_t *) count = ngroups > 0 ? (uint64_t) groups[0] : 0;
}

uint64_t
bwd_relation_count(BwdRequest *request, int relation, const BwdProgram *from, BwdRef condition)
{
	bool marked[BWD_MAX_NODES] = {false};
	BwdRef copies[BWD_MAX_NODES];
	BwdProgram *program;
	uint64_t count = 0;

	marked[condition] = true;
	program = extract(request, from, marked, copies);
	program->filter = copies[condition];
	bwd_accumulator(program, BWD_FOLD_SUM, BWD_TRUE, BWD_TRUE);
	run(request, relation, program, (BwdSink){take_count, &count});
	return count;
}

static void *
resize(BwdArena *arena, void *array, size_t size, size_t length, size_t room)
{
	void *larger = bwd_arena_allocate(arena, room * size);

	if (length > 0)
		memcpy(larger, array, length * size);
	bwd_arena_free(arena, array);
	return larger;
}

/* No level is longer than the relation. */
static void
make_room(Builder *builder, int depth, size_t more)
{
	BwdLevel *level = &builder->levels[depth];
	bool leaves = depth == builder->program->nkeys - 1;
	size_t length = level->length;
	size_t room = (size_t) bwd_least(GROWTH * length + more, builder->rows);

	if (length + more <= builder->room[depth] || builder->room[depth] == builder->rows)
		return;
	if (room > INT32_MAX)
		bwd_fail(BWD_FAILURE_LIMIT, "a joined table has too many different keys");
	builder->room[depth] = (uint32_t) room;
	level->values = resize(builder->arena, level->values, sizeof(int64_t), length, room);
	if (!leaves)
		level->children =
			resize(builder->arena, level->children, sizeof(uint32_t), length, room + 1);
	for (int i = 0; leaves && i < builder->program->naccumulators; i++)
		builder->columns[i] =
			resize(builder->arena, builder->columns[i], sizeof(int64_t), length, room);
}

static void
take_groups(void *context, const BwdInt *groups, size_t count)
{
	Builder *builder = context;
	int last = builder->program->nkeys - 1;
	int columns = builder->program->naccumulators;
	BwdLevel *levels = builder->levels;

	for (int depth = 0; depth <= last; depth++)
		make_room(builder, depth, count);
	for (const BwdInt *group = groups; count-- > 0; group += last + 1 + columns)
	{
		int depth = 0;

		while (depth < last && levels[depth].length > 0 &&
			   levels[depth].values[levels[depth].length - 1] == (int64_t) group[depth])
			depth++;
		for (; depth < last; depth++)
		{
			levels[depth].children[levels[depth].length] = levels[depth + 1].length;
			levels[depth].values[levels[depth].length++] = (int64_t) group[depth];
		}
		for (int i = 0; i < columns; i++)
		{
			BwdInt value = group[last + 1 + i];

			builder->columns[i][levels[last].length] =
				value == (int64_t) value ? (int64_t) value : 0;
		}
		levels[last].values[levels[last].length++] = (int64_t) group[last];
	}
}

/* Adds the relation's levels, and marks what its Program is made of. */
static void
lay_out(const BwdPattern *pattern, int relation, const int *order, int nvariables,
		BwdForest *forest, bool *marked)
{
	const BwdProgram *program = &pattern->program;

	forest->tries[relation].root = forest->nlevels;
	for (int i = 0; i < nvariables; i++)
		if (pattern->variables.items[order[i]].relations & BWD_BIT(relation))
		{
			forest->levels[forest->nlevels++] =
				(BwdLevel){.relation = relation, .variable = order[i]};
			marked[pattern->variables.items[order[i]].terms[relation]] = true;
		}
	forest->tries[relation].leaves = forest->nlevels - 1;

	marked[pattern->variables.filters[relation]] = true;
	for (int i = 0; i < program->naccumulators; i++)
		if (pattern->folded_by[i] == relation)
			marked[program->accumulators[i].value] = marked[program->accumulators[i].condition] =
				true;
}

/* Returns where the accumulator's value is in a group, and sets where its rows are. */
static int
add_fold(BwdProgram *program, BwdAccumulator accumulator, const BwdRef *copies, int *rows)
{
	BwdRef condition = copies[accumulator.condition];

	*rows = bwd_accumulator(program, BWD_FOLD_SUM, BWD_TRUE, condition);
	return bwd_accumulator(program, accumulator.fold, copies[accumulator.value], condition);
}

static void
weigh(BwdTrie *trie, int64_t *rows, uint32_t leaves)
{
	for (uint32_t i = 0; i < leaves; i++)
		trie->most_rows = rows[i] > trie->most_rows ? rows[i] : trie->most_rows;
	trie->rows = trie->most_rows > 1 ? rows : NULL;
}

void
bwd_trie_build(BwdRequest *request, const BwdPattern *pattern, int relation, const int *order,
			   int nvariables, BwdForest *forest)
{
	Builder builder = {.arena = &forest->arena,
					   .levels = forest->levels + forest->nlevels,
					   .rows = request->relations[relation].rows};
	BwdTrie *trie = &forest->tries[relation];
	bool marked[BWD_MAX_NODES] = {false};
	BwdRef copies[BWD_MAX_NODES];
	int values[BWD_MAX_ACCUMULATORS];
	int rows[BWD_MAX_ACCUMULATORS];
	BwdProgram *program;

	lay_out(pattern, relation, order, nvariables, forest, marked);
	builder.program = program = extract(request, &pattern->program, marked, copies);
	program->filter = copies[pattern->variables.filters[relation]];
	for (int level = trie->root; level <= trie->leaves; level++)
		bwd_key(program,
				copies[pattern->variables.items[forest->levels[level].variable].terms[relation]]);
	bwd_accumulator(program, BWD_FOLD_SUM, BWD_TRUE, BWD_TRUE);
	for (int i = 0; i < pattern->program.naccumulators; i++)
		if (pattern->folded_by[i] == relation)
			values[i] = add_fold(program, pattern->program.accumulators[i], copies, &rows[i]);

	run(request, relation, program, (BwdSink){take_groups, &builder});

	for (BwdLevel *level = builder.levels; level->children != NULL; level++)
		level->children[level->length] = level[1].length;
	for (int i = 0; i < pattern->program.naccumulators; i++)
		if (pattern->folded_by[i] == relation)
			forest->folded[i] = (BwdFolded){builder.columns[values[i]], builder.columns[rows[i]]};
	trie->most_rows = 1;
	if (!((pattern->semi | pattern->anti) & BWD_BIT(relation)))
		weigh(trie, builder.columns[0], forest->levels[trie->leaves].length);
}

int
bwd_level_of(const BwdPattern *pattern, const BwdForest *forest, int variable)
{
	const BwdLevel *best = NULL;

	for (const BwdLevel *level = forest->levels; level < forest->levels + forest->nlevels; level++)
		if (level->variable == variable && !(pattern->anti & BWD_BIT(level->relation)) &&
			(best == NULL || level->length < best->length))
			best = level;
	return (int) (best - forest->levels);
}
