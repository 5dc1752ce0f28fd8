/*
 * answer.c
 *	  Decodes words into the query's own values, and merges groups across slabs and devices.
 *
 * Sums are put together modulo 2^128, which is exact since the query was checked to fit.
 */
#include "engine/answer.h"

#include <stdlib.h>

#include "segment/ordinal.h"

#define WORDS_PER_VALUE ((int) (sizeof(BwdInt) / sizeof(uint64_t)))

/* Records are words to the sort and BwdInts here. */
typedef BwdInt Value __attribute__((may_alias));

static double
word_double(uint64_t word)
{
	double value;

	memcpy(&value, &word, sizeof(value));
	return value;
}

void
bwd_words_combine(const void *context, uint64_t *into, const uint64_t *from)
{
	const BwdProgram *program = context;

	for (int i = 0; i < program->naccumulators; i++)
		if (program->accumulators[i].fold == BWD_FOLD_SUM)
			into[i] += from[i];
		else if (program->accumulators[i].fold == BWD_FOLD_MAX)
			into[i] = from[i] > into[i] ? from[i] : into[i];
		else if (program->accumulators[i].fold == BWD_FOLD_WIDE_MAX)
			bwd_wide_max(into + i, from[i], from[i + 1]);
		else if (program->accumulators[i].fold == BWD_FOLD_FLOAT_SUM)
		{
			double sum = word_double(into[i]) + word_double(from[i]);

			memcpy(&into[i], &sum, sizeof(sum));
		}
}

static void
combine_groups(const void *context, uint64_t *into_words, const uint64_t *from_words)
{
	const BwdProgram *program = context;
	Value *into = (Value *) into_words;
	const Value *from = (const Value *) from_words;

	for (int i = 0; i < program->naccumulators; i++)
		switch (program->accumulators[i].fold)
		{
			case BWD_FOLD_SUM:
				into[i] += from[i];
				break;
			case BWD_FOLD_MIN:
				into[i] = bwd_least(into[i], from[i]);
				break;
			case BWD_FOLD_MAX:
				into[i] = bwd_greatest(into[i], from[i]);
				break;
			default:
				into[i] = bwd_double_ordinal(bwd_ordinal_double((int64_t) into[i]) +
											 bwd_ordinal_double((int64_t) from[i]));
		}
}

void
bwd_answer_init(BwdAnswer *answer, BwdArena *arena, const BwdProgram *program)
{
	*answer =
		(BwdAnswer){.groups = {.arena = arena,
							   .key_words = program->nkeys * WORDS_PER_VALUE,
							   .width = (program->nkeys + program->naccumulators) * WORDS_PER_VALUE,
							   .combine = combine_groups,
							   .context = program}};
}

static BwdInt
decode_key(const BwdDecoding *decoding, const uint64_t *words)
{
	BwdUInt node = 0;

	for (int i = 0; i < decoding->npieces; i++)
	{
		const BwdPiece *piece = &decoding->pieces[i];

		node += ((BwdUInt) piece->origin + words[piece->word] / piece->stride % piece->radix)
				<< piece->shift;
	}
	if (decoding->has_special && (BwdInt) node == decoding->special_at)
		return decoding->special;
	return bwd_affine_at(decoding->affine, (BwdInt) node);
}

static BwdInt
decode_accumulator(const BwdBinding *binding, int number, const uint64_t *words)
{
	BwdFold fold = binding->query->accumulators[number].fold;
	const BwdDecoding *decoding = &binding->accumulators[number];
	const BwdPiece *piece = decoding->pieces;
	uint64_t rows = words[decoding->count_word];
	BwdUInt sum = 0;
	BwdInt extreme;

	if (fold == BWD_FOLD_FLOAT_SUM)
		return bwd_double_ordinal(word_double(words[piece->word]));
	if (fold == BWD_FOLD_SUM)
	{
		for (; piece < decoding->pieces + decoding->npieces; piece++)
			sum += ((BwdUInt) piece->origin * rows + words[piece->word]) << piece->shift;
		return (BwdInt) (sum * decoding->affine.scale + (BwdUInt) decoding->affine.offset * rows);
	}

	if (rows == 0)
		return fold == BWD_FOLD_MIN ? BWD_INT_MAX : BWD_INT_MIN;
	if (decoding->npieces == 0)
		return decoding->affine.offset;
	extreme = (int64_t) (words[piece->word] ^ BWD_SIGN_BIT);
	if (binding->program.accumulators[piece->word].fold == BWD_FOLD_WIDE_MAX)
		extreme = (BwdInt) ((BwdUInt) extreme << 64 | words[piece->word + 1]);
	return bwd_affine_at(decoding->affine,
						 piece->origin + (piece->complemented ? ~extreme : extreme));
}

