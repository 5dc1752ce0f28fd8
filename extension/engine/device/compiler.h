/*
 * compiler.h
 *	  Kernels by source, compiled in the background and cached in memory and on disk.
 */
#ifndef BWD_ENGINE_COMPILER_H
#define BWD_ENGINE_COMPILER_H

#include "engine/device/device.h"
#include "engine/runtime/channel.h"

typedef struct BwdKernel
{
	uint64_t fingerprint; /* of the source and the device; never 0 */
	BwdExecutable *executable;
} BwdKernel;

/* Starts its thread.  False, with errno, on failure. */
extern bool bwd_compiler_start(void);

/*
 * Returns the kernel, or NULL if the host must do the work: the kernel is not ready, does not
 * compile, or has killed the engine twice.  With a channel it waits until that is known, or until
 * the channel is cancelled.
 */
extern BwdKernel *bwd_kernel_acquire(BwdDevice *device, const char *source, BwdChannel *wait);
extern void bwd_kernel_release(BwdKernel *kernel);

/* Has the engine died twice while this kernel was being compiled or run? */
extern bool bwd_kernel_is_struck_out(uint64_t fingerprint);

#endif
