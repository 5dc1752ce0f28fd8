/*
 * words.c
 *	  Fits a query's keys and accumulators into the 64-bit words of a binding.
 */
#include "engine/binder.h"

#include "engine/tables.h"
#include "program/operation.h"

/* The key word that digits are being added to. */
typedef struct KeyWord
{
	BwdRef node;
	uint64_t radix;
} KeyWord;

static BwdUInt
span_of(const BwdProgram *program, BwdRef node)
{
	return (BwdUInt) bwd_range(program, node).max - (BwdUInt) bwd_range(program, node).min;
}

static BwdRef
subtract(BwdProgram *program, BwdRef node, BwdInt origin)
{
	return origin == 0 ? node
					   : bwd_binary(program, BWD_OP_SUBTRACT, node, bwd_argument(program, origin));
}

/* Cuts a node into unsigned pieces of at most "bits".  A tight last one starts at 0. */
static void
split(BwdProgram *program, BwdRef node, int bits, bool tight, BwdDecoding *decoding,
	  BwdRef pieces[BWD_MAX_PIECES])
{
	BwdPiece *last;
	BwdRange range;

	for (; span_of(program, node) >> bits != 0; node = bwd_shift(program, node, bits))
	{
		decoding->pieces[decoding->npieces].shift = decoding->npieces * bits;
		pieces[decoding->npieces++] = bwd_low_bits(program, node, bits);
	}
	range = bwd_range(program, node);
	last = &decoding->pieces[decoding->npieces];
	last->shift = decoding->npieces * bits;
	last->origin = tight || range.min < 0 || range.max >> bits != 0 ? range.min : 0;
	pieces[decoding->npieces++] = subtract(program, node, last->origin);
}

/*
 * A key that is one constant under some condition, as NULLs are spelled, gets the code after the
 * others' last.  Computing its values instead would lose the density of the codes.
 */
static BwdRef
bind_key_node(BwdBinder *binder, BwdRef key, BwdDecoding *decoding)
{
	BwdProgram *program = binder->program;
	const BwdNode *node = &binder->request->query->nodes[key];
	BwdAffine then = binder->nodes[node->operands[1]].affine;
	BwdAffine otherwise = binder->nodes[node->operands[2]].affine;
	bool first = bwd_affine_is_constant(then);
	BwdRef condition = BWD_FALSE;
	BwdRange others;
	BwdRef special;

	decoding->affine = binder->nodes[key].affine;
	if (node->op == BWD_OP_SELECT && first != bwd_affine_is_constant(otherwise) &&
		bwd_range(program, (first ? otherwise : then).node).max < INT32_MAX)
		condition = bwd_binder_condition(binder, node->operands[0]);
	decoding->has_special = condition != BWD_FALSE && condition != BWD_TRUE;
	if (decoding->has_special)
		decoding->affine = first ? otherwise : then;
	decoding->affine = bwd_tables_densify(program, binder->request->arena, decoding->affine);
	if (!decoding->has_special)
		return decoding->affine.node;

	decoding->special = first ? then.offset : otherwise.offset;
	decoding->special_at = bwd_range(program, decoding->affine.node).max + 1;
	others = bwd_affine_range(program, decoding->affine);
	decoding->special_repeats = decoding->special >= others.min && decoding->special <= others.max;
	special = bwd_argument(program, decoding->special_at);
	return first ? bwd_select(program, condition, special, decoding->affine.node)
				 : bwd_select(program, condition, decoding->affine.node, special);
}

static void
add_digit(BwdProgram *program, KeyWord *word, BwdRef digit, BwdPiece *piece)
{
	piece->radix = (uint64_t) bwd_range(program, digit).max + 1;
	if ((BwdUInt) word->radix * piece->radix > (BwdUInt) 1 << BWD_KEY_BITS)
	{
		bwd_key(program, word->node);
		*word = (KeyWord){BWD_FALSE, 1};
	}
	piece->word = program->nkeys;
	piece->stride = word->radix;
	if (piece->radix == 1)
		return;

	/* A kernel for few groups is shaped by their number anyway, and a literal may be a shift. */
	digit = bwd_binary(program, BWD_OP_MULTIPLY, digit,
					   (word->radix <= 8 ? bwd_constant : bwd_argument)(program, word->radix));
	word->node = bwd_binary(program, BWD_OP_ADD, word->node, digit);
	word->radix *= piece->radix;
}

