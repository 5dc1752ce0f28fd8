/*
 * drain.c
 *	  Cuts the keys into ranges by a sample, and reduces each range's records within the cache.
 *
 * A range has a slice of each run.  However skewed the rows were, a key is only once in a run, so
 * the ranges come out even.  Runs that don't overlap, as ordered input gives, need no sort.
 */
#include "engine/drain.h"

#include <stdlib.h>

#include "engine/pool.h"

#define SAMPLES_PER_PART 32

/* Parts that each worker reduces between two turns of the taker. */
#define PARTS_PER_WORKER 3

typedef struct Buffer
{
	uint64_t *records;
	size_t count;
	size_t capacity;
} Buffer;

/* A worker gets its parts in order, so it only ever moves forward in a run. */
typedef struct Worker
{
	BwdSortedRun *slices; /* of each run, for its latest part */
	Buffer spare;
} Worker;

typedef struct Drain
{
	BwdPile *pile;
	BwdCuller *culler;
	size_t nparts;
	const uint64_t *samples; /* sorted keys, of which every so many starts a part */
	size_t first_part;		 /* of those being reduced */
	Buffer *parts;
	Worker *workers;
} Drain;

static int
compare_runs(const void *a, const void *b, void *key_words)
{
	return bwd_keys_compare(((const BwdSortedRun *) a)->records,
							((const BwdSortedRun *) b)->records, *(int *) key_words);
}

/* Takes one key from somewhere in each stride, as runs of equal length would agree on a place. */
static void
sample_keys(Drain *drain)
{
	BwdPile *pile = drain->pile;
	BwdLayout keys = {.key_words = pile->layout->key_words, .width = pile->layout->key_words};
	size_t count = drain->nparts * SAMPLES_PER_PART;
	uint64_t *samples = bwd_arena_allocate(&pile->arena, bwd_layout_bytes(&keys, 2 * count));
	size_t stride = pile->records / count;
	const BwdSortedRun *run = pile->runs;
	unsigned int seed = 1;
	size_t before = 0;

	for (size_t i = 0; i < count; i++)
	{
		size_t at = (size_t) ((BwdUInt) i * pile->records / count) + rand_r(&seed) % stride;

		for (; at >= before + run->count; run++)
			before += run->count;
		memcpy(samples + i * keys.width, run->records + (at - before) * pile->layout->width,
			   bwd_layout_bytes(&keys, 1));
	}
	bwd_records_sort(&keys, samples, samples + count * keys.width, count);
	drain->samples = samples;
}

/* Where a part starts in a run, given that it is not before "from". */
static const uint64_t *
find_part(const Drain *drain, size_t part, BwdSortedRun run, const uint64_t *from)
{
	const BwdLayout *layout = drain->pile->layout;
	const uint64_t *end = run.records + run.count * layout->width;
	const uint64_t *key;

	if (part == 0 || from == end)
		return from;
	if (part == drain->nparts)
		return end;
	key = drain->samples + part * SAMPLES_PER_PART * layout->key_words;
	return from + bwd_records_find(layout, from, (end - from) / layout->width, key) * layout->width;
}

/* Returns how many records the part has. */
static size_t
slice_runs(const Drain *drain, size_t part, BwdSortedRun *slices)
{
	const BwdPile *pile = drain->pile;
	size_t width = pile->layout->width;
	size_t total = 0;

	for (size_t i = 0; i < pile->nruns; i++)
	{
		BwdSortedRun run = pile->runs[i];
		const uint64_t *from =
			slices[i].records ? slices[i].records + slices[i].count * width : run.records;
		const uint64_t *first = find_part(drain, part, run, from);
		const uint64_t *end = find_part(drain, part + 1, run, first);

		/* Runs are in the order of their first keys, so the later ones lie beyond the part too. */
		if (end == run.records)
			break;
		slices[i] = (BwdSortedRun){first, (end - first) / width};
		total += slices[i].count;
	}
	return total;
}

static bool
make_room(BwdPile *pile, Buffer *buffer, size_t count)
{
	if (count <= buffer->capacity)
		return true;
	bwd_arena_free(&pile->arena, buffer->records);
	buffer->capacity = count + count / 4;
	buffer->records = bwd_arena_try(&pile->arena, bwd_layout_bytes(pile->layout, buffer->capacity));
	return buffer->records != NULL;
}

/* Do the slices follow one another, with at most a key in common? */
static bool
are_in_order(const BwdPile *pile, const BwdSortedRun *slices)
{
	const uint64_t *last = NULL;

	for (const BwdSortedRun *slice = slices; slice < slices + pile->nruns; slice++)
	{
		if (slice->count == 0)
			continue;
		if (last != NULL && bwd_keys_compare(last, slice->records, pile->layout->key_words) > 0)
			return false;
		last = slice->records + (slice->count - 1) * pile->layout->width;
	}
	return true;
}

