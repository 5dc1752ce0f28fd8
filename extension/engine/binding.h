/*
 * binding.h
 *	  A Program rewritten for one slab, in the form that kernels and the interpreter run.
 *
 * Its inputs are planes.  Its keys are words of at most 62 bits, each several keys' digits; where
 * there are few enough groups, the one word is a slot of an array.  Its accumulators are 64-bit
 * words without conditions, and all start as zeros:
 *
 *	- a sum of unsigned values so narrow that a slab can't overflow it; the first counts the rows
 *	- a maximum of signed values, stored with the sign bit flipped
 *	- a sum of doubles
 *	- on the host only, a maximum of 128-bit values in two words, flipped likewise
 *
 * A scan has no words: its keys are the query's as they are, and it has outputs for accumulators.
 */
#ifndef BWD_ENGINE_BINDING_H
#define BWD_ENGINE_BINDING_H

#include "engine/affine.h"
#include "engine/resident.h"

#define BWD_SUM_BITS (64 - BWD_SLAB_ROW_BITS)
#define BWD_KEY_BITS 62
#define BWD_MAX_PIECES 4
#define BWD_MAX_INPUT_PLANES (BWD_MAX_COLUMNS * (BWD_MAX_PLANES + BWD_PARTS + 1))

#define BWD_SIGN_BIT (UINT64_C(1) << 63)

/* The folds of a wide maximum's high word and of the low one after it. */
#define BWD_FOLD_WIDE_MAX ((BwdFold) BWD_FOLDS)
#define BWD_FOLD_WIDE_REST ((BwdFold) (BWD_FOLDS + 1))

static inline void
bwd_wide_max(uint64_t words[2], uint64_t high, uint64_t low)
{
	if (high > words[0] || (high == words[0] && low > words[1]))
	{
		words[0] = high;
		words[1] = low;
	}
}

/* One of the query's streams in one slab: base + step * code, or map[code]. */
typedef struct BwdStreamView
{
	const BwdResident *resident; /* NULL if every code is 0 */
	BwdInt base;
	BwdInt step;
	BwdUInt max_code;
	const int64_t *map;
} BwdStreamView;

/* A node is the sum of its pieces, each (origin + stored) << shift. */
typedef struct BwdPiece
{
	int word;
	int shift;
	BwdInt origin;
	uint64_t stride; /* a key's digit is word / stride % radix */
	uint64_t radix;
	bool complemented; /* a maximum of -1 - node, which finds the least node */
} BwdPiece;

/* How to get one of the query's keys or accumulators back from the words. */
typedef struct BwdDecoding
{
	BwdAffine affine;
	int npieces;
	BwdPiece pieces[BWD_MAX_PIECES];
	int count_word;		  /* an accumulator's rows */
	bool has_special;	  /* a key that is "special" where its node is "special_at" */
	bool special_repeats; /* another value of the node may stand for that too */
	BwdInt special_at;
	BwdInt special;
} BwdDecoding;

typedef struct BwdBinding
{
	const BwdProgram *query;
	BwdRef doubt;	/* rows to leave to the host; they don't pass the filter */
	uint64_t slots; /* 0 if the groups must be sorted */
	bool kernel_can_group;
	bool reads_residuals;
	int nplanes;
	const BwdPlane *planes[BWD_MAX_INPUT_PLANES];
	bool used[BWD_MAX_NODES];
	BwdDecoding *keys;
	BwdDecoding *accumulators;
	BwdRef *outputs; /* of a scan: the value of each of the query's accumulators */
	BwdProgram program;
} BwdBinding;

typedef struct BwdBindRequest
{
	const BwdProgram *query; /* its inputs are streams, or sides of them as in bounds.h */
	BwdRef doubt;
	const BwdStreamView *streams;
	uint64_t max_slots;
	uint64_t max_table_bytes;
	BwdArena *arena; /* for the tables that it makes */
	bool scan;
} BwdBindRequest;

/* The binding need not be zeroed.  Check its Program's problem afterwards. */
extern void bwd_bind(BwdBinding *binding, const BwdBindRequest *request);

#endif