/* Makes room for a binding's groups, whose keys differ unless a special one equals another. */
static Value *
extend(BwdAnswer *answer, const BwdBinding *binding, size_t count)
{
	Value *groups;

	answer->repeats |= answer->groups.count > 0;
	for (int key = 0; key < binding->query->nkeys; key++)
		answer->repeats |= binding->keys[key].special_repeats;
	groups = (Value *) bwd_records_extend(&answer->groups, count);
	if (groups == NULL)
		bwd_fail_memory();
	return groups;
}

static Value *
decode_group(BwdAnswer *answer, const BwdBinding *binding, const uint64_t *keys,
			 const uint64_t *words, Value *group)
{
	const BwdProgram *query = binding->query;

	for (int i = 0; i < query->nkeys; i++)
		*group++ = decode_key(&binding->keys[i], keys);
	for (int i = 0; i < query->naccumulators; i++)
		*group++ = decode_accumulator(binding, i, words);
	answer->rows += words[0];
	return group;
}

void
bwd_table_merge(const BwdBinding *binding, uint64_t *into, const uint64_t *from)
{
	size_t width = binding->program.naccumulators;

	for (size_t at = 0; at < binding->slots * width; at += width)
		if (from[at] != 0)
			bwd_words_combine(&binding->program, into + at, from + at);
}

void
bwd_answer_add_table(BwdAnswer *answer, const BwdBinding *binding, const uint64_t *table)
{
	size_t width = binding->program.naccumulators;
	size_t groups = 0;
	Value *group;

	for (uint64_t slot = 0; slot < binding->slots; slot++)
		groups += table[slot * width] != 0;
	if (groups == 0)
		return;

	group = extend(answer, binding, groups);
	for (uint64_t slot = 0; slot < binding->slots; slot++)
		if (table[slot * width] != 0)
			group = decode_group(answer, binding, &slot, table + slot * width, group);
}

void
bwd_answer_add_records(BwdAnswer *answer, const BwdBinding *binding, const BwdRecords *records)
{
	Value *group = records->count > 0 ? extend(answer, binding, records->count) : NULL;

	for (size_t i = 0; i < records->count; i++)
	{
		const uint64_t *record = records->words + i * records->width;

		group = decode_group(answer, binding, record, record + records->key_words, group);
	}
}

static int
compare_groups(const void *a, const void *b, void *nkeys)
{
	const Value *x = a;
	const Value *y = b;

	for (int i = 0; i < *(int *) nkeys; i++)
		if (x[i] != y[i])
			return x[i] < y[i] ? -1 : 1;
	return 0;
}

void
bwd_answer_finish(BwdAnswer *answer, BwdSink sink)
{
	BwdRecords *groups = &answer->groups;
	int nkeys = groups->key_words / WORDS_PER_VALUE;

	if (answer->repeats && !bwd_records_reduce(groups))
		bwd_fail_memory();
	if (groups->count > 1)
		qsort_r(groups->words, groups->count, groups->width * sizeof(uint64_t), compare_groups,
				&nkeys);
	for (size_t first = 0; first < groups->count; first += BWD_BLOCK_ROWS)
		sink.take(sink.context, (const Value *) (groups->words + first * groups->width),
				  (size_t) bwd_least(BWD_BLOCK_ROWS, groups->count - first));
	bwd_arena_free(groups->arena, groups->words);
}
