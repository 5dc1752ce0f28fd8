/*
 * interpreter.c
 *	  Filters and accumulates blocks of rows on the pool's workers, each into groups of its own.
 *
 * A block with many rows left is unpacked whole.  The rows of the others are collected in a list
 * and read one by one, so a doubtful row costs its own bits and not its neighbours'.
 */
#include "engine/interpreter.h"

#include <stdlib.h>

#include "engine/collect.h"
#include "engine/failure.h"
#include "engine/pool.h"
#include "engine/slots.h"
#include "segment/ordinal.h"

#define BLOCKS_PER_TASK 64

/* From this many rows on, unpacking a block is cheaper than picking them out of it. */
#define DENSE_ROWS 128

/* Rows by their numbers in the slab.  Run when another block's might not fit. */
typedef struct RowList
{
	uint32_t count;
	uint32_t rows[BWD_BLOCK_ROWS];
} RowList;

typedef struct NodeList
{
	int count;
	BwdRef nodes[BWD_MAX_NODES];
} NodeList;

typedef struct Worker
{
	int number;
	BwdBatch *batch;
	uint64_t *table;
	uint64_t rows;		/* looked at */
	uint64_t collected; /* into records */
	RowList doubtful;
	RowList passing;
} Worker;

struct BwdInterpreter
{
	const BwdBinding *binding;
	const BwdWork *work;
	BwdArena *arena;
	BwdAnswer *answer;
	BwdRowTaker take; /* NULL if the rows are grouped */
	void *taker;

	NodeList filter;
	NodeList results;	   /* the keys' and the accumulators' */
	NodeList results_only; /* those of them that the filter does not compute */
	BwdSlice slice;		   /* being run */
	Worker *workers[BWD_MAX_WORKERS];
};

BwdInterpreter *
bwd_interpreter_create(const BwdBinding *binding, const BwdWork *work, BwdArena *arena,
					   BwdAnswer *answer)
{
	BwdInterpreter *interpreter = calloc(1, sizeof(BwdInterpreter));
	const BwdProgram *program = &binding->program;
	bool filters[BWD_MAX_NODES];
	bool results[BWD_MAX_NODES];

	if (interpreter == NULL)
		bwd_fail_memory();
	interpreter->binding = binding;
	interpreter->work = work;
	interpreter->arena = arena;
	interpreter->answer = answer;

	bwd_mark_uses(program, BWD_USE_FILTER, filters);
	bwd_mark_uses(program, BWD_USE_KEYS | BWD_USE_ACCUMULATORS, results);
	for (BwdRef ref = 0; ref < program->nnodes; ref++)
	{
		if (filters[ref])
			interpreter->filter.nodes[interpreter->filter.count++] = ref;
		if (results[ref])
			interpreter->results.nodes[interpreter->results.count++] = ref;
		if (results[ref] && !filters[ref])
			interpreter->results_only.nodes[interpreter->results_only.count++] = ref;
	}
	return interpreter;
}

void
bwd_interpreter_divert(BwdInterpreter *interpreter, BwdRowTaker take, void *context)
{
	interpreter->take = take;
	interpreter->taker = context;
}

void
bwd_interpreter_destroy(BwdInterpreter *interpreter)
{
	for (int i = 0; interpreter != NULL && i < bwd_pool_workers; i++)
		if (interpreter->workers[i] != NULL)
		{
			free(interpreter->workers[i]->batch);
			free(interpreter->workers[i]);
		}
	free(interpreter);
}

/* NULL if there is no memory, after which the query fails. */
static Worker *
worker_of(BwdInterpreter *interpreter, int number)
{
	const BwdBinding *binding = interpreter->binding;
	const BwdProgram *program = &binding->program;
	Worker *worker = interpreter->workers[number];

	if (worker == NULL && (worker = calloc(1, sizeof(Worker))) != NULL)
	{
		interpreter->workers[number] = worker;
		worker->number = number;
		worker->batch = bwd_batch_create(binding);
		worker->table = bwd_arena_try(interpreter->arena,
									  binding->slots * program->naccumulators * sizeof(uint64_t));
	}
	return worker != NULL && worker->batch != NULL && worker->table != NULL ? worker : NULL;
}