/* Appends the records that are wanted.  They may lie at the end of the part already. */
static void
append_final(const Drain *drain, int worker, Buffer *part, const uint64_t *records, size_t count)
{
	const BwdLayout *layout = drain->pile->layout;
	uint64_t *end = part->records + part->count * layout->width;

	if (drain->culler != NULL)
		count = bwd_culler_screen(drain->culler, worker, layout, records, count, end);
	else if (records != end)
		memcpy(end, records, bwd_layout_bytes(layout, count));
	part->count += count;
}

/* Each slice's last record waits in "open", since the next slice may start with its key. */
static void
join_slices(const Drain *drain, int worker, Buffer *part, const BwdSortedRun *slices,
			uint64_t *open)
{
	const BwdLayout *layout = drain->pile->layout;
	size_t waiting = 0;

	for (const BwdSortedRun *slice = slices; slice < slices + drain->pile->nruns; slice++)
	{
		BwdSortedRun rest = *slice;

		if (rest.count > 0 && waiting > 0 &&
			bwd_keys_compare(open, rest.records, layout->key_words) == 0)
		{
			bwd_record_fold(layout, open, rest.records);
			rest = (BwdSortedRun){rest.records + layout->width, rest.count - 1};
		}
		if (rest.count == 0)
			continue;
		append_final(drain, worker, part, open, waiting);
		append_final(drain, worker, part, rest.records, rest.count - 1);
		memcpy(open, rest.records + (rest.count - 1) * layout->width, bwd_layout_bytes(layout, 1));
		waiting = 1;
	}
	append_final(drain, worker, part, open, waiting);
}

static void
merge_slices(const Drain *drain, int worker, Buffer *part, const BwdSortedRun *slices,
			 uint64_t *spare)
{
	const BwdLayout *layout = drain->pile->layout;
	uint64_t *next = part->records;
	size_t count;

	for (const BwdSortedRun *slice = slices; slice < slices + drain->pile->nruns; slice++)
		if (slice->count > 0)
			next = mempcpy(next, slice->records, bwd_layout_bytes(layout, slice->count));
	count =
		bwd_records_reduce(layout, part->records, spare, (next - part->records) / layout->width);
	append_final(drain, worker, part, part->records, count);
}

static bool
reduce_part(void *context, size_t task, int number)
{
	Drain *drain = context;
	BwdPile *pile = drain->pile;
	Worker *worker = &drain->workers[number];
	Buffer *part = &drain->parts[task];
	bool in_order;
	size_t count;

	if (worker->slices == NULL &&
		(worker->slices = bwd_arena_try(&pile->arena, pile->nruns * sizeof(BwdSortedRun))) == NULL)
		return false;
	count = slice_runs(drain, drain->first_part + task, worker->slices);
	in_order = are_in_order(pile, worker->slices);
	if (!make_room(pile, part, count) || !make_room(pile, &worker->spare, in_order ? 1 : count))
		return false;
	part->count = 0;
	(in_order ? join_slices : merge_slices)(drain, number, part, worker->slices,
											worker->spare.records);
	return true;
}

static void
merge_runs(Drain *drain, BwdChannel *channel, BwdTakeRecords take, void *context)
{
	BwdPile *pile = drain->pile;
	size_t at_once = (size_t) bwd_least(drain->nparts, PARTS_PER_WORKER * bwd_pool_workers);
	int key_words = pile->layout->key_words;

	drain->parts = bwd_arena_allocate(&pile->arena, at_once * sizeof(Buffer));
	drain->workers = bwd_arena_allocate(&pile->arena, bwd_pool_workers * sizeof(Worker));
	qsort_r(pile->runs, pile->nruns, sizeof(BwdSortedRun), compare_runs, &key_words);
	if (drain->nparts > 1)
		sample_keys(drain);

	for (; drain->first_part < drain->nparts; drain->first_part += at_once)
	{
		size_t count = (size_t) bwd_least(at_once, drain->nparts - drain->first_part);

		bwd_channel_check(channel);
		if (!bwd_pool_run(reduce_part, drain, count))
			bwd_fail_memory();
		for (const Buffer *part = drain->parts; part < drain->parts + count; part++)
			if (part->count > 0 && !take(context, part->records, part->count))
				return;
	}
}

void
bwd_pile_drain(BwdPile *pile, size_t part_records, BwdChannel *channel, BwdCuller *culler,
			   BwdTakeRecords take, void *context)
{
	Drain drain = {
		.pile = pile,
		.culler = culler,
		.nparts = pile->records / (size_t) bwd_greatest(part_records, 2 * SAMPLES_PER_PART) + 1};

	if (pile->nruns == 1 && drain.nparts == 1 && culler == NULL)
		take(context, pile->runs->records, pile->runs->count);
	else if (pile->nruns > 0)
		merge_runs(&drain, channel, take, context);
	bwd_pile_clear(pile);
}
