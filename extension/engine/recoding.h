/*
 * recoding.h
 *	  From the codes of one segment's stream to those of its slab's frame.
 */
#ifndef BWD_ENGINE_RECODING_H
#define BWD_ENGINE_RECODING_H

#include "engine/slab.h"

/* The slab's code for a segment's code c is first + c * stride, or that entry of "entries". */
typedef struct BwdRecoding
{
	const BwdStream *stored;
	BwdUInt max_code;
	BwdUInt first;
	BwdUInt stride;
	const int64_t *entries;
} BwdRecoding;

/* The stream's frame has some width. */
extern BwdRecoding bwd_recoding_of(const BwdSlab *slab, int stream, uint32_t segment);

/*
 * For each run of a checked stream, gives the row after it and the 32 bits from "shift" on of its
 * code in the frame.  Returns their number.
 */
extern uint32_t bwd_recode_runs(const BwdRecoding *recoding, const uint32_t *words, uint32_t rows,
								int shift, uint32_t *ends, uint32_t *codes);

#endif