/* Folds one accumulator's value in each chosen row into the word at that row's place. */
static void
fold_word(BwdFold fold, const int64_t *values, const uint16_t *chosen, const size_t *places,
		  uint32_t count, uint64_t *restrict words)
{
	if (fold == BWD_FOLD_SUM)
		for (uint32_t i = 0; i < count; i++)
			words[places[i]] += values[chosen[i]];
	else if (fold == BWD_FOLD_MAX)
		for (uint32_t i = 0; i < count; i++)
		{
			uint64_t value = values[chosen[i]] ^ BWD_SIGN_BIT;

			if (value > words[places[i]])
				words[places[i]] = value;
		}
	else if (fold == BWD_FOLD_OR)
		for (uint32_t i = 0; i < count; i++)
			words[places[i]] |= values[chosen[i]];
	else if (fold == BWD_FOLD_FLOAT_SUM)
		for (uint32_t i = 0; i < count; i++)
		{
			double sum;

			memcpy(&sum, &words[places[i]], sizeof(sum));
			sum += bwd_ordinal_double(values[chosen[i]]);
			memcpy(&words[places[i]], &sum, sizeof(sum));
		}
}

static void
accumulate(Worker *worker, const uint16_t *chosen, uint32_t count)
{
	const BwdBatch *batch = worker->batch;
	const BwdProgram *program = &batch->binding->program;
	const int64_t *slots = batch->values[program->keys[0]].low;
	size_t places[BWD_BLOCK_ROWS];
	uint64_t *words = worker->table;

	for (uint32_t i = 0; i < count; i++)
		places[i] = slots[chosen[i]] * program->naccumulators;
	for (int word = 0; word < program->naccumulators; word++)
	{
		BwdFold fold = program->accumulators[word].fold;
		const int64_t *low = batch->values[program->accumulators[word].value].low;
		const int64_t *high = batch->values[program->accumulators[word].value].high;

		fold_word(fold, low, chosen, places, count, words + word);
		for (uint32_t i = 0; fold == BWD_FOLD_WIDE_MAX && i < count; i++)
			bwd_wide_max(words + places[i] + word, high[chosen[i]] ^ BWD_SIGN_BIT, low[chosen[i]]);
	}
}

static bool
makes_records(const BwdInterpreter *interpreter)
{
	return interpreter->take == NULL && interpreter->binding->slots == 0;
}

static bool
deliver(const BwdInterpreter *interpreter, Worker *worker, const uint16_t *chosen, uint32_t count)
{
	if (makes_records(interpreter))
	{
		worker->collected += count;
		return bwd_collect_rows(interpreter->answer, worker->number, worker->batch, chosen, count);
	}
	worker->batch->worker = worker->number;
	if (interpreter->take != NULL)
		interpreter->take(interpreter->taker, worker->batch, chosen, count);
	else
		accumulate(worker, chosen, count);
	return true;
}

static void
compute(Worker *worker, const NodeList *nodes, const RowList *rows, uint32_t block)
{
	BwdBatch *batch = worker->batch;

	batch->block = block;
	batch->list = rows != NULL ? rows->rows : NULL;
	batch->count = rows != NULL ? rows->count : BWD_BLOCK_ROWS;
	bwd_batch_compute(batch, nodes->nodes, nodes->count);
}

static bool
run_passing(const BwdInterpreter *interpreter, Worker *worker)
{
	uint32_t count = worker->passing.count;
	uint16_t all[BWD_BLOCK_ROWS];

	compute(worker, &interpreter->results, &worker->passing, 0);
	worker->passing.count = 0;
	for (uint32_t i = 0; i < count; i++)
		all[i] = (uint16_t) i;
	return deliver(interpreter, worker, all, count);
}

static bool
run_doubtful(const BwdInterpreter *interpreter, Worker *worker)
{
	const int64_t *passes = worker->batch->values[interpreter->binding->program.filter].low;
	RowList *doubtful = &worker->doubtful;
	RowList *passing = &worker->passing;

	if (passing->count > 0 && !run_passing(interpreter, worker))
		return false;
	compute(worker, &interpreter->filter, doubtful, 0);
	for (uint32_t i = 0; i < doubtful->count; i++)
	{
		passing->rows[passing->count] = doubtful->rows[i];
		passing->count += passes[i];
	}
	doubtful->count = 0;
	return run_passing(interpreter, worker);
}

static BWD_VECTORIZED uint32_t
count_rows(const uint32_t rows[BWD_LANES])
{
	uint32_t count = 0;

	for (int lane = 0; lane < BWD_LANES; lane++)
		count += __builtin_popcount(rows[lane]);
	return count;
}

static BWD_VECTORIZED void
keep_passing(const int64_t *passes, uint32_t rows[BWD_LANES])
{
	uint32_t passing[BWD_LANES] = {0};

	for (int step = 0; step < 32; step++)
		for (int lane = 0; lane < BWD_LANES; lane++)
			passing[lane] |= (uint32_t) passes[step * BWD_LANES + lane] << step;
	for (int lane = 0; lane < BWD_LANES; lane++)
		rows[lane] &= passing[lane];
}

