/*
 * recoding.c
 *	  From the codes of one segment's stream to those of its slab's frame.
 */
#include "engine/recoding.h"

#include "segment/runs.h"

BwdRecoding
bwd_recoding_of(const BwdSlab *slab, int stream, uint32_t segment)
{
	const BwdFrame *frame = &slab->frames[stream];
	const BwdStream *stored = &slab->segments[segment].header->streams[stream];
	BwdRecoding recoding = {.stored = stored, .max_code = bwd_stream_max_code(stored)};

	if (stored->flags & BWD_STREAM_EMPTY)
		return recoding;
	if (stored->flags & BWD_STREAM_DICTIONARY)
	{
		recoding.entries = slab->strings[stream / BWD_PARTS]->entries[segment];
		recoding.first = stored->min;
		recoding.stride = stored->step;
		return recoding;
	}
	recoding.first =
		((BwdUInt) bwd_slab_segment_range(slab, segment, stream).min - (BwdUInt) frame->range.min) /
		frame->step;
	recoding.stride =
		stored->step * bwd_power_of_ten(frame->exponent - stored->exponent) / frame->step;
	return recoding;
}

static inline BwdUInt
recode(const BwdRecoding *recoding, BwdUInt code)
{
	code = recoding->first + code * recoding->stride;
	return recoding->entries != NULL ? (BwdUInt) recoding->entries[(size_t) code] : code;
}

uint32_t
bwd_recode_runs(const BwdRecoding *recoding, const uint32_t *words, uint32_t rows, int shift,
				uint32_t *ends, uint32_t *codes)
{
	uint32_t number = 0;

	for (uint32_t end = 0; end < rows; number++)
	{
		BwdRun run = bwd_runs_get(recoding->stored, words, number);

		ends[number] = end += run.rows;
		codes[number] = (uint32_t) (recode(recoding, run.code) >> shift);
	}
	return number;
}
