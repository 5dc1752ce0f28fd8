/*
 * expand.c
 *	  Restores the rows of a stream that is stored as runs.
 */
#include "engine/expand.h"

#include "engine/recoding.h"
#include "segment/runs.h"

void
bwd_expand_segment(BwdResident *resident, uint32_t segment, const uint32_t *words,
				   uint32_t *scratch)
{
	const BwdSlabSegment *place = &resident->slab->segments[segment];
	BwdRecoding recoding = bwd_recoding_of(resident->slab, resident->stream, segment);
	uint32_t most = bwd_runs_at_most(recoding.stored, place->header->rows);
	uint32_t *ends = scratch;
	uint32_t *codes = scratch + most;

	for (int i = 0; i < resident->nplanes; i++)
	{
		const BwdPlane *plane = &resident->planes[i];
		uint32_t runs =
			bwd_recode_runs(&recoding, words, place->header->rows, plane->shift, ends, codes);

		bwd_runs_expand(ends, codes, runs, plane->width,
						bwd_plane_block(plane, place->first_block));
	}
}
