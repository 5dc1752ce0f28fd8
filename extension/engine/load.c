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
#include "engine/failure.h"

/* A loader renews its claim with each segment.  If its backend stalls, others go ahead. */
#define CLAIM_MS 500

/* The slab's code for a segment's code c is first + c * stride, or that entry of "entries". */
typedef struct Recoding
{
	const BwdStream *stored;
	BwdUInt max_code;
	BwdUInt first;
	BwdUInt stride;
	const int64_t *entries;
} Recoding;

static Recoding
recoding_of(const BwdResident *resident, uint32_t segment)
{
	const BwdSlab *slab = resident->slab;
	const BwdFrame *frame = &slab->frames[resident->stream];
	const BwdStream *stored = &slab->segments[segment].header->streams[resident->stream];
	Recoding recoding = {.stored = stored, .max_code = bwd_stream_max_code(stored)};

	if (stored->flags & BWD_STREAM_EMPTY)
		return recoding;
	if (stored->flags & BWD_STREAM_DICTIONARY)
	{
		recoding.entries = slab->strings[resident->stream / BWD_PARTS]->entries[segment];
		recoding.first = stored->min;
		recoding.stride = stored->step;
		return recoding;
	}
	recoding.first = ((BwdUInt) bwd_slab_segment_range(slab, segment, resident->stream).min -
					  (BwdUInt) frame->range.min) /
					 frame->step;
	recoding.stride =
		stored->step * bwd_power_of_ten(frame->exponent - stored->exponent) / frame->step;
	return recoding;
}

static uint32_t *
block_of(const BwdPlane *plane, uint32_t block)
{
	return plane->words + (size_t) block * plane->width * BWD_LANES;
}

/* Both re-code one block, and return false if it has a code that is out of range. */
static BWD_VECTORIZED bool
recode_narrow(BwdResident *resident, const Recoding *recoding, const uint32_t *words,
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
		bwd_pack_block(low, plane->width, block_of(plane, block));
	}
	return true;
}

static bool
recode_wide(BwdResident *resident, const Recoding *recoding, const uint32_t *words, uint32_t block)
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
		bwd_pack_block(planes[i], resident->planes[i].width, block_of(&resident->planes[i], block));
	return true;
}

static bool
fill_segment(BwdResident *resident, uint32_t segment, const uint32_t *words)
{
	const BwdSlabSegment *place = &resident->slab->segments[segment];
	Recoding recoding = recoding_of(resident, segment);
	bool wide = resident->slab->frames[resident->stream].width > 64;
	bool valid = true;

	pthread_mutex_lock(&resident->lock);
	if (!resident->loaded[segment])
	{
		for (uint32_t block = 0; valid && block < bwd_blocks(place->header->rows); block++)
			valid = (wide ? recode_wide : recode_narrow)(
				resident, &recoding, words + (size_t) block * recoding.stored->width * BWD_LANES,
				place->first_block + block);
		resident->loaded[segment] = valid;
	}
	pthread_mutex_unlock(&resident->lock);
	return valid;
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
	bool valid = true;
	uint32_t *words;

	for (uint32_t segment = 0; segment < slab->nsegments; segment++)
	{
		BwdExtent codes = slab->segments[segment].header->streams[resident->stream].codes;

		if (!is_missing(resident, skipped, segment))
			continue;
		if (codes.length == 0)
			fill_segment(resident, segment, &(uint32_t){0});
		else
			fetches[count++] = bwd_supply_extent(supply, segment, codes);
		longest = (size_t) bwd_greatest(longest, codes.length);
	}

	words = bwd_arena_allocate(supply->scratch, longest);
	bwd_supply_request(supply, fetches, count);
	for (size_t i = 0; i < count; i++)
	{
		resident->claimed_until = bwd_now_ms() + CLAIM_MS;
		bwd_supply_take(supply, fetches[i], words);
		valid &= fill_segment(resident, fetches[i].segment - supply->first, words);
	}
	if (!valid)
		bwd_fail_damaged(slab->index, "a segment has a code beyond its maximum");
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
