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
