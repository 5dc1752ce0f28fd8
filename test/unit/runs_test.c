/*
 * runs_test.c
 *	  Tables of long runs and clustered columns against a plain loop, and the work they save.
 *
 * With no device bits every row that the host looks at counts as refined, which shows that work.
 */
#include "engine/cache/cache.h"
#include "random_program.h"
#include "reference.h"
#include "tap.h"

#define ROWS 200000

enum
{
	RUNS,
	OTHER_RUNS,
	DRIFTING,
	NOISE,
	COLUMNS
};

static Table table;
static Query query = {.table = &table};
static int filtered;
static int summed;

/* The filter passes a sixteenth of the range of 20 bits. */
static void
sum_some(Query *building)
{
	BwdProgram *program = &building->program;
	BwdRef value = bwd_input(program, bwd_stream_number(filtered, BWD_PART_VALUE),
							 building->summary->streams[bwd_stream_number(filtered, 0)].range);

	bwd_restrict(program, bwd_binary(program, BWD_OP_LESS, bwd_argument(program, 8 << 16), value));
	bwd_restrict(program, bwd_binary(program, BWD_OP_LESS, value, bwd_argument(program, 9 << 16)));
	if (table.columns[filtered].nulls)
		bwd_restrict(program,
					 bwd_unary(program, BWD_OP_NOT,
							   bwd_input(program, bwd_stream_number(filtered, BWD_PART_NULL),
										 (BwdRange){0, 1})));
	bwd_accumulator(program, BWD_FOLD_SUM, column_value(building, summed), BWD_TRUE);
}

static uint64_t
rows_read(int filter_column, int sum_column)
{
	filtered = filter_column;
	summed = sum_column;
	query.build = sum_some;
	query.bits = 0;
	return backend_run(&query) && reference_agrees(&query) ? query.outcome.refined_rows
														   : UINT64_MAX;
}

static void
test_savings(void)
{
	size_t packed = bwd_packed_bytes(2 * bwd_blocks(ROWS), 20);

	while (bwd_cache_evict(BWD_HOST))
		continue;
	random_seed(1);
	table.ncolumns = COLUMNS;
	table.columns[RUNS] = table.columns[OTHER_RUNS] =
		(Column){.width = 20, .step = 1, .run_rows = 1000};
	table.columns[DRIFTING] = (Column){.width = 20, .step = 1, .drifts = true, .nulls = true};
	table.columns[NOISE] = (Column){.width = 20, .step = 1};
	table_add_segment(&table, ROWS, false, false);
	table_add_segment(&table, ROWS, true, false);

	ok(rows_read(RUNS, OTHER_RUNS) < ROWS / 100, "a query on runs alone takes a run at a time");
	ok(query.fetched_bytes < packed / 50 && bwd_budget_used(BWD_HOST) < packed / 20,
	   "and reads and keeps only the runs");
	ok(rows_read(RUNS, NOISE) < ROWS / 4, "a filter on runs leaves only the rows that pass");
	ok(bwd_budget_used(BWD_HOST) < packed + packed / 20, "and its column is never expanded");
	ok(rows_read(DRIFTING, NOISE) < ROWS / 2,
	   "a filter on a clustered column with NULLs skips blocks");
	ok(rows_read(NOISE, RUNS) > ROWS, "other filters read the rows of runs");
	table_free(&table);
}

/* Changes the first run's length, in a stream that is held as runs and in one that is not.
 */
static void
test_damage(void)
{
	int refused = 0;
	int cases = 0;

	table.ncolumns = COLUMNS;
	table.columns[NOISE] = (Column){.width = 20, .step = 1};
	table.columns[RUNS] = (Column){.width = 20, .step = 1, .run_rows = 1000};
	table.columns[OTHER_RUNS] = (Column){.width = 20, .step = 1, .run_rows = 8};
	table_add_segment(&table, 5000, false, false);
	filtered = NOISE;
	query.bits = 64;
	for (summed = RUNS; summed <= OTHER_RUNS; summed++)
	{
		BwdSegmentHeader *header = table.segments[0].packed;
		const BwdStream *stream = &header->streams[bwd_stream_number(summed, BWD_PART_VALUE)];
		uint32_t *word = (uint32_t *) ((char *) header + stream->codes.offset);

		for (int bit = 1; bit < stream->length_width; bit++, cases++)
		{
			table.segments[0].ref.id.half[1]++;
			*word ^= UINT32_C(1) << bit;
			refused += !backend_run(&query) && query.failure.kind == BWD_FAILURE_DAMAGED;
			*word ^= UINT32_C(1) << bit;
		}
	}
	ok(cases > 10 && refused == cases, "runs that do not add up to their rows are damage");
	table_free(&table);
}

int
main(void)
{
	backend_start(BWD_DEVICE_NONE, 0);
	random_programs_test("runs and zones agree with a plain loop",
						 (Family){table_make_clustered, ordinary_family.build}, scaled_count(60),
						 20000, SOME_BOUNDS);
	random_programs_test("weighted sums next to overflow are exact",
						 (Family){table_make_extreme_runs, extreme_family.build}, scaled_count(60),
						 5000, SOME_BOUNDS);
	test_savings();
	test_damage();

	backend_test_leaks();
	backend_release(&query);
	return done_testing();
}
