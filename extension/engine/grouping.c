/*
 * grouping.c
 *	  Few groups are kept in registers; more are scattered to the table row by row.
 *
 * In registers, every row is offered to every slot under a mask, which has no dependent loads and
 * no atomics.  Where keys are sorted, rows that are scattered would all wait for one word, so they
 * too are first gathered in registers: a streak of rows that have the same slot.
 */
#include "engine/grouping.h"

#include "engine/fields.h"
#include "program/operation.h"

#define MAX_REGISTER_SLOTS 16
#define MAX_REGISTERS 96

/* What a CPU can keep in its vector registers through a loop. */
#define CPU_REGISTERS(vector) ((vector) == 16 ? 24 : 10)

/* A CPU scatters about so many rows in the time that it offers a block's to one slot. */
#define STREAK_ROWS(vector) (4 * (vector))

/* Leaves a GPU's compute unit room for several work-groups. */
#define MAX_LOCAL_BYTES 32768

static const char *const fold_names[BWD_FOLDS] = {[BWD_FOLD_SUM] = "sum",
												  [BWD_FOLD_MAX] = "max",
												  [BWD_FOLD_FLOAT_SUM] = "float_sum",
												  [BWD_FOLD_OR] = "or"};

/* The type in which an accumulator's value is folded. */
static BwdLaneType
value_type(const BwdProgram *program, int word)
{
	BwdFold fold = program->accumulators[word].fold;

	if (fold == BWD_FOLD_FLOAT_SUM || fold == BWD_FOLD_OR)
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

/* A GPU's room for local tables, in words; 0 if this one does not fit. */
static size_t
local_words(const BwdBinding *binding, const BwdDevice *device)
{
	size_t words = (size_t) bwd_least(device->local_memory, MAX_LOCAL_BYTES) / sizeof(uint64_t);

	return device->gpu_shape && table_words(binding) < words ? words : 0;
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
		bwd_write(writer, "LOCAL_TABLE(table, %zu);", local);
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

		bwd_write(writer, "MERGE_COPIES(%s, %s, at + %d);", fold_names[fold],
				  fold == BWD_FOLD_FLOAT_SUM ? "as_double" : "as_ulong", word);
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
open_slot_loop(BwdWriter *writer, int first, int end)
{
	bwd_write(writer, "#pragma unroll");
	bwd_write(writer, "for (int slot = %d; slot < %d; slot++)", first, end);
	bwd_write(writer, "{");
}

static const char *
total_type(const BwdProgram *program, int word)
{
	BwdFold fold = program->accumulators[word].fold;

	return fold == BWD_FOLD_SUM			? "u64"
		   : fold == BWD_FOLD_FLOAT_SUM ? "f64"
										: bwd_lane_type_name(value_type(program, word));
}

static const char *
empty_total(const BwdProgram *program, int word)
{
	return program->accumulators[word].fold != BWD_FOLD_MAX ? "0"
		   : value_type(program, word) == BWD_LANE_I32		? "INT_MIN"
															: "LONG_MIN";
}

/* Folds the lanes of the totals, each a name, its word and a subscript, into the group at "slot".
 */
static void
write_totals(BwdWriter *writer, const BwdDevice *device, const char *name, const char *subscript)
{
	const BwdProgram *program = &writer->binding->program;

	for (int word = 0; word < program->naccumulators; word++)
	{
		BwdFold fold = program->accumulators[word].fold;

		bwd_write(
			writer,
			fold == BWD_FOLD_MAX
				? "%1$s_max(table + (size_t) slot * %2$d + %3$d, max_word(lanes_%4$s(to_i64(%5$s%3$d%6$s))));"
				: "%1$s_%4$s(table + (size_t) slot * %2$d + %3$d, lanes_%4$s(%5$s%3$d%6$s));",
			table_kind(writer->binding, device), program->naccumulators, word, fold_names[fold],
			name, subscript);
	}
}

static void
registers_start(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;

	open_table(writer, device);
	for (int word = 0; word < program->naccumulators; word++)
		bwd_write(writer, "%s total%d[%d];", total_type(program, word), word,
				  (int) writer->binding->slots);
	open_slot_loop(writer, 0, (int) writer->binding->slots);
	for (int word = 0; word < program->naccumulators; word++)
		bwd_write(writer, "total%d[slot] = %s;", word, empty_total(program, word));
	bwd_write(writer, "}");
}

static int
slot_registers(const BwdProgram *program, const BwdFields *fields)
{
	int registers = fields->partials;

	for (int word = 0; word < program->naccumulators; word++)
		if (program->accumulators[word].fold != BWD_FOLD_SUM)
			registers += value_type(program, word) == BWD_LANE_I32 ? 1 : 2;
	return registers;
}

/*
 * A CPU has too few registers for both the nodes and several slots.  It stores a block's values,
 * and then offers them to as many slots at a time as it can hold.
 */
static bool
is_deferred(const BwdBinding *binding, const BwdDevice *device)
{
	return !device->gpu_shape && binding->slots > 1;
}

static void
registers_start_block(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;
	int steps = is_deferred(writer->binding, device) ? 32 : 1;
	BwdFields fields;

	bwd_fields_pack(program, &fields);
	bwd_write(writer, "i32 slots[%d];", steps);
	for (int partial = 0; partial < fields.partials; partial++)
		bwd_write(writer, "u32 fields%1$d[%2$d], partial%1$d[%3$d] = {(u32) 0};", partial, steps,
				  (int) writer->binding->slots);
	for (int word = 0; word < program->naccumulators; word++)
		if (program->accumulators[word].fold != BWD_FOLD_SUM)
			bwd_write(writer, "%s values%d[%d];", bwd_lane_type_name(value_type(program, word)),
					  word, steps);
}

static void
write_offer(BwdWriter *writer, const BwdFields *fields, const char *index, int first, int end)
{
	const BwdProgram *program = &writer->binding->program;

	open_slot_loop(writer, first, end);
	bwd_write(writer, "const truth here = slots[%s] == slot;", index);
	for (int partial = 0; partial < fields->partials; partial++)
		bwd_write(writer, "ADD_IF(here, partial%1$d[slot], fields%1$d[%2$s]);", partial, index);
	for (int word = 0; word < program->naccumulators; word++)
		if (program->accumulators[word].fold == BWD_FOLD_MAX)
			bwd_write(writer, "MAX_IF(to_%1$s(here), total%2$d[slot], values%2$d[%3$s]);",
					  bwd_lane_type_name(value_type(program, word)), word, index);
		else if (program->accumulators[word].fold == BWD_FOLD_OR)
			bwd_write(writer, "OR_IF(to_i64(here), total%1$d[slot], values%1$d[%2$s]);", word,
					  index);
		else if (program->accumulators[word].fold == BWD_FOLD_FLOAT_SUM)
			bwd_write(writer,
					  "ADD_IF(to_i64(here), total%1$d[slot], ordinal_double(values%1$d[%2$s]));",
					  word, index);
	bwd_write(writer, "}");
}

static void
registers_step(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;
	bool deferred = is_deferred(writer->binding, device);
	const char *index = deferred ? "step" : "0";
	BwdFields fields;

	bwd_fields_pack(program, &fields);
	bwd_write(writer, "slots[%s] = passes ? %s : (i32) -1;", index, slot_term(writer).text);
	bwd_fields_write(writer, &fields, index);
	for (int word = 0; word < program->naccumulators; word++)
		if (program->accumulators[word].fold != BWD_FOLD_SUM)
			bwd_write(writer, "values%d[%s] = %s;", word, index, value_term(writer, word).text);
	if (!deferred)
		write_offer(writer, &fields, index, 0, (int) writer->binding->slots);
}

static void
registers_end_block(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;
	int slots = (int) writer->binding->slots;
	BwdFields fields;
	int rounds;

	bwd_fields_pack(program, &fields);
	rounds = (int) bwd_least(
		(slots * slot_registers(program, &fields) - 1) / CPU_REGISTERS(device->vector) + 1, slots);
	for (int round = 0; round < rounds; round++)
	{
		int first = slots * round / rounds;
		int end = slots * (round + 1) / rounds;

		if (is_deferred(writer->binding, device))
		{
			bwd_write(writer, "#pragma unroll 2");
			bwd_write(writer, "for (int taken = 0; taken < step; taken++)");
			write_offer(writer, &fields, "taken", first, end);
		}
		open_slot_loop(writer, first, end);
		bwd_fields_write_totals(writer, &fields);
		bwd_write(writer, "}");
	}
}

static void
registers_end(BwdWriter *writer, const BwdDevice *device)
{
	open_slot_loop(writer, 0, (int) writer->binding->slots);
	write_totals(writer, device, "total", "[slot]");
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
start_streak(BwdWriter *writer, bool declare)
{
	const BwdProgram *program = &writer->binding->program;

	for (int word = 0; word < program->naccumulators; word++)
		bwd_write(writer, "%s%sstreak%d = %s;", declare ? total_type(program, word) : "",
				  declare ? " " : "", word, empty_total(program, word));
}

/* Adds a value to the streak in the lanes where "here" holds. */
static void
extend_streak(BwdWriter *writer, int word, const char *value)
{
	const BwdProgram *program = &writer->binding->program;
	BwdFold fold = program->accumulators[word].fold;

	if (fold == BWD_FOLD_MAX)
		bwd_write(writer, "MAX_IF(to_%s(here), streak%d, %s);", total_type(program, word), word,
				  value);
	else
		bwd_write(writer, "%s_IF(to_i64(here), streak%d, %s(%s));",
				  fold == BWD_FOLD_OR ? "OR" : "ADD", word, fold == BWD_FOLD_SUM ? "to_u64" : "",
				  value);
}

/* A GPU's lane keeps its streak until the slot changes or the block ends. */
static void
atomics_start_block(BwdWriter *writer, const BwdDevice *device)
{
	(void) device;
	bwd_write(writer, "int slot = -1;");
	start_streak(writer, true);
}

static void
atomics_end_block(BwdWriter *writer, const BwdDevice *device)
{
	bwd_write(writer, "if (slot >= 0)");
	bwd_write(writer, "{");
	write_totals(writer, device, "streak", "");
	bwd_write(writer, "}");
}

static void
atomics_step(BwdWriter *writer, const BwdDevice *device)
{
	bwd_write(writer, "const truth here = passes;");
	bwd_write(writer, "if (here && %s != slot)", slot_term(writer).text);
	bwd_write(writer, "{");
	atomics_end_block(writer, device);
	bwd_write(writer, "slot = %s;", slot_term(writer).text);
	start_streak(writer, false);
	bwd_write(writer, "}");
	for (int word = 0; word < writer->binding->program.naccumulators; word++)
		extend_streak(writer, word, folded_term(writer, word).text);
}

/* A CPU computes a block's values as vectors, and then visits the rows that pass. */
static void
staged_start_block(BwdWriter *writer, const BwdDevice *device)
{
	const BwdProgram *program = &writer->binding->program;

	(void) device;
	bwd_write(writer, "u32 passing = 0;");
	bwd_write(writer, "i32 least = INT_MAX, greatest = 0;");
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
	bwd_write(writer, "least = min(least, %1$s), greatest = max(greatest, %1$s);",
			  slot_term(writer).text);
	for (int word = 1; word < writer->binding->program.naccumulators; word++)
		bwd_write(writer, "SPILL(%s, values%d + step * VECTOR);", folded_term(writer, word).text,
				  word);
}

static void
write_streaks(BwdWriter *writer, const BwdDevice *device)
{
	bwd_write(writer, "for (int slot = first_slot; slot <= last_slot; slot++)");
	bwd_write(writer, "{");
	start_streak(writer, true);
	bwd_write(writer, "#pragma unroll 1");
	bwd_write(writer, "for (int taken = 0; taken < step; taken++)");
	bwd_write(writer, "{");
	bwd_write(
		writer,
		"const truth here = step_is_set(passing, taken) & (GATHER(slots + taken * VECTOR) == slot);");
	extend_streak(writer, 0, "(i32) 1");
	for (int word = 1; word < writer->binding->program.naccumulators; word++)
	{
		char value[48];

		snprintf(value, sizeof(value), "GATHER(values%d + taken * VECTOR)", word);
		extend_streak(writer, word, value);
	}
	bwd_write(writer, "}");
	write_totals(writer, device, "streak", "");
	bwd_write(writer, "}");
}

static void
staged_end_block(BwdWriter *writer, const BwdDevice *device)
{
	int words = writer->binding->program.naccumulators;

	bwd_write(
		writer,
		"const int first_slot = -lanes_max(to_i64(-least)), last_slot = lanes_max(to_i64(greatest));");
	bwd_write(writer, "if (last_slot - first_slot < count_rows(passing) / %d)",
			  STREAK_ROWS(device->vector));
	bwd_write(writer, "{");
	write_streaks(writer, device);
	bwd_write(writer, "continue;");
	bwd_write(writer, "}");
	bwd_write(writer, "const bool far = are_far_apart(last_slot - first_slot, %d, passing);",
			  words);
	bwd_write(writer, "EACH_ROW(row, passing)");
	bwd_write(writer, "{");
	bwd_write(writer, "if (far)");
	bwd_write(writer,
			  "\tprefetch_group(table + (size_t) slots[(row + 1) %% (32 * VECTOR)] * %1$d, %1$d);",
			  words);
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
	BwdFields fields;

	if (binding->slots == 0)
		return bwd_grouping_by_records(binding);
	bwd_fields_pack(program, &fields);
	registers = binding->slots * slot_registers(program, &fields);
	if (binding->slots == 1 || (binding->slots <= MAX_REGISTER_SLOTS && registers <= MAX_REGISTERS))
		return (BwdGrouping){
			registers_start, registers_start_block,
			registers_step,	 registers_end_block,
			registers_end,	 is_deferred(binding, device) ? fields.count : (int) registers};
	if (device->gpu_shape)
		return (BwdGrouping){open_table,		atomics_start_block, atomics_step,
							 atomics_end_block, close_table,		 8 * program->naccumulators};
	return (BwdGrouping){open_table,	   staged_start_block, staged_step,
						 staged_end_block, write_nothing,	   program->naccumulators};
}
