/*
 * records.h
 *	  Grouping by sorting: records of 64-bit words, of which those with equal keys are combined.
 *
 * The keys themselves are sorted, so distinct ones can never merge.  Nothing here fails the query,
 * so pool workers may use it.
 */
#ifndef BWD_ENGINE_RECORDS_H
#define BWD_ENGINE_RECORDS_H

#include "engine/memory.h"

/* Both point past the key. */
typedef void (*BwdCombine)(const void *context, uint64_t *into, const uint64_t *from);

typedef struct BwdRecords
{
	BwdArena *arena;
	int key_words;
	int width; /* in words, the key's included */
	BwdCombine combine;
	const void *context;

	uint64_t *words;
	size_t count;
	size_t capacity;
} BwdRecords;

/* Room for more records, made by reducing or by growing; NULL if the budget has none. */
extern uint64_t *bwd_records_extend(BwdRecords *records, size_t count);

/* Leaves one record for each key.  False if the budget has no room to sort. */
extern bool bwd_records_reduce(BwdRecords *records);

#endif
