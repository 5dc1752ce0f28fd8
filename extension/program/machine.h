/*
 * machine.h
 *	  How much of the machine this process may use, which its control groups (cgroups) can limit.
 *
 * The engine sizes its default budget and threads by this, and the planner its estimates.
 */
#ifndef BWD_PROGRAM_MACHINE_H
#define BWD_PROGRAM_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

#define BWD_OWN_PROCESS "/proc/self"

typedef struct BwdMachine
{
	uint64_t memory;	/* bytes: the least of the machine's and the cgroups' limits */
	uint64_t cpu_quota; /* cores' worth of time, rounded up; UINT64_MAX without a quota */
	bool complete;		/* false if a file that may hold a limit exists but could not be opened */
} BwdMachine;

/*
 * Reads the limits of the process whose folder in /proc this is.  A cpuset is not among them, since
 * the kernel applies it to the process's affinity.
 */
extern BwdMachine bwd_machine_read(const char *process);

/* What bwd.host_memory = 0 stands for. */
static inline uint64_t
bwd_default_host_memory(BwdMachine machine)
{
	return machine.memory / 4;
}

#endif