/* Returns how many values the last word has. */
static uint64_t
bind_keys(BwdBinder *binder)
{
	const BwdProgram *query = binder->request->query;
	KeyWord word = {BWD_FALSE, 1};

	for (int key = 0; key < query->nkeys; key++)
	{
		BwdDecoding *decoding = &binder->binding->keys[key];
		BwdRef digits[BWD_MAX_PIECES];

		split(binder->program, bind_key_node(binder, query->keys[key], decoding), BWD_KEY_BITS,
			  true, decoding, digits);
		for (int i = 0; i < decoding->npieces; i++)
			add_digit(binder->program, &word, digits[i], &decoding->pieces[i]);
	}
	bwd_key(binder->program, word.node);
	return word.radix;
}

static int
add_word(BwdProgram *program, BwdFold fold, BwdRef condition, BwdRef value, BwdRef otherwise)
{
	return bwd_accumulator(program, fold, bwd_select(program, condition, value, otherwise),
						   BWD_TRUE);
}

static void
bind_sum(BwdProgram *program, BwdRef condition, BwdDecoding *decoding)
{
	BwdRef pieces[BWD_MAX_PIECES];

	decoding->affine = bwd_affine_unmap(program, decoding->affine);
	split(program, decoding->affine.node, BWD_SUM_BITS, false, decoding, pieces);
	for (int i = 0; i < decoding->npieces; i++)
		decoding->pieces[i].word = add_word(program, BWD_FOLD_SUM, condition, pieces[i], BWD_FALSE);
}

/* The least node is the complement of the greatest complement. */
static void
bind_extreme(BwdProgram *program, BwdFold fold, BwdRef condition, BwdDecoding *decoding)
{
	BwdPiece *piece = &decoding->pieces[decoding->npieces++];
	BwdRef node = decoding->affine.node;
	BwdRange range = bwd_range(program, node);

	if (bwd_range_bits(range) > 64 && span_of(program, node) <= UINT64_MAX)
	{
		piece->origin = range.min + (BwdInt) ((span_of(program, node) + 1) / 2);
		node = subtract(program, node, piece->origin);
	}
	piece->complemented = (fold == BWD_FOLD_MIN) == (decoding->affine.scale > 0);
	if (piece->complemented)
		node = bwd_binary(program, BWD_OP_SUBTRACT, bwd_constant(program, -1), node);
	node =
		bwd_select(program, condition, node, bwd_argument(program, bwd_range(program, node).min));

	if (bwd_range_bits(bwd_range(program, node)) <= 64)
		piece->word = bwd_accumulator(program, BWD_FOLD_MAX, node, BWD_TRUE);
	else
	{
		piece->word = bwd_accumulator_append(program, BWD_FOLD_WIDE_MAX, node, BWD_TRUE);
		bwd_accumulator_append(program, BWD_FOLD_WIDE_REST, node, BWD_TRUE);
	}
}

static void
bind_accumulator(BwdBinder *binder, BwdAccumulator accumulator, BwdDecoding *decoding)
{
	BwdProgram *program = binder->program;
	BwdRef condition = bwd_binder_condition(binder, accumulator.condition);

	decoding->count_word = bwd_accumulator(program, BWD_FOLD_SUM, condition, BWD_TRUE);
	decoding->affine = binder->nodes[accumulator.value].affine;
	if (accumulator.fold == BWD_FOLD_FLOAT_SUM)
		decoding->pieces[decoding->npieces++].word =
			add_word(program, BWD_FOLD_FLOAT_SUM, condition,
					 bwd_binder_emit(binder, accumulator.value), BWD_FALSE);
	else if (bwd_affine_is_constant(decoding->affine))
		return;
	else if (accumulator.fold == BWD_FOLD_SUM)
		bind_sum(program, condition, decoding);
	else
		bind_extreme(program, accumulator.fold, condition, decoding);
}

void
bwd_words_bind(BwdBinder *binder)
{
	const BwdBindRequest *request = binder->request;
	const BwdProgram *query = request->query;
	BwdBinding *binding = binder->binding;
	BwdProgram *program = binder->program;
	uint64_t slots;

	binding->keys = bwd_arena_allocate(request->arena,
									   (query->nkeys + query->naccumulators) * sizeof(BwdDecoding));
	binding->accumulators = binding->keys + query->nkeys;

	bwd_accumulator(program, BWD_FOLD_SUM, BWD_TRUE, BWD_TRUE);
	for (int i = 0; i < query->naccumulators; i++)
		bind_accumulator(binder, query->accumulators[i], &binding->accumulators[i]);

	slots = bind_keys(binder);
	if (program->nkeys > 1 || slots > request->max_slots ||
		(slots > 1 && slots * program->naccumulators * sizeof(uint64_t) > request->max_table_bytes))
		slots = 0;
	binding->slots = slots;

	binding->kernel_can_group = slots > 0;
	for (int word = 0; word < program->naccumulators; word++)
		binding->kernel_can_group &= program->accumulators[word].fold != BWD_FOLD_WIDE_MAX;
}
