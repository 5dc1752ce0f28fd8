/*
 * grouping.c
 *	  Few groups are kept in registers; more are scattered to the table row by row.
 *
 * In registers, every row is offered to every slot under a mask, which has no dependent loads and
 *no atomics.  To make that cheap the sums are cut into fields, each with room for a block's 32
 *steps, and several fields share a 32-bit partial sum that is unpacked once for each block.
 */
#include "engine/grouping.h"

#include "program/operation.h"

#define STEP_BITS 5
#define MAX_FIELD_BITS (32 - STEP_BITS)
#define MAX_FIELDS (2 * BWD_MAX_ACCUMULATORS)

#define MAX_REGISTER_SLOTS 16
#define MAX_REGISTERS 96

/* Leaves a GPU's compute unit room for several work-groups. */
#define MAX_LOCAL_BYTES 32768

/* Bits "shift" up of an accumulator's value, at bit "offset" of a partial sum. */
typedef struct Field
{
	int word;
	int shift;
	int bits;
	int partial;
	int offset;
} Field;

typedef struct Packing
{
	int nfields;
	int npartials;
	Field fields[MAX_FIELDS];
	int filled[MAX_FIELDS]; /* bits of each partial sum */
} Packing;

static const char *const fold_names[BWD_FOLDS] = {
	[BWD_FOLD_SUM] = "sum", [BWD_FOLD_MAX] = "max", [BWD_FOLD_FLOAT_SUM] = "float_sum"};

static void
add_field(Packing *packing, int word, int shift, int bits)
{
	int partial = 0;

	while (partial < packing->npartials && packing->filled[partial] + bits + STEP_BITS > 32)
		partial++;
	if (partial == packing->npartials)
		packing->filled[packing->npartials++] = 0;
	packing->fields[packing->nfields++] =
		(Field){word, shift, bits, partial, packing->filled[partial]};
	packing->filled[partial] += bits + STEP_BITS;
}

static void
pack_sums(const BwdProgram *program, Packing *packing)
{
	packing->nfields = packing->npartials = 0;
	for (int word = 0; word < program->naccumulators; word++)
	{
		BwdAccumulator accumulator = program->accumulators[word];
		int bits = bwd_bit_width(bwd_range(program, accumulator.value).max);

		for (int shift = 0; accumulator.fold == BWD_FOLD_SUM && shift < bits;
			 shift += MAX_FIELD_BITS)
			add_field(packing, word, shift, (int) bwd_least(bits - shift, MAX_FIELD_BITS));
	}
}

/* The type in which an accumulator's value is folded. */
static BwdLaneType
value_type(const BwdProgram *program, int word)
{
	if (program->accumulators[word].fold == BWD_FOLD_FLOAT_SUM)
		return BWD_LANE_I64;
	return bwd_lane_type(program, program->accumulators[word].value) < BWD_LANE_I64 ? BWD_LANE_I32
																					: BWD_LANE_I64;
}

static BwdTerm
value_term(const BwdWriter *writer, int word)
{
	const BwdProgram *program = &writer->binding->program;

	return bwd_term(writer, program->accumulators[word].value, value_type(program, word));
}

static BwdTerm
slot_term(const BwdWriter *writer)
{
	return bwd_term(writer, writer->binding->program.keys[0], BWD_LANE_I32);
}

static size_t
table_words(const BwdBinding *binding)
{
	return binding->slots * binding->program.naccumulators;
}

/* A GPU's local table, in words; rounded up so that its size seldom needs another kernel. */
static size_t
local_words(const BwdBinding *binding, const BwdDevice *device)
{
	size_t words = (size_t) 1 << bwd_bit_width(bwd_greatest(table_words(binding), 256) - 1);

	if (!device->gpu_shape ||
		words * sizeof(uint64_t) > bwd_least(device->local_memory, MAX_LOCAL_BYTES))
		return 0;
	return words;
}

/* The prefix of the functions in kernels/accumulate.cl that suit "table". */
static const char *
table_kind(const BwdBinding *binding, const BwdDevice *device)
{
	return !device->gpu_shape ? "own" : local_words(binding, device) > 0 ? "local" : "global";
}

static void
open_table(BwdWriter *writer, const BwdDevice *device)
{
	size_t local = local_words(writer->binding, device);

	if (!device->gpu_shape)
		bwd_write(writer,
				  "__global ulong *table = tables + get_global_id(0) * input[INPUT_TABLE_WORDS];");
	else if (local == 0)
		bwd_write(writer, "__global ulong *table = tables;");
	else
	{
		bwd_write(writer, "__local ulong table[%zu];", local);
		bwd_write(writer, "EACH_IN_GROUP(word, input[INPUT_TABLE_WORDS]) table[word] = 0;");
		bwd_write(writer, "barrier(CLK_LOCAL_MEM_FENCE);");
	}
}

