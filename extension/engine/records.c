/*
 * records.c
 *	  A radix sort from the least significant digit, over only the bits in which keys differ.
 */
#include "engine/records.h"

#include <string.h>

#define DIGIT_BITS 11

/* Below this size it is cheaper to grow than to find out whether reducing helps. */
#define REDUCE_FROM_BYTES (4 << 20)

static inline void
copy_record(uint64_t *to, const uint64_t *from, int width)
{
	for (int i = 0; i < width; i++)
		to[i] = from[i];
}

static void
distribute(const BwdRecords *records, int word, int shift, int bits, uint64_t *to)
{
	size_t starts[1 << DIGIT_BITS];
	const uint64_t *end = records->words + records->count * records->width;
	uint64_t mask = (UINT64_C(1) << bits) - 1;
	int width = records->width;
	size_t total = 0;

	memset(starts, 0, sizeof(size_t) << bits);
	for (const uint64_t *record = records->words; record < end; record += width)
		starts[record[word] >> shift & mask]++;
	for (size_t digit = 0; digit <= mask; digit++)
	{
		size_t count = starts[digit];

		starts[digit] = total;
		total += count;
	}
	for (const uint64_t *record = records->words; record < end; record += width)
		copy_record(to + starts[record[word] >> shift & mask]++ * width, record, width);
}

static void
sort_by_word(BwdRecords *records, int word, uint64_t **spare)
{
	uint64_t differing = 0;

	for (size_t i = 1; i < records->count; i++)
		differing |= records->words[i * records->width + word] ^ records->words[word];

	while (differing != 0)
	{
		int shift = __builtin_ctzll(differing);
		int left = bwd_bit_width(differing) - shift;
		int passes = (left + DIGIT_BITS - 1) / DIGIT_BITS;
		int bits = (left + passes - 1) / passes;
		uint64_t *sorted = *spare;

		distribute(records, word, shift, bits, sorted);
		*spare = records->words;
		records->words = sorted;
		differing &= ~(((UINT64_C(1) << bits) - 1) << shift);
	}
}

static inline bool
same_key(const uint64_t *a, const uint64_t *b, int key_words)
{
	for (int i = 0; i < key_words; i++)
		if (a[i] != b[i])
			return false;
	return true;
}

static void
combine_runs(BwdRecords *records)
{
	int width = records->width;
	uint64_t *last = records->words;

	for (size_t i = 1; i < records->count; i++)
	{
		const uint64_t *record = records->words + i * width;

		if (same_key(last, record, records->key_words))
			records->combine(records->context, last + records->key_words,
							 record + records->key_words);
		else
			copy_record(last += width, record, width);
	}
	records->count = (last - records->words) / width + 1;
}

static size_t
bytes_for(const BwdRecords *records, size_t count)
{
	return count * records->width * sizeof(uint64_t);
}

bool
bwd_records_reduce(BwdRecords *records)
{
	uint64_t *spare;

	if (records->count < 2 || records->width == 0)
	{
		records->count = records->count > 0;
		return true;
	}
	spare = bwd_arena_try(records->arena, bytes_for(records, records->capacity));
	if (spare == NULL)
		return false;
	for (int word = 0; word < records->key_words; word++)
		sort_by_word(records, word, &spare);
	bwd_arena_free(records->arena, spare);
	combine_runs(records);
	return true;
}

static bool
grow(BwdRecords *records, size_t capacity)
{
	uint64_t *words = bwd_arena_try(records->arena, bytes_for(records, capacity));

	if (words == NULL)
		return false;
	if (records->count > 0)
		memcpy(words, records->words, bytes_for(records, records->count));
	bwd_arena_free(records->arena, records->words);
	records->words = words;
	records->capacity = capacity;
	return true;
}

uint64_t *
bwd_records_extend(BwdRecords *records, size_t count)
{
	if (records->count + count > records->capacity)
	{
		size_t worth_reducing =
			(size_t) bwd_least(REDUCE_FROM_BYTES, bwd_budget_limit(BWD_HOST) / 64);
		size_t needed;

		if (bytes_for(records, records->count) >= worth_reducing && !bwd_records_reduce(records))
			return NULL;

		/* Stay at most half full, or the next reduction would come too soon to pay. */
		needed = records->count + count;
		if (needed > records->capacity / 2 && !grow(records, needed + 2 * records->count))
			return NULL;
	}
	records->count += count;
	return records->words + (records->count - count) * records->width;
}
