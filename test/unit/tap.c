/*
 * tap.c
 *	  Counts results, and draws numbers with SplitMix64.
 */
#include "tap.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int tests;
static int failures;
static uint64_t state;

bool
ok(bool passed, const char *format, ...)
{
	va_list arguments;

	printf("%s %d - ", passed ? "ok" : "not ok", ++tests);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
	failures += !passed;
	return passed;
}

int
done_testing(void)
{
	printf("1..%d\n", tests);
	return failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

static long
setting(const char *name, long otherwise)
{
	const char *value = getenv(name);

	return value != NULL ? strtol(value, NULL, 10) : otherwise;
}

void
random_seed(uint64_t seed)
{
	state = seed + ((uint64_t) setting("BWD_TEST_SEED", 0) << 32);
}

int
scaled_count(int count)
{
	return count * (int) setting("BWD_TEST_SCALE", 1);
}

uint64_t
random_bits(void)
{
	uint64_t bits = state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

uint32_t
random_below(uint32_t limit)
{
	return (uint32_t) (random_bits() % limit);
}

BwdUInt
random_code(int width)
{
	BwdUInt high = random_bits();

	return width > 0 ? (high << 64 | random_bits()) >> (128 - width) : 0;
}