static void
close_table(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;
	int words = program->naccumulators;

	if (local_words(writer->binding, device) == 0)
		return;
	bwd_write(writer, "barrier(CLK_LOCAL_MEM_FENCE);");
	bwd_write(writer, "EACH_IN_GROUP(slot, input[INPUT_TABLE_WORDS] / %d)", words);
	bwd_write(writer, "{");
	bwd_write(writer, "const uint at = slot * %d;", words);
	for (int word = 0; word < words; word++)
	{
		BwdFold fold = program->accumulators[word].fold;

		bwd_write(writer, "global_%1$s(tables + at + %2$d, %3$s(table[at + %2$d]));",
				  fold_names[fold], word, fold == BWD_FOLD_FLOAT_SUM ? "as_double" : "");
	}
	bwd_write(writer, "}");
}

static void
write_nothing(BwdWriter *writer, const BwdDevice *device)
{
	(void) writer;
	(void) device;
}

static void
open_slot_loop(BwdWriter *writer)
{
	bwd_write(writer, "#pragma unroll");
	bwd_write(writer, "for (int slot = 0; slot < %d; slot++)", (int) writer->binding->slots);
	bwd_write(writer, "{");
}

static void
registers_start(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;

	open_table(writer, device);
	for (int word = 0; word < program->naccumulators; word++)
	{
		BwdFold fold = program->accumulators[word].fold;

		bwd_write(writer, "%s total%d[%d];",
				  fold == BWD_FOLD_SUM	 ? "u64"
				  : fold == BWD_FOLD_MAX ? bwd_lane_type_name(value_type(program, word))
										 : "f64",
				  word, (int) writer->binding->slots);
	}
	open_slot_loop(writer);
	for (int word = 0; word < program->naccumulators; word++)
		bwd_write(writer, "total%d[slot] = %s;", word,
				  program->accumulators[word].fold != BWD_FOLD_MAX ? "0"
				  : value_type(program, word) == BWD_LANE_I32	   ? "INT_MIN"
																   : "LONG_MIN");
	bwd_write(writer, "}");
}

static void
registers_start_block(BwdWriter *writer, const BwdDevice *device)
{
	Packing packing;

	(void) device;
	pack_sums(&writer->binding->program, &packing);
	for (int partial = 0; partial < packing.npartials; partial++)
		bwd_write(writer, "u32 partial%d[%d] = {(u32) 0};", partial, (int) writer->binding->slots);
}

static void
registers_step(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;
	Packing packing;

	(void) device;
	pack_sums(program, &packing);
	for (const Field *field = packing.fields; field < packing.fields + packing.nfields; field++)
		bwd_write(
			writer, "%sfields%d %s (to_u32(%s >> %d) & %#x) << %d;",
			field->offset == 0 ? "u32 " : "", field->partial,
			field->offset == 0 ? "=" : "|=", value_term(writer, field->word).text, field->shift,
			field->bits == MAX_FIELD_BITS ? (1U << MAX_FIELD_BITS) - 1 : UINT32_MAX, field->offset);

	open_slot_loop(writer);
	bwd_write(writer, "const truth here = passes & (%s == slot);", slot_term(writer).text);
	for (int partial = 0; partial < packing.npartials; partial++)
		bwd_write(writer,
				  "partial%1$d[slot] = here ? partial%1$d[slot] + fields%1$d : partial%1$d[slot];",
				  partial);
	for (int word = 0; word < program->naccumulators; word++)
		if (program->accumulators[word].fold != BWD_FOLD_SUM)
			bwd_write(
				writer,
				program->accumulators[word].fold == BWD_FOLD_MAX
					? "total%1$d[slot] = to_%2$s(here) ? max(total%1$d[slot], %3$s) : total%1$d[slot];"
					: "total%1$d[slot] = to_%2$s(here) ? total%1$d[slot] + ordinal_double(%3$s) : total%1$d[slot];",
				word, bwd_lane_type_name(value_type(program, word)), value_term(writer, word).text);
	bwd_write(writer, "}");
}

static void
registers_end_block(BwdWriter *writer, const BwdDevice *device)
{
	Packing packing;

	(void) device;
	pack_sums(&writer->binding->program, &packing);
	open_slot_loop(writer);
	for (const Field *field = packing.fields; field < packing.fields + packing.nfields; field++)
		bwd_write(writer, "total%d[slot] += to_u64(partial%d[slot] >> %d & %#x) << %d;",
				  field->word, field->partial, field->offset,
				  UINT32_MAX >> (MAX_FIELD_BITS - field->bits), field->shift);
	bwd_write(writer, "}");
}

