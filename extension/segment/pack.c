/*
 * pack.c
 *	  Packs and unpacks whole blocks.  Every inner loop runs over the 32 lanes, so it vectorizes.
 */
#include "segment/pack.h"

#include <string.h>

BWD_VECTORIZED void
bwd_pack_block(const uint32_t *restrict codes, int width, uint32_t *restrict words)
{
	uint32_t mask = UINT32_MAX >> (32 - width);

	memset(words, 0, bwd_packed_bytes(1, width));
	for (int step = 0; step < 32; step++, codes += BWD_LANES)
	{
		uint32_t *word = words + (size_t) (step * width / 32) * BWD_LANES;
		int shift = step * width % 32;

		for (int lane = 0; lane < BWD_LANES; lane++)
			word[lane] |= (codes[lane] & mask) << shift;
		if (shift + width > 32)
			for (int lane = 0; lane < BWD_LANES; lane++)
				word[BWD_LANES + lane] = (codes[lane] & mask) >> (32 - shift);
	}
}

BWD_VECTORIZED void
bwd_unpack_block(const uint32_t *restrict words, int width, uint32_t *restrict codes)
{
	uint32_t mask = UINT32_MAX >> (32 - width);

	for (int step = 0; step < 32; step++, codes += BWD_LANES)
	{
		const uint32_t *word = words + (size_t) (step * width / 32) * BWD_LANES;
		int shift = step * width % 32;

		if (shift + width > 32)
			for (int lane = 0; lane < BWD_LANES; lane++)
				codes[lane] = (word[lane] >> shift | word[BWD_LANES + lane] << (32 - shift)) & mask;
		else
			for (int lane = 0; lane < BWD_LANES; lane++)
				codes[lane] = word[lane] >> shift & mask;
	}
}

/* Three passes, so that the first and last vectorize and the loads can all wait together. */
BWD_VECTORIZED void
bwd_unpack_rows(const uint32_t *restrict words, int width, const uint32_t *restrict rows,
				uint32_t count, uint32_t *restrict codes)
{
	uint32_t mask = UINT32_MAX >> (32 - width);
	bool straddles = 32 % width != 0;
	uint32_t low[BWD_BLOCK_ROWS];
	uint32_t high[BWD_BLOCK_ROWS];

	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t position = rows[i] / BWD_LANES * width;

		low[i] = position / 32 * BWD_LANES + rows[i] % BWD_LANES;
		high[i] = (position + width - 1) / 32 * BWD_LANES + rows[i] % BWD_LANES;
	}
	for (uint32_t i = 0; i < count; i++)
		low[i] = words[low[i]];
	for (uint32_t i = 0; straddles && i < count; i++)
		high[i] = words[high[i]];

	/* Where a code lies in one word, what "high" adds is above the mask. */
	for (uint32_t i = 0; i < count; i++)
	{
		uint32_t shift = rows[i] / BWD_LANES * width % 32;

		codes[i] = (low[i] >> shift | high[i] << 1 << (31 - shift)) & mask;
	}
}

/* Takes bits eight at a time, set or not, since a branch for each would mostly be mispredicted. */
BWD_VECTORIZED uint32_t
bwd_mask_list(const uint32_t *restrict mask, uint16_t *restrict rows)
{
	uint32_t count = 0;

	for (int lane = 0; lane < BWD_LANES; lane += 2)
	{
		uint64_t bits = (uint64_t) mask[lane + 1] << 32 | mask[lane];
		uint16_t *next = rows + count;

		count += __builtin_popcountll(bits);
		while (bits != 0)
			for (int i = 0; i < 8; i++, bits &= bits - 1)
				*next++ = (uint16_t) (lane * 32 + __builtin_ctzll(bits | UINT64_C(1) << 63));
	}
	for (uint32_t i = 0; i < count; i++)
		rows[i] = (uint16_t) (rows[i] % 32 * BWD_LANES + rows[i] / 32);
	return count;
}

BWD_VECTORIZED uint32_t
bwd_mask_list_ascending(const uint32_t *restrict mask, uint16_t *restrict rows)
{
	uint32_t count = 0;

	for (int step = 0; step < 32; step++)
	{
		uint32_t lanes = 0;

		for (int lane = 0; lane < BWD_LANES; lane++)
			lanes |= (mask[lane] >> step & 1) << lane;
		if (lanes == UINT32_MAX)
		{
			for (int lane = 0; lane < BWD_LANES; lane++)
				rows[(size_t) count + lane] = (uint16_t) (step * BWD_LANES + lane);
			count += BWD_LANES;
		}
		else
			for (; lanes != 0; lanes &= lanes - 1)
				rows[count++] = (uint16_t) (step * BWD_LANES + __builtin_ctz(lanes));
	}
	return count;
}
