/*
 * memory.h
 *	  The budgets of the host and of each device, and arenas that are charged to them.
 *
 * Whatever grows with the data is charged, and the host's budget pays for all of that which lies in
 * the machine's memory.  So a CPU device's or an integrated GPU's bytes are charged to two budgets.
 *
 * A charge that does not fit evicts from the cache, so
 * nothing here may be called with the cache's lock held, except to release.
 */
#ifndef BWD_ENGINE_MEMORY_H
#define BWD_ENGINE_MEMORY_H

#include <pthread.h>

#include "program/status.h"
#include "segment/integer.h"

/* A budget is named by its device's id, or by this. */
#define BWD_HOST (-1)

/* Settings and counters; mapped by main(). */
extern BwdStatus *bwd_status;

/* Frees something that is charged to the budget.  False if nothing can go. */
typedef bool (*BwdEvictor)(int budget);

extern void bwd_memory_init(BwdEvictor evictor);

/*
 * What a budget is when the setting is 0, and what it can never exceed.  Unless "host_share" is 0,
 * it never exceeds the host's budget divided by that either.
 */
extern void bwd_budget_declare(int budget, uint64_t automatic, uint64_t capacity, int host_share);

/* Sets the host's default budget anew, since a running container's memory limit can change. */
extern void bwd_budget_follow_machine(void);

/* The driver refused memory that the budget allowed: for a while, allow less. */
extern void bwd_budget_overdrawn(int budget);

extern uint64_t bwd_budget_limit(int budget);
extern uint64_t bwd_budget_used(int budget);
extern bool bwd_budget_charge(int budget, size_t bytes);
extern void bwd_budget_release(int budget, size_t bytes);

/*
 * Admits a job that will pin up to so many bytes of the host's.  Pins can't be evicted, so jobs
 * that are under way together may pin only part of the budget, and the rest is left for their
 * scratch.
 */
extern bool bwd_budget_admit(size_t bytes);
extern void bwd_budget_dismiss(size_t bytes);

/* Evicts until every budget holds, as it may not after a reload. */
extern void bwd_budgets_enforce(void);

/* Zeroed memory, aligned for any device, that the caller charges.  NULL if there is none. */
extern void *bwd_memory_allocate(size_t bytes);
extern void bwd_memory_free(void *memory);

/* Unless a query is running, returns to the system what a burst of them left free in the heap. */
extern void bwd_memory_trim(void);

/* Host memory that is freed together.  Threads may share one; it starts as all zeros. */
typedef struct BwdArena
{
	pthread_mutex_t lock;
	struct BwdAllocation *allocations;
	_Atomic size_t bytes;
} BwdArena;

/* NULL if the budget can't hold it. */
extern void *bwd_arena_try(BwdArena *arena, size_t bytes);

/* Waits a little for other queries to give memory back, and then fails the query. */
extern void *bwd_arena_allocate(BwdArena *arena, size_t bytes);

/*
 * Returns the array, or a larger copy, with room for one more than "count" entries.  It must have
 * grown only in this way, from NULL.
 */
extern void *bwd_arena_try_enlarge(BwdArena *arena, void *array, size_t count, size_t size);
extern void *bwd_arena_enlarge(BwdArena *arena, void *array, size_t count, size_t size);

/*
 * Moves an allocation that will not change again into a sealed file in memory, which a backend can
 * map, and returns where it is then.  If that can't be done it stays where it is.
 */
extern void *bwd_arena_seal(BwdArena *arena, void *memory);

/* The descriptor of an allocation's file, or -1. */
extern int bwd_memory_file(const void *memory);

extern void bwd_arena_free(BwdArena *arena, void *memory);
extern void bwd_arena_clear(BwdArena *arena);

/* Moves everything in one arena to another. */
extern void bwd_arena_adopt(BwdArena *arena, BwdArena *from);

/* Queries in progress: while there are others, memory may yet come free. */
extern _Atomic int bwd_active_queries;

extern _Noreturn void bwd_fail_memory(void);

#endif
