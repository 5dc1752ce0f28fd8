/*
 * sort.cl
 *	  One pass of a radix sort of records, by "bits" bits from "shift" up of one of their words.
 *
 *	DIGIT_BITS	the most that "bits" can be
 *
 * Each work-group counts the digits in its share.  The counts lie digit by digit, and within a
 * digit in the order of the shares, so their prefix sums are the places of a stable sort.  No two
 * work-groups write to one place, and skew gives none more records.  Both kernels run in the same
 * number of work-groups.
 */
#define DIGITS (1 << DIGIT_BITS)
#define DIGIT_OF(record) ((uint) ((record)[word] >> shift) & ((1u << bits) - 1))
#define EACH_DIGIT(digit) for (uint digit = get_local_id(0); digit < 1u << bits; digit += GROUP)
#define OWN(counts, digit) (counts)[get_num_groups(0) * (digit) + get_group_id(0)]

/* A tile has a record for each work-item, but for the last of a share. */
#define EACH_TILE(tile, end)                                                                       \
	for (uint tile = (ulong) count * get_group_id(0) / get_num_groups(0),                          \
			  end = (ulong) count * (get_group_id(0) + 1) / get_num_groups(0);                     \
		 tile < end; tile += GROUP)

/* A compiler would take a plain loop to be long, and make too much of it. */
INLINE void
copy_record(__global ulong *to, __global const ulong *from, uint width)
{
	to[0] = from[0];
	if (width > 1)
		to[1] = from[1];
#pragma unroll 1
	for (uint i = 2; i < width; i++)
		to[i] = from[i];
}

#if VECTOR > 1

KERNEL
count_digits(__global const ulong *restrict records, __global uint *restrict counts, uint count,
			 uint width, uint word, uint shift, uint bits)
{
	uint seen[DIGITS];

	EACH_DIGIT(digit)
		seen[digit] = 0;
	EACH_TILE(at, end)
		seen[DIGIT_OF(records + at * width)]++;
	EACH_DIGIT(digit)
		OWN(counts, digit) = seen[digit];
}

KERNEL
scatter_digits(__global const ulong *restrict records, __global const uint *restrict starts,
			   __global ulong *restrict sorted, uint count, uint width, uint word, uint shift,
			   uint bits)
{
	uint places[DIGITS];

	EACH_DIGIT(digit)
		places[digit] = OWN(starts, digit);
	EACH_TILE(at, end)
	{
		__global const ulong *from = records + at * width;

		copy_record(sorted + places[DIGIT_OF(from)]++ * width, from, width);
	}
}

#else

#define MASKS (GROUP / 32)

KERNEL
count_digits(__global const ulong *restrict records, __global uint *restrict counts, uint count,
			 uint width, uint word, uint shift, uint bits)
{
	__local uint seen[DIGITS];

	EACH_DIGIT(digit)
		seen[digit] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	EACH_TILE(tile, end)
		if (tile + get_local_id(0) < end)
			atomic_inc(seen + DIGIT_OF(records + (tile + get_local_id(0)) * width));
	barrier(CLK_LOCAL_MEM_FENCE);
	EACH_DIGIT(digit)
		OWN(counts, digit) = seen[digit];
}

/*
 * Each work-item sets its bit among the holders of its digit, and the bits before it are its rank
 * in the tile.  The first holder then moves the digit's place on, and clears the bits.
 */
KERNEL
scatter_digits(__global const ulong *restrict records, __global const uint *restrict starts,
			   __global ulong *restrict sorted, uint count, uint width, uint word, uint shift,
			   uint bits)
{
	__local uint places[DIGITS];
	__local uint holders[MASKS][DIGITS];
	const uint item = get_local_id(0);

	EACH_DIGIT(digit)
	{
		places[digit] = OWN(starts, digit);
		for (uint mask = 0; mask < MASKS; mask++)
			holders[mask][digit] = 0;
	}
	EACH_TILE(tile, end)
	{
		const bool has_record = tile + item < end;
		__global const ulong *from = records + (has_record ? tile + item : tile) * width;
		const uint digit = DIGIT_OF(from);
		uint place;
		uint rank;
		uint all = 0;

		barrier(CLK_LOCAL_MEM_FENCE);
		if (has_record)
			atomic_or(&holders[item / 32][digit], 1u << item % 32);
		barrier(CLK_LOCAL_MEM_FENCE);
		place = places[digit];
		rank = popcount(holders[item / 32][digit] & ((1u << item % 32) - 1));
		for (uint mask = 0; mask < MASKS; mask++)
		{
			const uint held = popcount(holders[mask][digit]);

			rank += mask < item / 32 ? held : 0;
			all += held;
		}
		barrier(CLK_LOCAL_MEM_FENCE);

		if (has_record)
			copy_record(sorted + (place + rank) * width, from, width);
		if (has_record && rank == 0)
		{
			places[digit] = place + all;
			for (uint mask = 0; mask < MASKS; mask++)
				holders[mask][digit] = 0;
		}
	}
}

#endif
