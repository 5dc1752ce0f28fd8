/*
 * buffer.c
 *	  Buffers on an open device, and copies to and from them.
 */
#include "engine/device/opencl.h"

#include <stdlib.h>

BwdBuffer *
bwd_buffer_create(BwdDevice *device, void *host, size_t bytes)
{
	BwdDriver *driver = device->driver;
	BwdBuffer *buffer = bytes <= device->max_buffer ? malloc(sizeof(BwdBuffer)) : NULL;
	cl_int status = CL_SUCCESS;

	if (buffer == NULL)
		return NULL;
	*buffer = (BwdBuffer){device, NULL, host, bytes};

	pthread_mutex_lock(&driver->lock);
	if (bwd_buffer_is_small(buffer) && driver->nspares > 0)
		buffer->memory = driver->spares[--driver->nspares];
	pthread_mutex_unlock(&driver->lock);

	if (device->shares_memory)
		buffer->memory = clCreateBuffer(driver->context, CL_MEM_USE_HOST_PTR, bytes, host, &status);
	else if (buffer->memory == NULL)
		buffer->memory = clCreateBuffer(
			driver->context, CL_MEM_READ_WRITE,
			bwd_buffer_is_small(buffer) ? BWD_SMALL_BUFFER_BYTES : bytes, NULL, &status);
	if (bwd_device_check(device, "clCreateBuffer", status))
		return buffer;
	free(buffer);
	return NULL;
}

void
bwd_buffer_destroy(BwdBuffer *buffer)
{
	BwdDriver *driver;
	bool kept;

	if (buffer == NULL)
		return;
	driver = buffer->device->driver;
	pthread_mutex_lock(&driver->lock);
	kept = bwd_buffer_is_small(buffer) && driver->nspares < BWD_SMALL_BUFFERS;
	if (kept)
		driver->spares[driver->nspares++] = buffer->memory;
	pthread_mutex_unlock(&driver->lock);
	if (!kept)
		clReleaseMemObject(buffer->memory);
	free(buffer);
}

bool
bwd_buffer_write(BwdBuffer *buffer, size_t offset, size_t bytes, bool now)
{
	BwdDevice *device = buffer->device;

	return bwd_device_check(device, "clEnqueueWriteBuffer",
							clEnqueueWriteBuffer(bwd_own_queue(device)->commands, buffer->memory,
												 now, offset, bytes, buffer->host + offset, 0, NULL,
												 NULL));
}

bool
bwd_buffer_fill(BwdBuffer *buffer, bool now)
{
	return buffer->device->shares_memory || bwd_buffer_write(buffer, 0, buffer->bytes, now);
}

/* OpenCL leaves it undefined what happens if one queue changes a buffer that another is using. */
bool
bwd_buffer_publish(BwdBuffer *buffer, size_t offset, size_t bytes)
{
	BwdDevice *device = buffer->device;
	BwdDriver *driver = device->driver;
	bool written = true;

	pthread_mutex_lock(&driver->launching);
	for (int i = 0; i < driver->nqueues && written; i++)
		written = bwd_device_check(device, "clFinish", clFinish(driver->queues[i].commands));
	written = written && bwd_buffer_write(buffer, offset, bytes, true) &&
			  bwd_device_check(device, "clFinish", clFinish(bwd_own_queue(device)->commands));
	pthread_mutex_unlock(&driver->launching);
	return written;
}

bool
bwd_buffer_read(BwdBuffer *buffer, size_t offset, void *to, size_t bytes)
{
	BwdDevice *device = buffer->device;

	return bwd_device_check(device, "clEnqueueReadBuffer",
							clEnqueueReadBuffer(bwd_own_queue(device)->commands, buffer->memory,
												CL_TRUE, offset, bytes, to, 0, NULL, NULL));
}

bool
bwd_buffer_clear(BwdBuffer *buffer)
{
	BwdDevice *device = buffer->device;
	uint64_t zero = 0;

	return device->shares_memory ||
		   bwd_device_check(device, "clEnqueueFillBuffer",
							clEnqueueFillBuffer(bwd_own_queue(device)->commands, buffer->memory,
												&zero, sizeof(zero), 0, buffer->bytes, 0, NULL,
												NULL));
}
