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

/* Creating a buffer costs a GPU more than a whole query, so a few small ones are reused. */
#define BWD_SPARE_BUFFERS 16
#define BWD_SPARE_BUFFER_BYTES 131072

struct BwdLaunch
{
	TAILQ_ENTRY(BwdLaunch) link;
	BwdDevice *device;
	uint64_t fingerprint;
	double started_at;
	cl_event kernel;
	cl_event last; /* the kernel's, or the last read's */
};

typedef struct BwdDriver
{
	cl_device_id device;
	cl_context context;
	cl_command_queue queue;

	pthread_mutex_t lock; /* of the rest, of the device's last error, and of kernels' arguments */
	TAILQ_HEAD(, BwdLaunch) launches;
	double progress_at; /* when a launch last finished */
	int nspares;
	cl_mem spares[BWD_SPARE_BUFFERS];

	_Atomic bool staging_taken; /* guards the next */
	void *staging;				/* mapped for as long as the engine runs */
} BwdDriver;

/* Returns whether a call succeeded, and deals with it if not.  Don't hold the driver's lock. */
extern bool bwd_device_check(BwdDevice *device, const char *call, cl_int status);

extern void bwd_device_report(BwdDevice *device, const char *error);

#endif
