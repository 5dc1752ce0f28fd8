/*
 * sorting_kernel_test.c
 *	  Groups that a device makes records of and sorts, against a plain loop.
 */
#include <string.h>

#include "engine/runtime/memory.h"
#include "engine/runtime/pool.h"
#include "random_program.h"
#include "reference.h"
#include "tap.h"

#define MANY_WORKERS 64

static Table table;
static Query query = {.table = &table, .bits = 64};
static BwdDevice *device;

/* The Program of group_rows(). */
static int threshold;
static int common_below; /* rows whose filter's column is less have one key */
static bool wide;

/* The columns are filtered, grouped by, and folded. */
static void
group_rows(Query *building)
{
	BwdProgram *program = &building->program;
	BwdRef tested = column_value(building, 0);
	BwdRef key = column_value(building, 1);
	BwdRef value = column_value(building, 2);
	BwdRef common = bwd_binary(program, BWD_OP_LESS, tested, bwd_argument(program, common_below));

	program->filter = bwd_binary(program, BWD_OP_LESS, tested, bwd_argument(program, threshold));
	bwd_key(program, bwd_select(program, common, BWD_TRUE, key));
	bwd_accumulator(program, BWD_FOLD_SUM, value, BWD_TRUE);
	if (!wide)
		return;

	value =
		bwd_binary(program, BWD_OP_MULTIPLY, value, bwd_constant(program, (BwdInt) -3 * INT64_MAX));
	bwd_key(program, bwd_binary(program, BWD_OP_MULTIPLY, bwd_low_bits(program, tested, 1),
								bwd_constant(program, (BwdInt) 1 << 50)));
	bwd_accumulator(program, BWD_FOLD_SUM, value, common);
	bwd_accumulator(program, BWD_FOLD_MIN, value, BWD_TRUE);
	bwd_accumulator(program, BWD_FOLD_MAX, tested, common);
	bwd_accumulator(program, BWD_FOLD_OR, tested, BWD_TRUE);
	bwd_accumulator(program, BWD_FOLD_FLOAT_SUM, bwd_unary(program, BWD_OP_FLOAT_FROM_INT, tested),
					BWD_TRUE);
}

static bool
keys_ascend(void)
{
	const Groups *groups = &query.groups;

	for (size_t i = 1; i < groups->count; i++)
	{
		const BwdInt *group = groups->values + i * groups->width;
		int key = wide && group[0] == group[-groups->width];

		if (group[key] <= group[key - groups->width])
			return false;
	}
	return true;
}

static bool
sorts_on_device(void)
{
	return backend_run(&query) && keys_ascend() && reference_agrees(&query) &&
		   query.outcome.sorted && strcmp(query.outcome.device, device->row.name) == 0;
}

/* The segments share a slab, and so one kernel. */
static void
make_table(Column key, uint32_t rows)
{
	table_free(&table);
	table.ncolumns = 3;
	table.columns[0] = table.columns[2] = (Column){.width = 10, .step = 1};
	table.columns[1] = key;
	for (int i = 0; i < 3; i++)
	{
		table_add_segment(&table, i == 1 ? 33 : rows, i == 0, false);
		table.segments[i].ref.first_page = i;
	}
}

static void
test_orders(uint32_t rows)
{
	Column key = {.width = 20, .step = 1};

	make_table(key, rows);
	threshold = 1024;
	ok(sorts_on_device(), "scattered keys");
	common_below = 1000;
	ok(sorts_on_device(), "one key that nearly all rows have");
	common_below = 0;
	threshold = 3;
	ok(sorts_on_device(), "a filter that passes few");

	threshold = 900;
	key.run_rows = 4;
	make_table(key, rows);
	ok(sorts_on_device(), "keys that repeat from row to row");
	wide = true;
	common_below = 200;
	ok(sorts_on_device(), "keys of two words, with every fold");
	wide = false;
	common_below = 0;
}

static void
test_budgets(void)
{
	make_table((Column){.width = 20, .step = 1}, 50000);
	threshold = 1024;
	bwd_status->settings.host_memory = 2 << 20;
	ok(sorts_on_device() && query.outcome.passes > 1, "groups past the host's budget take passes");
	bwd_pool_start(MANY_WORKERS);
	bwd_status->settings.host_memory = 1 << 20;
	ok(sorts_on_device(), "and need no more of it where there are many cores");
	bwd_status->settings.host_memory = 0;
	ok(sorts_on_device() && query.outcome.passes == 1, "within it they take one");
	bwd_status->settings.device_memory = 4 << 20;
	ok(sorts_on_device() && query.outcome.passes == 1, "a small device takes short slices");
	bwd_status->settings.device_memory = 0;
}

int
main(int argc, char **argv)
{
	bool simulated;

	if ((device = backend_start_device(argc, argv)) == NULL)
		return done_testing();
	simulated = strstr(device->identity, "Oclgrind") != NULL;
	query.build = group_rows;

	random_seed(1);
	test_orders(simulated ? 700 : 20000);
	if (!simulated)
		test_budgets();
	ok(device->in_use && device->row.last_error[0] == '\0', "the device reported no error");

	backend_test_leaks();
	backend_release(&query);
	table_free(&table);
	return done_testing();
}
