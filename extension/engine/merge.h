/*
 * merge.h
 *	  One dictionary from several.
 */
#ifndef BWD_ENGINE_MERGE_H
#define BWD_ENGINE_MERGE_H

#include "engine/memory.h"
#include "segment/dictionary.h"

typedef struct BwdMergedDictionary
{
	BwdDictionary dictionary;
	int64_t **entries; /* for each source, where its entries went; ascending */
} BwdMergedDictionary;

/* Allocates the result in the arena, and nothing of it points into the sources. */
extern BwdMergedDictionary *bwd_dictionaries_merge(BwdArena *arena, const BwdDictionary *sources,
												   size_t count);

#endif
