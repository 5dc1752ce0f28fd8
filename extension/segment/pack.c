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
