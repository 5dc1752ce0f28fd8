/*
 * reference.c
 *	  Sorts the rows of a nested loop by key, and folds them.
 */
#include "reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nested_loop.h"
#include "program/bounds.h"
#include "segment/ordinal.h"

/* A Program's rows, each as a group of its own. */
typedef struct Listing
{
	const BwdProgram *program;
	FILE *stream;
	size_t rows;
} Listing;

static void
list_row(void *context, const BwdInt *values)
{
	static const BwdInt over_no_rows[BWD_FOLDS] = {0, BWD_INT_MAX, BWD_INT_MIN, 0};
	Listing *listing = context;
	const BwdProgram *program = listing->program;

	for (int i = 0; i < program->nkeys; i++)
		fwrite(&values[program->keys[i]], sizeof(BwdInt), 1, listing->stream);
	for (int i = 0; i < program->naccumulators; i++)
	{
		BwdAccumulator accumulator = program->accumulators[i];

		fwrite(values[accumulator.condition] ? &values[accumulator.value]
											 : &over_no_rows[accumulator.fold],
			   sizeof(BwdInt), 1, listing->stream);
	}
	listing->rows++;
}

static int
compare_keys(const void *a, const void *b, void *program)
{
	return memcmp(a, b, ((const BwdProgram *) program)->nkeys * sizeof(BwdInt));
}

static BwdInt
fold(BwdFold how, BwdInt a, BwdInt b)
{
	if (how == BWD_FOLD_OR)
		return a | b;
	if (how == BWD_FOLD_FLOAT_SUM)
		return bwd_double_ordinal(bwd_ordinal_double((int64_t) a) +
								  bwd_ordinal_double((int64_t) b));
	return how == BWD_FOLD_SUM ? a + b : how == BWD_FOLD_MIN ? bwd_least(a, b) : bwd_greatest(a, b);
}

static Groups
expected_groups(Query *query, bool *answerable)
{
	BwdProgram *program = &query->program;
	int width = program->nkeys + program->naccumulators;
	char *bytes;
	size_t length;
	Listing listing = {program, open_memstream(&bytes, &length), 0};
	Groups groups = {.width = width};
	size_t rows;

	*answerable = nested_loop_run(query, list_row, &listing);
	fclose(listing.stream);
	groups.values = (BwdInt *) bytes;
	rows = listing.rows;
	qsort_r(groups.values, rows, width * sizeof(BwdInt), compare_keys, program);

	for (const BwdInt *row = groups.values; row < groups.values + rows * width; row += width)
	{
		BwdInt *last = groups.values + (groups.count - (groups.count > 0)) * width;

		if (groups.count == 0 || compare_keys(last, row, program) != 0)
			memmove(groups.values + groups.count++ * width, row, width * sizeof(BwdInt));
		else
			for (int i = program->nkeys; i < width; i++)
				last[i] = fold(program->accumulators[i - program->nkeys].fold, last[i], row[i]);
	}
	return groups;
}

/* A float sum starts from +0, so it is never -0; and a NaN bounds nothing. */
static bool
accumulator_agrees(BwdFold how, BwdInt expected, const BwdInt *got, bool bounds)
{
	if (how == BWD_FOLD_FLOAT_SUM && expected == BWD_NEGATIVE_ZERO)
		expected = 0;
	if (!bounds)
		return *got == expected;
	if (how == BWD_FOLD_OR || (how == BWD_FOLD_FLOAT_SUM && got[2] >= BWD_DOUBLE_INFINITY))
		return true;
	if (how == BWD_FOLD_MIN && expected != BWD_INT_MAX && expected > got[2])
		return false;
	if (how == BWD_FOLD_MAX && expected != BWD_INT_MIN && expected < got[2])
		return false;
	return got[0] <= expected && expected <= got[1];
}

static bool
groups_agree(Query *query, const Groups *expected)
{
	BwdProgram *program = &query->program;
	const Groups *got = &query->groups;
	const BwdInt *group = got->values;
	size_t stride = query->bounds ? BWD_BOUNDS_PER_ACCUMULATOR : 1;
	size_t left = got->count;

	for (size_t i = 0; i < expected->count; i++, left--, group += got->width)
	{
		const BwdInt *wanted = expected->values + i * expected->width;

		/* Bounds also cover groups that turn out empty. */
		for (; query->bounds && left > 0 && compare_keys(group, wanted, program) < 0; left--)
			group += got->width;
		if (left == 0 || compare_keys(group, wanted, program) != 0)
			return printf("# group %zu of %zu is missing\n", i, expected->count) < 0;
		for (int k = 0; k < program->naccumulators; k++)
			if (!accumulator_agrees(program->accumulators[k].fold, wanted[program->nkeys + k],
									group + program->nkeys + k * stride, query->bounds))
				return printf("# accumulator %d of group %zu is %g, not %g\n", k, i,
							  (double) group[program->nkeys + k * stride],
							  (double) wanted[program->nkeys + k]) < 0;
	}
	return query->bounds || left == 0 || printf("# %zu groups too many\n", left) < 0;
}

bool
reference_agrees(Query *query)
{
	bool agrees;
	Groups expected = expected_groups(query, &agrees);

	if (query->groups.count > 0)
		qsort_r(query->groups.values, query->groups.count, query->groups.width * sizeof(BwdInt),
				compare_keys, &query->program);
	agrees = agrees && groups_agree(query, &expected);
	free(expected.values);
	return agrees;
}
