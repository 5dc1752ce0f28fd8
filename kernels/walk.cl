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
	int rounds;
	u32 left;
	u32 row;   /* the bit of each lane's row, or 0 if it has none in this round */
	u32 steps; /* and its number, in a sparse walk */
} Walk;

INLINE uint
lanes_greatest(u32 value)
{
#if VECTOR == 1
	return value;
#else
#if VECTOR == 16
	const uint8 eight = value.lo > value.hi ? value.lo : value.hi;
#else
	const uint8 eight = value;
#endif
	const uint4 four = eight.lo > eight.hi ? eight.lo : eight.hi;
	const uint2 two = four.lo > four.hi ? four.lo : four.hi;

	return max(two.x, two.y);
#endif
}

INLINE bool
any_row(u32 rows)
{
	return lanes_greatest(rows) != 0;
}

INLINE Walk
start_walk(u32 live, int most_sparse_rounds)
{
	Walk walk;

	walk.rounds = lanes_greatest(count_bits(live));
	walk.sparse = VECTOR == 1 || walk.rounds <= most_sparse_rounds;
	walk.rounds = walk.sparse ? walk.rounds : 32;
	walk.left = live;
	walk.steps = 0;
	return walk;
}

/* False when the walk is over.  A bit's number is the exponent that it has as a float. */
INLINE bool
advance(Walk *walk, int step)
{
	if (walk->sparse)
	{
		walk->row = walk->left & -walk->left;
		walk->steps =
			(LANES(as_uint)(LANES(convert_float)(LANES(as_int)(walk->row))) >> 23) + 1 & 31;
		walk->left ^= walk->row;
	}
	else
		walk->row = walk->left & 1u << step;
	return step < walk->rounds;
}

/* In a sparse walk each lane halves its words until two are left, which beats gathering them. */
INLINE u32
unpack_walk(__global const u32 *words, int width, Walk walk, int step)
{
#if VECTOR == 1
	return unpack(words, width, walk.steps);
#else
	const u32 first = walk.steps * (uint) width;
	u32 left[32];

	if (!walk.sparse)
		return unpack(words, width, step);
#pragma unroll
	for (int i = 0; i < 32; i++)
		left[i] = i < width ? words[i * PARTS] : 0;
#pragma unroll
	for (int level = 4; level >= 0; level--)
#pragma unroll
		for (int i = 0; i <= 16; i++)
			if (i <= 1 << level && i + (1 << level) < width)
				left[i] = (first & 32u << level) != 0 ? left[i + (1 << level)] : left[i];

	/* Where a code lies in one word, what the next adds is above the mask. */
	if (32 % width != 0)
		return (left[0] >> first | left[1] << 1 << ~first) & 0xffffffffu >> (32 - width);
	return left[0] >> first & 0xffffffffu >> (32 - width);
#endif
}

/*
 * Walks prefetch a share in each round, of the planes that some row has got to lately.  After a
 * part that took few rounds, the loop that all rows go through does it early.
 */
#define FEW_ROUNDS 16

typedef struct Lookahead
{
	bool early;
	int rounds;	 /* that this part has begun */
	uint wanted; /* planes, by their numbers modulo 32 */
	uint read;
	uint parts;
} Lookahead;

INLINE bool
next_share(Lookahead *ahead)
{
	return VECTOR > 1 && ahead->rounds++ < 32 && !ahead->early;
}

INLINE bool
is_wanted(Lookahead ahead, int plane)
{
	return ahead.wanted >> plane & 1;
}

INLINE void
next_part(Lookahead *ahead, bool early)
{
	ahead->early = early;
	ahead->rounds = 0;
	ahead->wanted |= ahead->read;
	if (++ahead->parts % 8 == 0)
	{
		ahead->wanted = ahead->read;
		ahead->read = 0;
	}
}
