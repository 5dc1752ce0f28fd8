/*
 * walk.cl
 *	  Visits the live rows of a block.
 *
 * While many are left, all lanes take the 32 steps together.  Once few are, each lane goes straight
 * to its own next row, so there are only as many rounds as the fullest lane has rows.  A work-item
 * of one lane always does that.
 */
typedef struct Walk
{
	bool sparse;
	u32 left;
	u32 row;   /* the bit of each lane's row, or 0 if it has none in this round */
	u32 steps; /* and its number, in a sparse walk */
} Walk;

INLINE bool
any_row(u32 rows)
{
#if VECTOR == 1
	return rows != 0;
#else
	uint lanes[VECTOR];
	uint all = 0;

	SPILL(rows, lanes);
#pragma unroll
	for (int lane = 0; lane < VECTOR; lane++)
		all |= lanes[lane];
	return all != 0;
#endif
}

INLINE Walk
start_walk(u32 live, uint most_sparse_rows)
{
	Walk walk;

	walk.sparse = VECTOR == 1 || !any_row(to_u32(popcount(live) > most_sparse_rows));
	walk.left = live;
	walk.steps = 0;
	return walk;
}

/* False when the walk is over. */
INLINE bool
advance(Walk *walk, int step)
{
	if (!walk->sparse)
	{
		walk->row = walk->left & 1u << step;
		return step < 32;
	}
	walk->row = walk->left & -walk->left;
	walk->steps = popcount(walk->row - 1) % 32;
	walk->left ^= walk->row;
	return any_row(walk->row);
}

INLINE u32
unpack_walk(__global const u32 *words, int width, Walk walk, int step)
{
#if VECTOR == 1
	return unpack(words, width, walk.steps);
#else
	const uint numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
	const u32 first = walk.steps * (uint) width;
	u32 bits;

	if (!walk.sparse)
		return unpack(words, width, step);
	if (width == 1)
		return words[0] >> first & 1;

	/* Where a code lies in one word, what the second read adds is above the mask. */
	bits = read_words((__global const uint *) words, (first & ~31u) + GATHER(numbers)) >> first;
	if (32 % width != 0)
		bits |= read_words((__global const uint *) words,
						   (first + (uint) width - 1 & ~31u) + GATHER(numbers))
				<< 1 << ~first;
	return bits & 0xffffffffu >> (32 - width);
#endif
}
