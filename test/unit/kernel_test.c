/*
 * kernel_test.c
 *	  Kernels against a plain loop, on the device that bwd.device = auto would choose.
 */
#include <stdio.h>
#include <string.h>

#include "engine/runtime/memory.h"
#include "random_program.h"
#include "reference.h"
#include "segment/ordinal.h"
#include "tap.h"

static Table table;
static Query query = {.table = &table};
static BwdDevice *device;

/* The Program of sum_and_group(). */
static struct
{
	int key_bits; /* of the last column */
	bool filtered;
	bool other_folds;
	int threshold;
} wanted;

static void
sum_and_group(Query *building)
{
	BwdProgram *program = &building->program;
	int last = table.ncolumns - 1;

	if (wanted.filtered)
		program->filter = bwd_binary(program, BWD_OP_LESS, column_value(building, 0),
									 bwd_argument(program, wanted.threshold));
	bwd_key(program, bwd_low_bits(program, column_value(building, last), wanted.key_bits));
	for (int column = wanted.filtered; column <= last; column++)
		bwd_accumulator(program, BWD_FOLD_SUM, column_value(building, column), BWD_TRUE);
	if (!wanted.other_folds)
		return;
	bwd_accumulator(program, BWD_FOLD_MIN, column_value(building, 1), BWD_TRUE);
	bwd_accumulator(program, BWD_FOLD_OR, bwd_unary(program, BWD_OP_BIT, column_value(building, 1)),
					BWD_TRUE);
	bwd_accumulator(program, BWD_FOLD_FLOAT_SUM,
					bwd_unary(program, BWD_OP_FLOAT_FROM_INT, column_value(building, last)),
					BWD_TRUE);
}

static bool
ran_on_device(void)
{
	return strcmp(query.outcome.device, device->row.name) == 0;
}

static bool
agrees(void)
{
	return backend_run(&query) && reference_agrees(&query);
}

/* Takes the widths up to a negative one.  The segments share a slab, and so one kernel. */
static void
make_table(const int *widths)
{
	static const uint32_t rows[] = {1025, 33, 1023, 1024, 2};

	table_free(&table);
	for (; widths[table.ncolumns] >= 0; table.ncolumns++)
		table.columns[table.ncolumns] = (Column){.width = widths[table.ncolumns], .step = 1};
	for (int i = 0; i < 5; i++)
	{
		table_add_segment(&table, rows[i], i % 2 == 0, false);
		table.segments[i].ref.first_page = i;
	}
	query.build = sum_and_group;
	query.bits = 64;
}

static void
test_widths(void)
{
	for (int first = 1; first <= 8; first++)
	{
		int widths[9] = {[8] = -1};

		for (int i = 0; i < 8; i++)
			widths[i] = first + 8 * i;
		make_table(widths);
		ok(agrees() && ran_on_device(), "sums of %d, %d, ... %d bits", first, first + 8,
		   first + 56);
	}
}

static void
test_groupings(void)
{
	static const int key_bits[] = {0, 2, 7, 12};
	uint64_t compilations;

	make_table((const int[]){20, 40, 12, -1});
	wanted.filtered = wanted.other_folds = true;
	wanted.threshold = 700000;
	for (int i = 0; i < 4; i++)
	{
		wanted.key_bits = key_bits[i];
		ok(agrees() && ran_on_device() && !query.outcome.sorted, "every fold in %d slots",
		   1 << key_bits[i]);
	}

	compilations = bwd_status->counters.compilations;
	wanted.threshold = 5;
	agrees();
	wanted.threshold = 1 << 30;
	ok(agrees() && ran_on_device() && bwd_status->counters.compilations == compilations,
	   "a new constant compiles nothing");

	device->has_doubles = false;
	ok(agrees() && !ran_on_device(), "a device without doubles leaves float sums to the host");
	device->has_doubles = true;
	device->has_wide_atomics = false;
	ok(agrees() && ran_on_device() == !device->gpu_shape, "so does a GPU without 64-bit atomics");
	wanted.other_folds = false;
	ok(agrees() && ran_on_device(), "but it still counts and sums");
	device->has_wide_atomics = true;
}

