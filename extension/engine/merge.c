/*
 * merge.c
 *	  Merges sorted dictionaries through a heap of their next entries.
 */
#include "engine/merge.h"

#include "engine/failure.h"

typedef struct Cursor
{
	BwdString string;
	uint32_t source;
	uint32_t entry;
} Cursor;

static void
sift_down(Cursor *heap, size_t count, size_t at)
{
	Cursor moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < count; at = child)
	{
		if (child + 1 < count && bwd_string_compare(heap[child + 1].string, heap[child].string) < 0)
			child++;
		if (bwd_string_compare(moving.string, heap[child].string) <= 0)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

/* Fills in "distinct" and "entries", and returns the number of distinct strings. */
static size_t
merge(const BwdDictionary *sources, size_t count, Cursor *heap, BwdString *distinct,
	  int64_t **entries)
{
	size_t open = 0;
	size_t found = 0;

	for (uint32_t source = 0; source < count; source++)
		if (sources[source].entries > 0)
			heap[open++] = (Cursor){bwd_dictionary_entry(&sources[source], 0), source, 0};
	for (size_t at = open; at-- > 0;)
		sift_down(heap, open, at);

	while (open > 0)
	{
		const BwdDictionary *source = &sources[heap->source];

		if (found == 0 || bwd_string_compare(distinct[found - 1], heap->string) != 0)
			distinct[found++] = heap->string;
		entries[heap->source][heap->entry++] = (int64_t) found - 1;
		if (heap->entry < source->entries)
			heap->string = bwd_dictionary_entry(source, heap->entry);
		else
			*heap = heap[--open];
		sift_down(heap, open, 0);
	}
	return found;
}

BwdMergedDictionary *
bwd_dictionaries_merge(BwdArena *arena, const BwdDictionary *sources, size_t count)
{
	BwdMergedDictionary *merged = bwd_arena_allocate(arena, sizeof(BwdMergedDictionary));
	Cursor *heap = bwd_arena_allocate(arena, count * sizeof(Cursor));
	size_t total = 0;
	size_t size = 0;
	BwdString *distinct;
	int64_t *entries;
	size_t found;
	void *stored;

	for (size_t source = 0; source < count; source++)
		total += sources[source].entries;
	distinct = bwd_arena_allocate(arena, total * sizeof(BwdString));
	entries = bwd_arena_allocate(arena, total * sizeof(int64_t));
	merged->entries = bwd_arena_allocate(arena, count * sizeof(int64_t *));
	for (size_t source = 0; source < count; entries += sources[source++].entries)
		merged->entries[source] = entries;

	found = merge(sources, count, heap, distinct, merged->entries);
	for (size_t entry = 0; entry < found; entry++)
		size += sizeof(uint32_t) + distinct[entry].length;
	if (size > BWD_MAX_MESSAGE_BYTES)
		bwd_fail(BWD_FAILURE_LIMIT, "a column has more than 1 GB of distinct strings");

	stored = bwd_arena_allocate(arena, size);
	bwd_dictionary_store(distinct, (uint32_t) found, stored);
	merged->dictionary = bwd_dictionary_view(stored, (uint32_t) found);
	bwd_arena_free(arena, distinct);
	bwd_arena_free(arena, heap);
	return merged;
}
