/*
 * slots.c
 *	  Folds tables together, and turns the slots that have rows from a slab's words into records.
 *
 * Sums are put together modulo 2^128, which is exact since the query was checked to fit.
 */
#include "engine/slots.h"

#include "engine/pool.h"
#include "segment/ordinal.h"

#define SLOTS_PER_TASK 16384

typedef struct Compaction
{
	BwdAnswer *answer;
	const BwdBinding *binding;
	uint64_t *const *tables;
	size_t ntables;
	uint64_t first; /* the slots that the tasks share */
	uint64_t end;
	_Atomic uint64_t rows;
} Compaction;

static BwdInt
decode_key(const BwdDecoding *decoding, uint32_t slot)
{
	const BwdPiece *piece = decoding->pieces;
	BwdInt node = piece->origin + slot / piece->stride % piece->radix;

	if (decoding->has_special && node == decoding->special_at)
		return decoding->special;
	return bwd_affine_at(decoding->affine, node);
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
		return bwd_double_ordinal(bwd_word_double(words[piece->word]));
	if (fold == BWD_FOLD_OR)
		return (int64_t) words[piece->word];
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

/* Leaves a slot's words from all tables in the first, and returns them. */
static const uint64_t *
fold_slot(const Compaction *compaction, uint64_t slot)
{
	const BwdProgram *program = &compaction->binding->program;
	uint64_t *into = compaction->tables[0] + slot * program->naccumulators;

	for (size_t i = 1; i < compaction->ntables; i++)
	{
		const uint64_t *from = compaction->tables[i] + slot * program->naccumulators;

		for (int word = 0; from[0] != 0 && word < program->naccumulators; word++)
			bwd_word_fold(program->accumulators[word].fold, into + word, from + word);
	}
	return into;
}

/* Returns how many records it wrote. */
static size_t
compact_slots(Compaction *compaction, uint64_t first, uint64_t end, uint64_t *records)
{
	const BwdBinding *binding = compaction->binding;
	const BwdLayout *layout = &compaction->answer->layout;
	BwdInt group[BWD_MAX_KEYS + BWD_MAX_ACCUMULATORS];
	uint64_t rows = 0;
	size_t count = 0;

	for (uint64_t slot = first; slot < end; slot++)
	{
		const uint64_t *words = fold_slot(compaction, slot);

		if (words[0] == 0)
			continue;
		for (int i = 0; i < layout->nkeys; i++)
			group[i] = decode_key(&binding->keys[i], (uint32_t) slot);
		for (int i = 0; i < layout->naccumulators; i++)
			group[layout->nkeys + i] = decode_accumulator(binding, i, words);
		bwd_layout_encode(layout, group, records + count++ * layout->width);
		rows += words[0];
	}
	compaction->rows += rows;
	return count;
}

static bool
compact_task(void *context, size_t task, int worker)
{
	Compaction *compaction = context;
	uint64_t first = compaction->first + task * SLOTS_PER_TASK;
	uint64_t end = (uint64_t) bwd_least(first + SLOTS_PER_TASK, compaction->end);

	for (; first < end; first += BWD_BLOCK_ROWS)
	{
		size_t count = (size_t) bwd_least(BWD_BLOCK_ROWS, end - first);
		uint64_t *records = bwd_answer_reserve(compaction->answer, worker, count);

		if (records == NULL)
			return false;
		bwd_answer_commit(compaction->answer, worker,
						  compact_slots(compaction, first, first + count, records));
	}
	return bwd_answer_pause(compaction->answer, worker);
}

void
bwd_slots_add(BwdAnswer *answer, const BwdBinding *binding, uint64_t *const *tables, size_t ntables)
{
	Compaction compaction = {answer, binding, tables, ntables, 0, 0, 0};

	for (; ntables > 0 && compaction.first < binding->slots; compaction.first = compaction.end)
	{
		size_t room = bwd_answer_make_room(answer);

		compaction.end = (uint64_t) bwd_least(compaction.first + room, binding->slots);
		if (!bwd_pool_run(compact_task, &compaction,
						  (compaction.end - compaction.first - 1) / SLOTS_PER_TASK + 1))
			bwd_fail_memory();
	}
	answer->rows += compaction.rows;
}
