/*
 * intersect.cl
 *	  Intersects a batch of tuples of sorted lists.  extension/engine/lists.h describes the data.
 *
 * The engine defines:
 *
 *	LISTS			lists to a tuple
 *	EACH_ARRAY(X)	X(0) X(1) and so on, for each of those
 *	SUMS			1 to add up the matches' weights, 0 to write down their positions
 *	RUN				tuples to a work-item
 *
 * Each tuple writes to places of its own, so there are no atomics and no barriers.
 */

/* A CPU interleaves searches to overlap their loads.  A GPU has other work-items for that. */
#define AT_ONCE (VECTOR == 1 ? 1 : 8)
#define EACH_SEARCH(i) _Pragma("unroll") for (int i = 0; i < AT_ONCE; i++)
#define EACH_LIST(list, from) _Pragma("unroll") for (int list = from; list < LISTS; list++)

typedef struct List
{
	__global const long *values;
	__global const long *weights;
	uint number; /* in the tuple */
	uint first;
	uint end;
} List;

/* For each wanted value, the last position that is not above it, or else the first. */
INLINE void
locate(List list, const long *wanted, uint *positions)
{
	EACH_SEARCH(i) positions[i] = list.first;
	for (uint left = list.end - list.first; left > 1; left -= left / 2)
		EACH_SEARCH(i)
		{
			const uint middle = positions[i] + left / 2;

			positions[i] = list.values[middle] <= wanted[i] ? middle : positions[i];
		}
}

/* The first list leads. */
INLINE ulong
intersect_tuple(List *lists, __global uint *matches)
{
	ulong result = 0;

	for (uint first = lists[0].first; first < lists[0].end; first += AT_ONCE)
	{
		uint positions[LISTS][AT_ONCE];
		long wanted[AT_ONCE];
		uint found = (1u << min(lists[0].end - first, (uint) AT_ONCE)) - 1;

		EACH_SEARCH(i)
		{
			positions[0][i] = min(first + i, lists[0].end - 1);
			wanted[i] = lists[0].values[positions[0][i]];
		}
		EACH_LIST(list, 1)
		{
			locate(lists[list], wanted, positions[list]);
			lists[list].first = positions[list][AT_ONCE - 1];
			EACH_SEARCH(i)
			found &= ~((uint) (lists[list].values[positions[list][i]] != wanted[i]) << i);
		}
		for (; found != 0; found &= found - 1)
		{
			const uint i = AT_ONCE == 1 ? 0 : popcount((found & -found) - 1);
			ulong weight = 1;

			EACH_LIST(list, 0)
			if (!SUMS)
				matches[result * LISTS + lists[list].number] = positions[list][i];
			else if (lists[list].weights)
				weight *= lists[list].weights[positions[list][i]];
			result += weight;
		}
	}
	return result;
}

#define DECLARE(n) __global const long *values##n, __global const long *weights##n,
#define CHOOSE(n)                                                                                  \
	lists[list].values = number == n ? values##n : lists[list].values;                             \
	lists[list].weights = number == n ? weights##n : lists[list].weights;

KERNEL
intersect(__global const uint *tuples, __global ulong *results, __global uint *matches,
		  EACH_ARRAY(DECLARE) uint count)
{
	const uint start = get_global_id(0) * RUN;

	for (uint at = start; at < start + RUN && at < count; at++)
	{
		__global const uint *tuple = tuples + at * (2 + 2 * LISTS);
		List lists[LISTS];

		/* The lead changes places with the first, so that all work-items run the same code. */
		EACH_LIST(list, 0)
		{
			const uint number = list == 0 ? tuple[0] : list == tuple[0] ? 0 : list;

			lists[list] = (List){0, 0, number, tuple[2 + 2 * number], tuple[3 + 2 * number]};
			EACH_ARRAY(CHOOSE)
		}
		results[at] = intersect_tuple(lists, matches + (SUMS ? 0 : tuple[1] * LISTS));
	}
}
