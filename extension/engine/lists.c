/*
 * lists.c
 *	  The host's loop over tuples of lists, and the launch of kernels/intersect.cl.
 */
#include "engine/lists.h"

#include <stdio.h>

#include "engine/chain.h"
#include "engine/pool.h"

#define CANDIDATES_PER_TASK 8192
#define TUPLES_PER_CPU_ITEM 256

/* Searches that take their steps together, so that their loads overlap. */
#define AT_ONCE 8

extern const char bwd_kernel_intersect[];

typedef struct Work
{
	const BwdLists *lists;
	const BwdListBatch *batch;
} Work;

/* Returns a bit for each wanted value that is there, and drops from the list what is passed. */
static inline uint32_t
search(const int64_t *values, BwdSortedList *list, const int64_t *wanted, uint32_t *positions)
{
	const int64_t *at[AT_ONCE];
	uint32_t found = 0;

	for (int i = 0; i < AT_ONCE; i++)
		at[i] = values + list->first;
	for (size_t left = list->end - list->first; left > 1; left -= left / 2)
		for (int i = 0; i < AT_ONCE; i++)
			at[i] += left / 2 & -(size_t) (at[i][left / 2] <= wanted[i]);
	for (int i = 0; i < AT_ONCE; i++)
	{
		positions[i] = (uint32_t) (at[i] - values);
		found |= (uint32_t) (*at[i] == wanted[i]) << i;
	}
	list->first = positions[AT_ONCE - 1];
	return found;
}

static uint64_t
intersect_tuple(const BwdLists *lists, const BwdListTuple *tuple, uint32_t *matches)
{
	BwdSortedList rest[BWD_MAX_RELATIONS];
	int lead = (int) tuple->lead;
	uint32_t end = tuple->lists[lead].end;
	int width = lists->width;
	uint64_t result = 0;

	for (int list = 0; list < width; list++)
		rest[list] = tuple->lists[list];
	for (uint32_t first = tuple->lists[lead].first; first < end; first += AT_ONCE)
	{
		uint32_t count = end - first < AT_ONCE ? end - first : AT_ONCE;
		uint32_t found = (1U << count) - 1;
		uint32_t positions[BWD_MAX_RELATIONS][AT_ONCE];
		int64_t wanted[AT_ONCE];

		for (uint32_t i = 0; i < AT_ONCE; i++)
		{
			positions[lead][i] = first + (i < count ? i : count - 1);
			wanted[i] = lists->values[lead][positions[lead][i]];
		}
		for (int other = 1; other < width && found != 0; other++)
		{
			int list = other == lead ? 0 : other;

			found &= search(lists->values[list], &rest[list], wanted, positions[list]);
		}
		for (; found != 0; found &= found - 1)
		{
			int i = __builtin_ctz(found);
			uint64_t weight = 1;

			for (int list = 0; list < width; list++)
				if (!lists->sums)
					matches[(tuple->output + result) * width + list] = positions[list][i];
				else if (lists->weights[list] != NULL)
					weight *= lists->weights[list][positions[list][i]];
			result += weight;
		}
	}
	return result;
}

static void
intersect_some(void *context, size_t first, size_t end)
{
	const Work *work = context;
	const BwdListBatch *batch = work->batch;

	for (size_t i = first; i < end; i++)
		batch->results[i] = intersect_tuple(
			work->lists, bwd_list_tuple(work->lists, batch->tuples, i), batch->matches);
}

void
bwd_lists_intersect(const BwdLists *lists, const BwdListBatch *batch)
{
	bwd_pool_split(intersect_some, &(Work){lists, batch}, batch->count,
				   batch->candidates / CANDIDATES_PER_TASK);
}

/* Fills in a buffer for each array of values, and one for its weights after it. */
static bool
upload(BwdDevice *device, BwdLists *lists, BwdBuffer **buffers)
{
	for (int i = 0; i < 2 * lists->width; i++)
	{
		const int64_t *array = (i % 2 == 0 ? lists->values : lists->weights)[i / 2];
		size_t bytes = lists->lengths[i / 2] * sizeof(int64_t);
		BwdScratch *copy = &lists->copies[i];

		if (copy->buffer == NULL && (i % 2 == 0 || (array != NULL && lists->sums)) &&
			(bytes > device->max_buffer || !bwd_scratch_loan(copy, device, (void *) array, bytes) ||
			 !bwd_buffer_write(copy->buffer, 0, bytes, true)))
		{
			bwd_lists_release(lists);
			return false;
		}
		buffers[i] = copy->buffer;
	}
	return true;
}

static BwdKernel *
find_kernel(BwdChain *chain, const BwdLists *lists, int run)
{
	char each[8 * BWD_MAX_RELATIONS];

	for (int i = 0, at = 0; i < lists->width; i++)
		at += snprintf(each + at, sizeof(each) - at, "X(%d)", i);
	return bwd_chain_kernel(chain, bwd_kernel_intersect, "LISTS=%d EACH_ARRAY(X)=%s SUMS=%d RUN=%d",
							lists->width, each, lists->sums, run);
}

bool
bwd_lists_intersect_on(BwdDevice *device, BwdChannel *wait, BwdLists *lists,
					   const BwdListBatch *batch)
{
	BwdChain chain = {.device = device, .wait = wait};
	int run = device->gpu_shape ? 1 : TUPLES_PER_CPU_ITEM;
	BwdKernel *kernel = find_kernel(&chain, lists, run);
	size_t per_group = (size_t) run * device->group_size;
	size_t result_bytes = batch->count * sizeof(uint64_t);
	size_t match_bytes = lists->sums ? 0 : batch->candidates * sizeof(uint32_t) * lists->width;
	BwdBuffer *buffers[3 + 2 * BWD_MAX_RELATIONS];

	chain.failed = chain.failed || !upload(device, lists, buffers + 3);
	buffers[0] =
		bwd_chain_input(&chain, batch->tuples, batch->count * bwd_list_tuple_bytes(lists->width));
	buffers[1] = bwd_chain_output(&chain, batch->results, result_bytes);
	buffers[2] = bwd_chain_output(&chain, batch->matches, match_bytes);
	bwd_chain_launch(&chain, kernel, "intersect", (batch->count + per_group - 1) / per_group,
					 3 + 2 * lists->width, buffers, BWD_NUMBERS(batch->count));
	bwd_chain_read(&chain, buffers[1], 0, batch->results, result_bytes);
	bwd_chain_read(&chain, buffers[2], 0, batch->matches, match_bytes);
	return bwd_chain_end(&chain);
}

void
bwd_lists_release(BwdLists *lists)
{
	for (int i = 0; i < 2 * lists->width; i++)
		bwd_scratch_destroy(&lists->copies[i]);
}