static void
registers_end(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;

	open_slot_loop(writer);
	for (int word = 0; word < program->naccumulators; word++)
	{
		BwdFold fold = program->accumulators[word].fold;

		bwd_write(
			writer,
			fold == BWD_FOLD_MAX
				? "%1$s_max(table + slot * %2$d + %3$d, max_word(lanes_%4$s(to_i64(total%3$d[slot]))));"
				: "%1$s_%4$s(table + slot * %2$d + %3$d, lanes_%4$s(total%3$d[slot]));",
			table_kind(writer->binding, device), program->naccumulators, word, fold_names[fold]);
	}
	bwd_write(writer, "}");
	close_table(writer, device);
}

/* Folds one row's scalar value into its word of "group". */
static void
write_fold(BwdWriter *writer, const BwdDevice *device, int word, const char *value)
{
	BwdFold fold = writer->binding->program.accumulators[word].fold;

	bwd_write(writer, "%s_%s(group + %d, %s(%s));", table_kind(writer->binding, device),
			  fold_names[fold], word, fold == BWD_FOLD_MAX ? "max_word" : "", value);
}

static BwdTerm
folded_term(const BwdWriter *writer, int word)
{
	BwdTerm term = value_term(writer, word);
	BwdTerm folded;

	if (writer->binding->program.accumulators[word].fold != BWD_FOLD_FLOAT_SUM)
		return term;
	snprintf(folded.text, sizeof(folded.text), "ordinal_double(%.100s)", term.text);
	return folded;
}

static void
atomics_step(BwdWriter *writer, const BwdDevice *device)
{
	int words = writer->binding->program.naccumulators;

	bwd_write(writer, "if (passes)");
	bwd_write(writer, "{");
	bwd_write(writer, "__%s ulong *group = table + (size_t) %s * %d;",
			  table_kind(writer->binding, device), slot_term(writer).text, words);
	for (int word = 0; word < words; word++)
		write_fold(writer, device, word, folded_term(writer, word).text);
	bwd_write(writer, "}");
}

/* A CPU computes a block's values as vectors, and then visits the rows that pass. */
static void
staged_start_block(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;

	(void) device;
	bwd_write(writer, "u32 passing = 0;");
	bwd_write(writer, "int slots[32 * VECTOR];");
	for (int word = 1; word < program->naccumulators; word++)
		bwd_write(writer, "%s values%d[32 * VECTOR];",
				  program->accumulators[word].fold == BWD_FOLD_FLOAT_SUM ? "double"
				  : value_type(program, word) == BWD_LANE_I32			 ? "int"
																		 : "long",
				  word);
}

static void
staged_step(BwdWriter *writer, const BwdDevice *device)
{
	(void) device;
	bwd_write(writer, "passing = set_step(passing, step, passes);");
	bwd_write(writer, "SPILL(%s, slots + step * VECTOR);", slot_term(writer).text);
	for (int word = 1; word < writer->binding->program.naccumulators; word++)
		bwd_write(writer, "SPILL(%s, values%d + step * VECTOR);", folded_term(writer, word).text,
				  word);
}

static void
staged_end_block(BwdWriter *writer, const BwdDevice *device)
{
	int words = writer->binding->program.naccumulators;

	bwd_write(writer, "EACH_ROW(row, passing)");
	bwd_write(writer, "{");
	bwd_write(writer, "__global ulong *group = table + (size_t) slots[row] * %d;", words);
	write_fold(writer, device, 0, "1");
	for (int word = 1; word < words; word++)
	{
		char value[32];

		snprintf(value, sizeof(value), "values%d[row]", word);
		write_fold(writer, device, word, value);
	}
	bwd_write(writer, "}");
}

BwdGrouping
bwd_grouping_choose(const BwdBinding *binding, const BwdDevice *device)
{
	const BwdProgram *program = &binding->program;
	uint64_t registers;
	Packing packing;

	pack_sums(program, &packing);
	registers = packing.npartials;
	for (int word = 0; word < program->naccumulators; word++)
		if (program->accumulators[word].fold != BWD_FOLD_SUM)
			registers += value_type(program, word) == BWD_LANE_I32 ? 1 : 2;
	registers *= binding->slots;

	if (binding->slots == 1 || (binding->slots <= MAX_REGISTER_SLOTS && registers <= MAX_REGISTERS))
		return (BwdGrouping){registers_start,	  registers_start_block, registers_step,
							 registers_end_block, registers_end,		 (int) registers};
	if (device->gpu_shape)
		return (BwdGrouping){open_table,	write_nothing, atomics_step,
							 write_nothing, close_table,   8 * program->naccumulators};
	return (BwdGrouping){open_table,	   staged_start_block, staged_step,
						 staged_end_block, write_nothing,	   program->naccumulators};
}
