/*
 * pinned.c
 *	  Host memory that a GPU writes to directly.
 *
 * A read into any other memory goes through the driver's own copy, and holds up the queue until the
 * driver has made it.  Each area is mapped at its first use, for as long as the engine runs.
 */
#include "engine/device/opencl.h"

#include <stdatomic.h>

static void *
map_area(const BwdDevice *device, size_t bytes)
{
	cl_mem memory =
		clCreateBuffer(device->driver->context, CL_MEM_ALLOC_HOST_PTR, bytes, NULL, NULL);
	void *area;

	if (memory == NULL)
		return NULL;
	area = clEnqueueMapBuffer(bwd_own_queue(device)->commands, memory, CL_TRUE,
							  CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, NULL, NULL, NULL);
	if (area == NULL)
		clReleaseMemObject(memory);
	return area;
}

static bool
take(const BwdDevice *device, BwdPinned *pinned, size_t bytes)
{
	if (atomic_exchange(&pinned->taken, true))
		return false;
	if (pinned->area == NULL && (pinned->area = map_area(device, bytes)) == NULL)
	{
		pinned->taken = false;
		return false;
	}
	return true;
}

void *
bwd_staging_take(BwdDevice *device)
{
	BwdPinned *staging = &device->driver->staging;

	return take(device, staging, BWD_STAGING_BYTES) ? staging->area : NULL;
}

void
bwd_staging_return(BwdDevice *device)
{
	device->driver->staging.taken = false;
}

BwdPinned *
bwd_landing_take(const BwdBuffer *buffer)
{
	BwdPinned *landings = buffer->device->driver->landings;

	for (int i = 0; bwd_buffer_is_small(buffer) && i < BWD_SMALL_BUFFERS; i++)
		if (take(buffer->device, &landings[i], BWD_SMALL_BUFFER_BYTES))
			return &landings[i];
	return NULL;
}
