/*
 * work.h
 *	  The rows of a slab that a query reads.
 *
 * Its blocks are numbered from 0 over the segments that were not skipped.  Kernels get the same
 * spans and masks, and kernels/lanes.cl reads them the same way.
 */
#ifndef BWD_ENGINE_WORK_H
#define BWD_ENGINE_WORK_H

#include "segment/pack.h"

#define BWD_NO_MASK UINT32_MAX

/* One segment. */
typedef struct BwdSpan
{
	uint32_t first;		 /* among the work's blocks */
	uint32_t slab_block; /* the same one among the slab's */
	uint32_t rows;
	uint32_t mask; /* its first block in "masks", or BWD_NO_MASK */
} BwdSpan;

typedef struct BwdWork
{
	uint32_t blocks;
	uint32_t nspans;
	BwdSpan *spans;
	uint32_t mask_blocks;
	uint32_t *masks; /* set for the rows to leave out */
} BwdWork;

/* Some blocks of the work, or just their marked rows. */
typedef struct BwdSlice
{
	uint32_t first;
	uint32_t end;
	const uint32_t *marks;
	bool all_pass; /* the marked rows are known to pass the filter */
} BwdSlice;

static inline const BwdSpan *
bwd_work_span(const BwdWork *work, uint32_t block)
{
	const BwdSpan *span = work->spans;

	for (uint32_t left = work->nspans; left > 1; left -= left / 2)
		if (span[left / 2].first <= block)
			span += left / 2;
	return span;
}

/* The mask of the rows that count in one of a span's blocks. */
static inline void
bwd_work_rows(const BwdWork *work, const BwdSpan *span, uint32_t block, uint32_t rows[BWD_LANES])
{
	uint32_t left = span->rows - (block - span->first) * BWD_BLOCK_ROWS;

	for (uint32_t lane = 0; lane < BWD_LANES; lane++)
	{
		uint32_t steps = (left + BWD_LANES - 1 - lane) / BWD_LANES;

		rows[lane] = steps >= 32 ? UINT32_MAX : (UINT32_C(1) << steps) - 1;
	}
	for (uint32_t lane = 0; span->mask != BWD_NO_MASK && lane < BWD_LANES; lane++)
		rows[lane] &= ~work->masks[(size_t) (span->mask + block - span->first) * BWD_LANES + lane];
}

#endif
