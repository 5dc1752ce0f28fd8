/*
 * sort.cl
 *	  One pass of a radix sort of records, by "bits" bits from "shift" up of one of their words.
 *
 *	DIGIT_BITS	the most that "bits" can be
 *
 * Each work-item counts the digits in its share.  The counts lie digit by digit, and within a digit
 * in the order of the shares, so their prefix sums are the places of a stable sort.  No two
 * work-items write to one place, and skew makes none work longer.  Both kernels run in the same
 * number of work-groups.
 */
#define DIGIT_OF(record) ((uint) ((record)[word] >> shift) & ((1u << bits) - 1))
#define EACH_DIGIT(digit) for (uint digit = 0; digit < 1u << bits; digit++)
#define OWN(counts, digit) (counts)[(digit) *get_global_size(0) + get_global_id(0)]

KERNEL
count_digits(__global const ulong *restrict records, __global uint *restrict counts, uint count,
			 uint width, uint word, uint shift, uint bits)
{
	uint seen[1 << DIGIT_BITS];

	EACH_DIGIT(digit)
		seen[digit] = 0;
	EACH_IN_SHARE(at, 0, count)
		seen[DIGIT_OF(records + at * width)]++;
	EACH_DIGIT(digit)
		OWN(counts, digit) = seen[digit];
}

KERNEL
scatter_digits(__global const ulong *restrict records, __global const uint *restrict starts,
			   __global ulong *restrict sorted, uint count, uint width, uint word, uint shift,
			   uint bits)
{
	uint places[1 << DIGIT_BITS];

	EACH_DIGIT(digit)
		places[digit] = OWN(starts, digit);
	EACH_IN_SHARE(at, 0, count)
	{
		__global const ulong *from = records + at * width;
		__global ulong *to = sorted + places[DIGIT_OF(from)]++ * width;

		/* A compiler makes much of a loop that it takes to be long. */
		to[0] = from[0];
		if (width > 1)
			to[1] = from[1];
#pragma unroll 1
		for (uint i = 2; i < width; i++)
			to[i] = from[i];
	}
}
