/*
 * pool.h
 *	  The host's worker threads, shared in turn among the queries that have work for them.
 */
#ifndef BWD_ENGINE_POOL_H
#define BWD_ENGINE_POOL_H

#include "segment/integer.h"

#define BWD_MAX_WORKERS 256

/*
 * Does one task of a batch, and returns false to abandon the rest.  No two threads have the same
 * worker number in a batch, and 0 is the thread that called bwd_pool_run().  It must not fail.
 */
typedef bool (*BwdTask)(void *context, size_t task, int worker);

/* Counting the caller. */
extern int bwd_pool_workers;

extern void bwd_pool_start(int workers);

/* Returns when every task has ended; false if one of them abandoned the batch. */
extern bool bwd_pool_run(BwdTask run, void *context, size_t tasks);

/* Cuts the numbers below "count" into so many stretches, and at least one, that are tasks. */
extern void bwd_pool_split(void (*run)(void *context, size_t first, size_t end), void *context,
						   size_t count, size_t tasks);

/* Runs a function in a thread of its own.  False, with errno, if there can be none. */
extern bool bwd_thread_start(void *(*run)(void *), void *argument);

#endif