static bool
run_block(const BwdInterpreter *interpreter, Worker *worker, uint32_t block,
		  uint32_t rows[BWD_LANES])
{
	BwdRef filter = interpreter->binding->program.filter;
	bool settled = filter == BWD_TRUE || interpreter->slice.all_pass;
	const NodeList *left = &interpreter->results;
	uint32_t count = count_rows(rows);
	uint16_t chosen[BWD_ROW_LIST_ROOM];
	RowList *list;

	worker->rows += count;

	/* Rows that are in key order make records that need no sort, unless these overtake others. */
	if (count >= DENSE_ROWS && makes_records(interpreter) &&
		worker->doubtful.count + worker->passing.count > 0 && !run_doubtful(interpreter, worker))
		return false;
	if (count >= DENSE_ROWS && !settled)
	{
		compute(worker, &interpreter->filter, NULL, block);
		keep_passing(worker->batch->values[filter].low, rows);
		count = count_rows(rows);
		left = &interpreter->results_only;
		settled = true;
	}
	if (count == 0)
		return true;
	(makes_records(interpreter) ? bwd_mask_list_ascending : bwd_mask_list)(rows, chosen);
	if (count >= DENSE_ROWS)
	{
		compute(worker, left, NULL, block);
		return deliver(interpreter, worker, chosen, count);
	}

	bwd_batch_prefetch(worker->batch, block, count);
	list = settled ? &worker->passing : &worker->doubtful;
	for (uint32_t i = 0; i < count; i++)
		list->rows[list->count + i] = block * BWD_BLOCK_ROWS + chosen[i];
	list->count += count;
	return list->count <= BWD_BLOCK_ROWS - DENSE_ROWS ||
		   (settled ? run_passing : run_doubtful)(interpreter, worker);
}

static bool
run_task(void *context, size_t task, int number)
{
	BwdInterpreter *interpreter = context;
	BwdSlice slice = interpreter->slice;
	Worker *worker = worker_of(interpreter, number);
	uint32_t first = slice.first + (uint32_t) task * BLOCKS_PER_TASK;
	uint32_t end = (uint32_t) bwd_least(first + BLOCKS_PER_TASK, slice.end);

	if (worker == NULL || (number == 0 && bwd_channel_is_cancelled(interpreter->answer->channel)))
		return false;
	for (uint32_t block = first; block < end; block++)
	{
		const BwdSpan *span = bwd_work_span(interpreter->work, block);
		uint32_t rows[BWD_LANES];

		if (slice.marks != NULL)
			memcpy(rows, slice.marks + (size_t) (block - slice.first) * BWD_LANES, sizeof(rows));
		else
			bwd_work_rows(interpreter->work, span, block, rows);
		if (!run_block(interpreter, worker, span->slab_block + block - span->first, rows))
			return false;
	}
	return run_doubtful(interpreter, worker) &&
		   (!makes_records(interpreter) || bwd_answer_pause(interpreter->answer, number));
}

/* Runs the slice's first blocks, as many as the answer has room for, and takes them off it. */
static void
run_some(BwdInterpreter *interpreter, BwdSlice *slice)
{
	uint32_t blocks = slice->end - slice->first;

	if (makes_records(interpreter))
		blocks = (uint32_t) bwd_least(blocks,
									  bwd_answer_make_room(interpreter->answer) / BWD_BLOCK_ROWS);
	interpreter->slice = *slice;
	interpreter->slice.end = slice->first += blocks;
	if (slice->marks != NULL)
		slice->marks += (size_t) blocks * BWD_LANES;

	if (!bwd_pool_run(run_task, interpreter, (blocks + BLOCKS_PER_TASK - 1) / BLOCKS_PER_TASK))
	{
		bwd_channel_check(interpreter->answer->channel);
		bwd_fail_memory();
	}
}

uint64_t
bwd_interpreter_run(BwdInterpreter *interpreter, BwdSlice slice)
{
	uint64_t rows = 0;

	while (slice.first < slice.end)
		run_some(interpreter, &slice);

	for (int i = 0; i < bwd_pool_workers; i++)
	{
		Worker *worker = interpreter->workers[i];

		if (worker == NULL)
			continue;
		rows += worker->rows;
		interpreter->answer->rows += worker->collected;
		worker->rows = worker->collected = 0;
	}
	return rows;
}

void
bwd_interpreter_finish(BwdInterpreter *interpreter)
{
	uint64_t *tables[BWD_MAX_WORKERS];
	size_t ntables = 0;

	for (int i = 0; i < bwd_pool_workers; i++)
		if (interpreter->workers[i] != NULL)
			tables[ntables++] = interpreter->workers[i]->table;
	bwd_slots_add(interpreter->answer, interpreter->binding, tables, ntables);
}