/* With room, a GPU indexes its partial sums.  Without, it offers each row to every slot. */
static void
test_local_memory(void)
{
	uint64_t local_memory = device->local_memory;
	uint64_t compilations = bwd_status->counters.compilations;

	make_table((const int[]){20, 24, 3, -1});
	wanted.filtered = true;
	wanted.threshold = 700000;
	wanted.key_bits = 2;
	for (int kilobytes = 32; kilobytes >= 8; kilobytes /= 4)
		for (int others = 0; others < 2; others++)
		{
			wanted.other_folds = others;
			device->local_memory = kilobytes << 10;
			ok(agrees() && ran_on_device(), "4 slots %s other folds in %d kB of local memory",
			   others ? "with" : "without", kilobytes);
		}
	ok(bwd_status->counters.compilations - compilations == (device->gpu_shape ? 4 : 2),
	   "which changes only a GPU's kernel");
	device->local_memory = local_memory;
}

/* The first column filters, the second counts the rows, and the third has 16 values. */
static void
look_up_columns(Query *building)
{
	static int64_t entries[128];
	BwdProgram *program = &building->program;
	BwdRef bucket = bwd_shift(program, column_value(building, 1), 5);
	BwdRef small = column_value(building, 2);

	for (int i = 0; i < 128; i++)
		entries[i] = i * 7 % 13;
	program->filter = bwd_binary(program, BWD_OP_LESS, column_value(building, 0),
								 bwd_argument(program, wanted.threshold));
	bwd_key(program, bwd_lookup(program, bwd_table(program, entries, 128), bucket));
	bwd_accumulator(program, BWD_FOLD_SUM,
					bwd_lookup(program, bwd_table(program, entries + 1, 16), small), BWD_TRUE);
	bwd_accumulator(program, BWD_FOLD_MAX, column_value(building, 0), BWD_TRUE);
}

/* The fewer rows pass, the fewer slots a block has, and the fewer rounds its walk takes. */
static void
test_selectivities(void)
{
	bool all_agree = true;

	table_free(&table);
	table.ncolumns = 3;
	table.columns[0] = (Column){.width = 10, .step = 1};
	table.columns[1] = (Column){.width = 12, .step = 1, .serial = true};
	table.columns[2] = (Column){.width = 4, .step = 1};
	for (int i = 0; i < 2; i++)
	{
		table_add_segment(&table, 1500, i == 0, false);
		table.segments[i].ref.first_page = i;
	}
	query.build = look_up_columns;
	for (wanted.threshold = 1; wanted.threshold <= 1024; wanted.threshold *= 4)
		all_agree &= agrees() && ran_on_device();
	ok(all_agree, "look-ups by bucket and in a small table, for any share of the rows");
}

static void
test_refinement(void)
{
	make_table((const int[]){20, 5, 2, -1});
	wanted.threshold = 300000;
	query.bits = 6;
	ok(agrees() && ran_on_device() && query.outcome.refined_rows > 0 &&
		   query.outcome.refined_rows < 100,
	   "a cut filter refines only its boundary bucket");
	query.bits = 4;
	ok(agrees() && ran_on_device() && query.outcome.refined_rows > 500 &&
		   query.outcome.refined_rows < 1000,
	   "a cut sum refines only the rows that may pass");
}

static void
narrow_to_float(Query *building)
{
	BwdProgram *program = &building->program;
	BwdRef tiny = bwd_binary(program, BWD_OP_FLOAT_MULTIPLY,
							 bwd_unary(program, BWD_OP_FLOAT_FROM_INT, column_value(building, 0)),
							 bwd_argument(program, bwd_double_ordinal(0x1p-149)));

	bwd_accumulator(program, BWD_FOLD_SUM, bwd_unary(program, BWD_OP_FLOAT_NARROW, tiny), BWD_TRUE);
}

static void
test_denormals(void)
{
	bool has_them = device->has_float_denormals;

	make_table((const int[]){10, -1});
	query.build = narrow_to_float;
	ok(agrees() && ran_on_device() == has_them, "the smallest floats are not flushed to zero");
	device->has_float_denormals = false;
	ok(agrees() && !ran_on_device(), "a device that may flush them leaves them to the host");
	device->has_float_denormals = has_them;
}

