/*
 * tap.h
 *	  Results in the Test Anything Protocol, and seeded random numbers.
 */
#ifndef BWD_TEST_TAP_H
#define BWD_TEST_TAP_H

#include "segment/integer.h"

extern bool ok(bool passed, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the plan, and returns the exit status. */
extern int done_testing(void);

/* BWD_TEST_SEED in the environment gives other cases, and BWD_TEST_SCALE that many times more. */
extern void random_seed(uint64_t seed);
extern int scaled_count(int count);

extern uint64_t random_bits(void);
extern uint32_t random_below(uint32_t limit);

/* Uniform over "width" bits, 0 to 128. */
extern BwdUInt random_code(int width);

#endif
