/*
 * lookup.cl
 *	  Reads and searches a Program's tables, for all of a work-item's lanes at once.
 */

/* PoCL makes the loops below into gathers of four lanes, at twice the cost of these. */
#if VECTOR == 16 && defined(__clang__) && defined(__AVX512F__)
#define X86_GATHERS
typedef int x86_int8 __attribute__((vector_size(32)));
typedef int x86_int16 __attribute__((vector_size(64)));
typedef long x86_long8 __attribute__((vector_size(64)));
#define X86_GATHER(name, from, type, table, index_type, index)                                     \
	__builtin_astype(                                                                              \
		__builtin_ia32_##name(__builtin_astype((type) 0, from), (const void *) (size_t) (table),   \
							  __builtin_astype(index, index_type), -1, sizeof(*(table))),          \
		type)
#endif

/* The Program's ranges prove every index in bounds, in rows that don't count too. */
INLINE i64
lookup(__global const long *table, i32 index)
{
#ifdef X86_GATHERS
	return (i64) (X86_GATHER(gathersiv8di, x86_long8, long8, table, x86_int8, index.lo),
				  X86_GATHER(gathersiv8di, x86_long8, long8, table, x86_int8, index.hi));
#else
	int indexes[VECTOR];
	long entries[VECTOR];

	SPILL(index, indexes);
#pragma unroll
	for (int lane = 0; lane < VECTOR; lane++)
		entries[lane] = table[indexes[lane]];
	return GATHER(entries);
#endif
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
#ifdef X86_GATHERS
	return X86_GATHER(gathersiv16si, x86_int16, u32, table, x86_int16, index);
#else
	uint words[VECTOR];

	SPILL(index, words);
#pragma unroll
	for (int lane = 0; lane < VECTOR; lane++)
		words[lane] = table[words[lane]];
	return GATHER(words);
#endif
}

/* Entries have 2^log_bits bits, and none has the 32nd set.  A shift takes its count modulo 32. */
INLINE i32
gather(__global const uint *table, int log_bits, i32 index)
{
	u32 word = read_words(table, to_u32(index) >> (5 - log_bits));

	return to_i32(word >> (to_u32(index) << log_bits) & 0xffffffffu >> (32 - (1 << log_bits)));
}

/* PoCL's popcount() takes a vector apart. */
INLINE u32
count_bits(u32 bits)
{
#if VECTOR == 1
	return popcount(bits);
#else
	bits -= bits >> 1 & 0x55555555u;
	bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u);
	return (bits + (bits >> 4) & 0x0f0f0f0fu) * 0x01010101u >> 24;
#endif
}

INLINE i32
rank(__global const uint *bitmap, i32 index)
{
	u32 word = read_words(bitmap, to_u32(index) >> 5);

	return to_i32(count_bits(word & ~((u32) 0xffffffffu << to_u32(index))));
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
