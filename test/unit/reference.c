/*
 * reference.c
 *	  Evaluates every node for every row, sorts the rows by key, and folds them.
 */
#include "reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program/bounds.h"
#include "program/operation.h"
#include "segment/ordinal.h"

static BwdInt
input_value(const Query *query, const Segment *segment, uint32_t row, int stream)
{
	const BwdStreamSummary *summary = &query->summary->streams[stream];
	int column = stream / BWD_PARTS;
	BwdInt value = segment->values[column][row];
	uint32_t key = __builtin_bswap32((uint32_t) value);

	if (stream % BWD_PARTS == BWD_PART_NULL)
		return segment->nulls[column][row];
	if (segment->nulls[column][row])
		return summary->range.min;
	if (query->table->columns[column].kind == COLUMN_STRING)
		return bwd_dictionary_find(&query->dictionaries[column],
								   (BwdString){(char *) &key, sizeof(key)});
	return value *
		   bwd_power_of_ten((int) summary->exponent - segment->packed->streams[stream].exponent);
}

/* Writes the row as a group of its own, and returns whether it passes. */
static bool
evaluate(const Query *query, const Segment *segment, uint32_t row, BwdInt *group)
{
	static const BwdInt over_no_rows[BWD_FOLDS] = {0, BWD_INT_MAX, BWD_INT_MIN, 0};
	static BwdInt values[BWD_MAX_NODES];
	const BwdProgram *program = &query->program;

	for (BwdRef ref = 0; ref < program->nnodes; ref++)
	{
		const BwdNode *node = &program->nodes[ref];

		if (node->op == BWD_OP_INPUT)
			values[ref] = input_value(query, segment, row, node->detail);
		else if (bwd_op_arity(node->op) == 0)
			values[ref] = node->value;
		else
			values[ref] = bwd_op_apply(program, node, values[node->operands[0]],
									   values[node->operands[1]], values[node->operands[2]]);
		if (values[ref] < node->range.min || values[ref] > node->range.max)
		{
			printf("Bail out! operation %d left its range\n", node->op);
			exit(EXIT_FAILURE);
		}
	}
	for (int i = 0; i < program->nkeys; i++)
		*group++ = values[program->keys[i]];
	for (int i = 0; i < program->naccumulators; i++)
	{
		BwdAccumulator accumulator = program->accumulators[i];

		*group++ = values[accumulator.condition] ? values[accumulator.value]
												 : over_no_rows[accumulator.fold];
	}
	return values[program->filter];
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
expected_groups(Query *query)
{
	BwdProgram *program = &query->program;
	const Table *table = query->table;
	int width = program->nkeys + program->naccumulators;
	Groups groups = {width, 0, malloc((query->summary->rows + 1) * width * sizeof(BwdInt))};
	size_t rows = 0;

	for (const Segment *segment = table->segments; segment < table->segments + table->nsegments;
		 segment++)
		for (uint32_t row = 0; row < segment->ref.rows; row++)
			if (!(segment->mask[bwd_mask_word(row)] & bwd_mask_bit(row)))
				rows += evaluate(query, segment, row, groups.values + rows * width);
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
	Groups expected = expected_groups(query);
	bool agrees;

	if (query->groups.count > 0)
		qsort_r(query->groups.values, query->groups.count, query->groups.width * sizeof(BwdInt),
				compare_keys, &query->program);
	agrees = groups_agree(query, &expected);
	free(expected.values);
	return agrees;
}
