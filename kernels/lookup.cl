/*
 * lookup.cl
 *	  Reads and searches a Program's tables, for all of a work-item's lanes at once.
 */

/* The Program's ranges prove every index in bounds, in rows that don't count too. */
INLINE i64
lookup(__global const long *table, i32 index)
{
	int indexes[VECTOR];
	long entries[VECTOR];

	SPILL(index, indexes);
#pragma unroll
	for (int lane = 0; lane < VECTOR; lane++)
		entries[lane] = table[indexes[lane]];
	return GATHER(entries);
}

/* How many entries are at most the value.  Every lane takes the same number of steps. */
INLINE i32
search(__global const long *table, int length, i64 value)
{
	i32 last = 0;

	for (int left = length; left > 1; left -= left / 2)
		last = to_i32(lookup(table, last + left / 2) <= value) ? last + left / 2 : last;
	return to_i32(lookup(table, last) <= value) ? last + 1 : last;
}

/* The rest read packed tables. */
INLINE u32
read_words(__global const uint *table, u32 index)
{
	uint words[VECTOR];

	SPILL(index, words);
#pragma unroll
	for (int lane = 0; lane < VECTOR; lane++)
		words[lane] = table[words[lane]];
	return GATHER(words);
}

/* Entries have 2^log_bits bits, and none has the 32nd set.  A shift takes its count modulo 32. */
INLINE i32
gather(__global const uint *table, int log_bits, i32 index)
{
	u32 word = read_words(table, to_u32(index) >> (5 - log_bits));

	return to_i32(word >> (to_u32(index) << log_bits) & 0xffffffffu >> (32 - (1 << log_bits)));
}

INLINE i32
rank(__global const uint *bitmap, i32 index)
{
	u32 word = read_words(bitmap, to_u32(index) >> 5);

	return to_i32(popcount(word & ~((u32) 0xffffffffu << to_u32(index))));
}

/* The window is the same in every lane. */
INLINE i32
seek(__global const long *table, i64 value, i32 last, i32 window)
{
	int windows[VECTOR];

	SPILL(window, windows);
	for (int left = windows[0] + 1; left > 1; left -= left / 2)
		last = to_i32(lookup(table, last + left / 2) <= value) ? last + left / 2 : last;
	return last;
}