/* Shifts give operands of every size, and a product the multiples at which a guess falls short. */
static void
divide_columns(Query *building)
{
	static const int shifts[][2] = {{0, 0}, {0, 60}, {0, 124}, {30, 90}, {70, 0}, {76, 100}};
	BwdProgram *program = &building->program;
	BwdRef quotients[7];
	BwdRef middle = bwd_argument(program, (BwdInt) 1 << 126);
	BwdRef a = bwd_binary(program, BWD_OP_SUBTRACT, column_value(building, 0), middle);
	BwdRef b = bwd_binary(program, BWD_OP_SUBTRACT, column_value(building, 1), middle);
	BwdRef factor = bwd_shift(program, b, 110);
	BwdRef multiple = bwd_binary(program, BWD_OP_MULTIPLY, bwd_shift(program, a, 20), factor);

	for (int i = 0; i < 6; i++)
		quotients[i] = bwd_binary(program, BWD_OP_DIVIDE, bwd_shift(program, a, shifts[i][0]),
								  bwd_shift(program, b, shifts[i][1]));
	quotients[6] = bwd_binary(program, BWD_OP_DIVIDE, multiple, factor);
	for (int i = 0; i < 7; i++)
	{
		bwd_accumulator(program, BWD_FOLD_SUM, bwd_low_bits(program, quotients[i], 64), BWD_TRUE);
		bwd_accumulator(program, BWD_FOLD_SUM, bwd_shift(program, quotients[i], 64), BWD_TRUE);
	}
}

static void
test_division(void)
{
	make_table((const int[]){127, 127, -1});
	query.build = divide_columns;
	ok(agrees() && ran_on_device(), "quotients of up to 128 bits are exact");
}

/* Twelve bits of the filter fill the budget but for the sixteenth that all five slabs' jobs share.
 */
static void
test_full_budget(void)
{
	table_free(&table);
	table.ncolumns = 2;
	table.columns[0] = table.columns[1] = (Column){.width = 20, .step = 1};
	for (int i = 0; i < 5; i++)
	{
		table_add_segment(&table, 16 * BWD_BLOCK_ROWS, false, false);
		table.segments[i].ref.first_page = i << 20;
	}
	wanted.key_bits = 0;
	wanted.threshold = 10000;
	query.bits = 64;
	bwd_status->settings.device_memory = 128 << 10;
	ok(agrees() && ran_on_device() && query.outcome.refined_rows < 2000,
	   "a full budget leaves every slab's kernel its scratch");
	bwd_status->settings.device_memory = 0;
}

static void
test_random_programs(const char *what, Family family, int cases)
{
	int on_device = 0;
	int wrong = 0;

	query.build = family.build;
	for (int number = 0; number < cases; number++)
	{
		table_free(&table);
		random_seed(number);
		family.make_table(&table, 1500);
		for (int i = 0; i < table.nsegments; i++)
			table.segments[i].ref.first_page = i;
		query.seed = 1000000 + number;
		query.bits = number % 2 == 0 ? 64 : number % 11;
		if (!backend_run(&query) && query.failure.kind == BWD_FAILURE_LIMIT)
			continue;
		on_device += ran_on_device();
		if (query.failure.kind != BWD_FAILURE_LIMIT || !reference_agrees(&query))
			wrong +=
				printf("# Program %d, %d bits %s\n", number, query.bits, query.failure.reason) > 0;
	}
	ok(wrong == 0 && on_device > cases / 2, "%s (%d of %d on the device)", what, on_device, cases);
}

int
main(int argc, char **argv)
{
	if ((device = backend_start_device(argc, argv)) == NULL)
		return done_testing();

	random_seed(1);
	test_widths();
	test_groupings();
	test_local_memory();
	test_selectivities();
	test_refinement();
	test_full_budget();
	test_denormals();
	test_division();
	test_random_programs("random Programs", ordinary_family, scaled_count(24));
	test_random_programs("values next to overflow", extreme_family, scaled_count(8));
	ok(device->in_use && device->row.last_error[0] == '\0', "the device reported no error");

	backend_test_leaks();
	backend_release(&query);
	table_free(&table);
	return done_testing();
}
