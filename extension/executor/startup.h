/*
 * startup.h
 *	  The status file, and starting the engine's supervisor on first use.
 */
#ifndef BWD_EXECUTOR_STARTUP_H
#define BWD_EXECUTOR_STARTUP_H

#include "program/status.h"

/* This server's status, created if need be.  NULL, with errno set, if the file can't be had. */
extern BwdStatus *bwd_startup_status(void);

/* Is a supervisor running?  The pids in the status outlive a crash, so ask this first. */
extern bool bwd_startup_is_supervised(void);

/*
 * Sees to it that a supervisor is running or on its way, without waiting for it.  Returns why
 * there can be none, or NULL; then bwd_startup_status() is the one it uses.
 */
extern const char *bwd_startup_supervisor(void);

/*
 * Makes this process the supervisor until it exits.  Returns a descriptor of the status file, which
 * must stay open, or -1 if there is a supervisor already.
 */
extern int bwd_startup_claim(void);

/* Do these differ in what an engine reads only when it starts? */
static inline bool
bwd_startup_needs_restart(const BwdEngineSettings *a, const BwdEngineSettings *b)
{
	return a->device_choice != b->device_choice || a->device_ids != b->device_ids ||
		   a->max_threads != b->max_threads;
}

#endif
