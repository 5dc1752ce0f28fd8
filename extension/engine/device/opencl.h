/*
 * opencl.h
 *	  What the files that implement device.h share.  Nothing else includes the OpenCL headers.
 */
#ifndef BWD_ENGINE_OPENCL_H
#define BWD_ENGINE_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <pthread.h>
#include <sys/queue.h>

#include "engine/device/device.h"

/*
 * In-order queues on a GPU.  With several, one query's transfers and the tail of its kernel overlap
 * with another's kernel.  A CPU gets one, since any kernel keeps all its cores busy.
 */
#define BWD_GPU_QUEUES 4

/* Creating a buffer costs a GPU more than a whole query, so small ones are reused. */
#define BWD_SMALL_BUFFERS 64
#define BWD_SMALL_BUFFER_BYTES 131072

struct BwdBuffer
{
	BwdDevice *device;
	cl_mem memory;
	char *host;
	size_t bytes;
};

typedef struct BwdQueue
{
	cl_command_queue commands;
	double progress_at; /* when a launch last finished; under the driver's lock */
} BwdQueue;

typedef struct BwdPinned
{
	_Atomic bool taken; /* guards the next */
	void *area;
} BwdPinned;

typedef struct BwdDriver
{
	cl_device_id device;
	cl_context context;
	int nqueues;
	BwdQueue queues[BWD_GPU_QUEUES];
	BwdPinned staging;
	BwdPinned landings[BWD_SMALL_BUFFERS];

	/* Held from a kernel's first argument until it is queued, and to keep launches out. */
	pthread_mutex_t launching;

	/* Of the rest, and of the device's last error.  Taken second, and never held while waiting. */
	pthread_mutex_t lock;
	TAILQ_HEAD(, BwdLaunch) launches;
	int nspares;
	cl_mem spares[BWD_SMALL_BUFFERS];
} BwdDriver;

static inline bool
bwd_buffer_is_small(const BwdBuffer *buffer)
{
	return !buffer->device->shares_memory && buffer->bytes <= BWD_SMALL_BUFFER_BYTES;
}

/* NULL past the last device, and until they are open. */
extern BwdDevice *bwd_device_at(int id);

/* A thread keeps to one queue, so its commands run in order. */
extern BwdQueue *bwd_own_queue(const BwdDevice *device);

/* Returns whether a call succeeded, and deals with it if not.  Don't hold the driver's lock. */
extern bool bwd_device_check(BwdDevice *device, const char *call, cl_int status);

extern void bwd_device_report(BwdDevice *device, const char *error);

/* NULL if there is none of that name, which the driver then reports. */
extern cl_kernel bwd_executable_kernel(const BwdExecutable *executable, const char *name);
extern BwdDevice *bwd_executable_device(const BwdExecutable *executable);

/* Pinned memory to read a small buffer into, or NULL.  Clearing "taken" gives it back. */
extern BwdPinned *bwd_landing_take(const BwdBuffer *buffer);

#endif
