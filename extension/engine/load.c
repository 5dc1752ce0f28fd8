/*
 * load.c
 *	  Re-codes a segment's stream into the slab's frame and splits it into planes.
 *
 * No code is taken on trust: kernels index tables with them, so one beyond the segment's stated
 * maximum is damage.
 */
#include "engine/load.h"

#include <unistd.h>

#include "engine/buckets.h"
#include "engine/clock.h"
#include "engine/expand.h"
#include "engine/failure.h"
#include "engine/recoding.h"
#include "segment/runs.h"

/* A loader renews its claim with each segment.  If its backend stalls, others go ahead. */
#define CLAIM_MS 500

/* Both re-code one block, and return false if it has a code that is out of range. */
static BWD_VECTORIZED bool
recode_narrow(BwdResident *resident, const BwdRecoding *recoding, const uint32_t *words,
			  uint32_t block)
{
	uint32_t low[BWD_BLOCK_ROWS] = {0};
	uint32_t high[BWD_BLOCK_ROWS] = {0};
	uint64_t codes[BWD_BLOCK_ROWS];
	uint64_t first = (uint64_t) recoding->first;
	uint64_t stride = (uint64_t) recoding->stride;
	uint64_t largest = 0;
	int width = recoding->stored->width;

	if (width > 0)
		bwd_unpack_block(words, bwd_plane_width(width, 0), low);
	if (width > BWD_PLANE_BITS)
		bwd_unpack_block(words + BWD_BLOCK_ROWS, width - BWD_PLANE_BITS, high);
	for (int row = 0; row < BWD_BLOCK_ROWS; row++)
	{
		uint64_t code = (uint64_t) high[row] << BWD_PLANE_BITS | low[row];

		largest = code > largest ? code : largest;
		codes[row] = first + code * stride;
	}
	if (largest > recoding->max_code)
		return false;

	for (int row = 0; recoding->entries != NULL && row < BWD_BLOCK_ROWS; row++)
		codes[row] = recoding->entries[codes[row]];
	for (int i = 0; i < resident->nplanes; i++)
	{
		const BwdPlane *plane = &resident->planes[i];

		for (int row = 0; row < BWD_BLOCK_ROWS; row++)
			low[row] = (uint32_t) (codes[row] >> plane->shift);
		bwd_pack_block(low, plane->width, bwd_plane_block(plane, block));
	}
	return true;
}

static bool
recode_wide(BwdResident *resident, const BwdRecoding *recoding, const uint32_t *words,
			uint32_t block)
{
	uint32_t planes[BWD_MAX_PLANES + 1][BWD_BLOCK_ROWS];

	for (uint32_t row = 0; row < BWD_BLOCK_ROWS; row++)
	{
		BwdUInt code = bwd_stream_code(recoding->stored, words, row);

		if (code > recoding->max_code)
			return false;
		code = recoding->first + code * recoding->stride;
		for (int i = 0; i < resident->nplanes; i++)
			planes[i][row] = (uint32_t) (code >> resident->planes[i].shift);
	}
	for (int i = 0; i < resident->nplanes; i++)
		bwd_pack_block(planes[i], resident->planes[i].width,
					   bwd_plane_block(&resident->planes[i], block));
	return true;
}

static const char *
recode_blocks(BwdResident *resident, uint32_t segment, const uint32_t *words)
{
	const BwdSlabSegment *place = &resident->slab->segments[segment];
	BwdRecoding recoding = bwd_recoding_of(resident->slab, resident->stream, segment);
	bool wide = resident->slab->frames[resident->stream].width > 64;

	for (uint32_t block = 0; block < bwd_blocks(place->header->rows); block++)
		if (!(wide ? recode_wide : recode_narrow)(
				resident, &recoding, words + (size_t) block * recoding.stored->width * BWD_LANES,
				place->first_block + block))
			return "a segment has a code beyond its maximum";
	return NULL;
}

