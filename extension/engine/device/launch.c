/*
 * launch.c
 *	  Starts kernels, brings their results back, and watches for one that never ends.
 */
#include "engine/device/opencl.h"

#include <stdlib.h>
#include <string.h>

#include "engine/runtime/clock.h"
#include "engine/runtime/memory.h"

#define HUNG_MS 60000

struct BwdLaunch
{
	TAILQ_ENTRY(BwdLaunch) link;
	BwdDevice *device;
	BwdQueue *queue;
	uint64_t fingerprint;
	double started_at;
	_Atomic cl_event kernel; /* NULL until the driver has taken it */
	cl_event last_read;
	BwdBuffer *results[BWD_LAUNCH_RESULTS];
	BwdPinned *landings[BWD_LAUNCH_RESULTS]; /* where each is read to, if not to its own bytes */
};

/* The oldest launch is the likeliest to be running.  Called with the driver's lock. */
static void
publish_running(const BwdDevice *device)
{
	const BwdLaunch *oldest = TAILQ_FIRST(&device->driver->launches);

	bwd_status->busy_kernels[device->id] = oldest != NULL ? oldest->fingerprint : 0;
}

static void
remember(BwdLaunch *launch)
{
	BwdDriver *driver = launch->device->driver;

	pthread_mutex_lock(&driver->lock);
	TAILQ_INSERT_TAIL(&driver->launches, launch, link);
	publish_running(launch->device);
	pthread_mutex_unlock(&driver->lock);
}

static void
forget(BwdLaunch *launch)
{
	BwdDriver *driver = launch->device->driver;

	pthread_mutex_lock(&driver->lock);
	TAILQ_REMOVE(&driver->launches, launch, link);
	launch->queue->progress_at = bwd_now_ms();
	publish_running(launch->device);
	pthread_mutex_unlock(&driver->lock);

	if (launch->kernel != NULL)
		clReleaseEvent(launch->kernel);
	if (launch->last_read != NULL)
		clReleaseEvent(launch->last_read);
	for (int i = 0; i < BWD_LAUNCH_RESULTS; i++)
		if (launch->landings[i] != NULL)
			launch->landings[i]->taken = false;
	free(launch);
}

static cl_int
enqueue_kernel(const BwdLaunchRequest *request, BwdLaunch *launch)
{
	cl_kernel kernel = bwd_executable_kernel(request->executable, request->name);
	size_t local = launch->device->group_size;
	size_t global = request->groups * local;
	cl_int status = CL_SUCCESS;
	cl_event event;
	int at = 0;

	for (; at < request->nbuffers && status == CL_SUCCESS; at++)
		status = clSetKernelArg(kernel, at, sizeof(cl_mem),
								request->buffers[at] ? &request->buffers[at]->memory : NULL);
	for (int i = 0; i < request->nnumbers && status == CL_SUCCESS; i++)
		status = clSetKernelArg(kernel, at + i, sizeof(uint32_t), &request->numbers[i]);
	if (status == CL_SUCCESS)
		status = clEnqueueNDRangeKernel(launch->queue->commands, kernel, 1, NULL, &global, &local,
										0, NULL, &event);
	if (status == CL_SUCCESS)
		launch->kernel = event;
	return status;
}

/* Reading a shared buffer into its own bytes copies nothing, and is what makes them current. */
static cl_int
enqueue_read(BwdLaunch *launch, int result)
{
	const BwdBuffer *buffer = launch->results[result];
	const BwdPinned *landing = launch->landings[result];

	if (launch->last_read != NULL)
		clReleaseEvent(launch->last_read);
	launch->last_read = NULL;
	return clEnqueueReadBuffer(launch->queue->commands, buffer->memory, CL_FALSE, 0, buffer->bytes,
							   landing != NULL ? landing->area : buffer->host, 0, NULL,
							   &launch->last_read);
}

BwdLaunch *
bwd_launch_start(const BwdLaunchRequest *request)
{
	BwdDevice *device = bwd_executable_device(request->executable);
	BwdLaunch *launch = malloc(sizeof(BwdLaunch));
	cl_int status;

	if (launch == NULL)
		return NULL;
	*launch = (BwdLaunch){.device = device,
						  .queue = bwd_own_queue(device),
						  .fingerprint = request->fingerprint,
						  .started_at = bwd_now_ms()};
	for (int i = 0; i < BWD_LAUNCH_RESULTS; i++)
		if ((launch->results[i] = request->results[i]) != NULL)
			launch->landings[i] = bwd_landing_take(launch->results[i]);

	pthread_mutex_lock(&device->driver->launching);
	remember(launch);
	status = enqueue_kernel(request, launch);
	pthread_mutex_unlock(&device->driver->launching);

	for (int i = 0; i < BWD_LAUNCH_RESULTS && status == CL_SUCCESS; i++)
		if (launch->results[i] != NULL)
			status = enqueue_read(launch, i);
	if (status == CL_SUCCESS)
		status = clFlush(launch->queue->commands);
	if (bwd_device_check(device, "launching a kernel", status))
		return launch;
	bwd_device_drain(device);
	forget(launch);
	return NULL;
}

bool
bwd_launch_finish(BwdLaunch *launch, double *kernel_ms)
{
	cl_event events[2] = {launch->kernel, launch->last_read};
	cl_int status = clWaitForEvents(launch->last_read != NULL ? 2 : 1, events);
	bool succeeded = bwd_device_check(launch->device, "running a kernel", status);
	cl_ulong start = 0;
	cl_ulong end = 0;

	/* A wait can fail with the commands still running, and their landings go to other threads. */
	if (!succeeded)
		bwd_device_drain(launch->device);
	for (int i = 0; i < BWD_LAUNCH_RESULTS && succeeded; i++)
		if (launch->landings[i] != NULL)
			memcpy(launch->results[i]->host, launch->landings[i]->area, launch->results[i]->bytes);

	clGetEventProfilingInfo(events[0], CL_PROFILING_COMMAND_START, sizeof(start), &start, NULL);
	clGetEventProfilingInfo(events[0], CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL);
	*kernel_ms = end > start ? (double) (end - start) / 1e6 : 0;
	forget(launch);
	return succeeded;
}

/* A query that waits for its backend leaves ended launches listed, so each is timed by itself. */
static bool
is_hung(BwdDevice *device)
{
	BwdDriver *driver = device->driver;
	double overdue = bwd_now_ms() - HUNG_MS;
	const BwdLaunch *launch;
	bool hung = false;

	pthread_mutex_lock(&driver->lock);
	TAILQ_FOREACH(launch, &driver->launches, link)
	{
		cl_int state = CL_QUEUED;

		if (launch->queue->progress_at > overdue || launch->started_at > overdue)
			continue;
		if (launch->kernel != NULL)
			clGetEventInfo(launch->kernel, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state,
						   NULL);
		hung |= state > CL_COMPLETE;
	}
	pthread_mutex_unlock(&driver->lock);
	return hung;
}

BwdDevice *
bwd_devices_find_hung(void)
{
	BwdDevice *device;

	for (int id = 0; (device = bwd_device_at(id)) != NULL; id++)
		if (is_hung(device))
			break;
	return device;
}

void
bwd_device_drain(BwdDevice *device)
{
	clFinish(bwd_own_queue(device)->commands);
}