/* Returns what is wrong with the stream's bytes, or NULL.  The scratch is for runs. */
static const char *
fill_segment(BwdResident *resident, uint32_t segment, const uint32_t *words, uint32_t *scratch)
{
	const BwdSegmentHeader *header = resident->slab->segments[segment].header;
	const BwdStream *stored = &header->streams[resident->stream];
	const char *problem = bwd_runs_check(stored, words, header->rows);

	pthread_mutex_lock(&resident->lock);
	if (!resident->loaded[segment] && problem == NULL)
	{
		if (bwd_stream_has_runs(stored))
			bwd_expand_segment(resident, segment, words, scratch);
		else
			problem = recode_blocks(resident, segment, words);
		resident->loaded[segment] = problem == NULL;
	}
	pthread_mutex_unlock(&resident->lock);
	return problem;
}

/* Quantiles come from every segment, so a bucketed resident skips none. */
static bool
is_missing(const BwdResident *resident, const bool *skipped, uint32_t segment)
{
	return !resident->loaded[segment] && (resident->bucketed || !skipped[segment]);
}

static bool
lacks_any(const BwdResident *resident, const bool *skipped)
{
	for (uint32_t segment = 0; segment < resident->slab->nsegments; segment++)
		if (is_missing(resident, skipped, segment))
			return true;
	return false;
}

static void
fetch_missing(BwdResident *resident, const bool *skipped, const BwdSupply *supply)
{
	const BwdSlab *slab = resident->slab;
	BwdFetch *fetches = bwd_arena_allocate(supply->scratch, slab->nsegments * sizeof(BwdFetch));
	size_t count = 0;
	size_t longest = 0;
	size_t most_runs = 0;
	const char *problem = NULL;
	uint32_t *words;
	uint32_t *scratch;

	for (uint32_t segment = 0; segment < slab->nsegments; segment++)
	{
		const BwdStream *stored = &slab->segments[segment].header->streams[resident->stream];

		if (!is_missing(resident, skipped, segment))
			continue;
		if (stored->codes.length == 0)
			fill_segment(resident, segment, &(uint32_t){0}, NULL);
		else
			fetches[count++] = bwd_supply_extent(supply, segment, stored->codes);
		longest = (size_t) bwd_greatest(longest, stored->codes.length);
		if (bwd_stream_has_runs(stored))
			most_runs = (size_t) bwd_greatest(
				most_runs, bwd_runs_at_most(stored, slab->segments[segment].header->rows));
	}

	words = bwd_arena_allocate(supply->scratch, longest);
	scratch = bwd_arena_allocate(supply->scratch, 2 * most_runs * sizeof(uint32_t));
	bwd_supply_request(supply, fetches, count);
	for (size_t i = 0; i < count; i++)
	{
		resident->claimed_until = bwd_now_ms() + CLAIM_MS;
		bwd_supply_take(supply, fetches[i], words);
		if (problem == NULL)
			problem = fill_segment(resident, fetches[i].segment - supply->first, words, scratch);
	}
	if (problem != NULL)
		bwd_fail_damaged(slab->index, problem);
	bwd_arena_free(supply->scratch, scratch);
	bwd_arena_free(supply->scratch, words);
	bwd_arena_free(supply->scratch, fetches);
}

void
bwd_resident_load(BwdResident *resident, const bool *skipped, const BwdSupply *supply)
{
	bool loaded = false;

	while (lacks_any(resident, skipped))
	{
		double claim = resident->claimed_until;
		double now = bwd_now_ms();

		if (now > claim &&
			atomic_compare_exchange_strong(&resident->claimed_until, &claim, now + CLAIM_MS))
		{
			fetch_missing(resident, skipped, supply);
			resident->claimed_until = 0;
			loaded = true;
		}
		else
		{
			usleep(1000);
			bwd_channel_check(supply->channel);
		}
	}
	if (resident->bucketed)
		bwd_buckets_make(resident, supply->scratch);

	if (supply->transient == NULL && loaded)
		bwd_status->counters.column_loads++;
	else if (supply->transient == NULL)
		bwd_status->counters.column_cache_hits++;
}
