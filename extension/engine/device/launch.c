/*
 * launch.c
 *	  Buffers, builds and launches on an open device.
 *
 * All queries share one in-order queue on each device, which makes them take turns.
 */
#include "engine/device/opencl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/runtime/clock.h"
#include "engine/runtime/memory.h"

#define MAX_KERNELS 8 /* in one source */
#define KERNEL_NAME_BYTES 64

struct BwdBuffer
{
	BwdDevice *device;
	cl_mem memory;
	char *host;
	size_t bytes;
};

struct BwdExecutable
{
	BwdDevice *device;
	cl_program program;
	cl_uint nkernels;
	cl_kernel kernels[MAX_KERNELS];
	char names[MAX_KERNELS][KERNEL_NAME_BYTES];
};

static bool
is_spare_size(const BwdBuffer *buffer)
{
	return !buffer->device->shares_memory && buffer->bytes <= BWD_SPARE_BUFFER_BYTES;
}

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
	if (is_spare_size(buffer) && driver->nspares > 0)
		buffer->memory = driver->spares[--driver->nspares];
	pthread_mutex_unlock(&driver->lock);

	if (device->shares_memory)
		buffer->memory = clCreateBuffer(driver->context, CL_MEM_USE_HOST_PTR, bytes, host, &status);
	else if (buffer->memory == NULL)
		buffer->memory =
			clCreateBuffer(driver->context, CL_MEM_READ_WRITE,
						   is_spare_size(buffer) ? BWD_SPARE_BUFFER_BYTES : bytes, NULL, &status);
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
	kept = is_spare_size(buffer) && driver->nspares < BWD_SPARE_BUFFERS;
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
							clEnqueueWriteBuffer(device->driver->queue, buffer->memory, now, offset,
												 bytes, buffer->host + offset, 0, NULL, NULL));
}

bool
bwd_buffer_fill(BwdBuffer *buffer, bool now)
{
	return buffer->device->shares_memory || bwd_buffer_write(buffer, 0, buffer->bytes, now);
}

bool
bwd_buffer_read(BwdBuffer *buffer, size_t offset, void *to, size_t bytes)
{
	BwdDevice *device = buffer->device;

	return bwd_device_check(device, "clEnqueueReadBuffer",
							clEnqueueReadBuffer(device->driver->queue, buffer->memory, CL_TRUE,
												offset, bytes, to, 0, NULL, NULL));
}

static void *
map_staging(const BwdDriver *driver)
{
	cl_mem memory =
		clCreateBuffer(driver->context, CL_MEM_ALLOC_HOST_PTR, BWD_STAGING_BYTES, NULL, NULL);
	void *bytes;

	if (memory == NULL)
		return NULL;
	bytes = clEnqueueMapBuffer(driver->queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
							   BWD_STAGING_BYTES, 0, NULL, NULL, NULL);
	if (bytes == NULL)
		clReleaseMemObject(memory);
	return bytes;
}

void *
bwd_staging_take(BwdDevice *device)
{
	BwdDriver *driver = device->driver;

	if (atomic_exchange(&driver->staging_taken, true))
		return NULL;
	if (driver->staging == NULL && (driver->staging = map_staging(driver)) == NULL)
	{
		bwd_staging_return(device);
		return NULL;
	}
	return driver->staging;
}

void
bwd_staging_return(BwdDevice *device)
{
	device->driver->staging_taken = false;
}

bool
bwd_buffer_clear(BwdBuffer *buffer)
{
	BwdDevice *device = buffer->device;
	uint64_t zero = 0;

	return device->shares_memory ||
		   bwd_device_check(device, "clEnqueueFillBuffer",
							clEnqueueFillBuffer(device->driver->queue, buffer->memory, &zero,
												sizeof(zero), 0, buffer->bytes, 0, NULL, NULL));
}

void
bwd_executable_destroy(BwdExecutable *executable)
{
	for (cl_uint i = 0; i < executable->nkernels; i++)
		clReleaseKernel(executable->kernels[i]);
	if (executable->program != NULL)
		clReleaseProgram(executable->program);
	free(executable);
}

static void
report_build(BwdDevice *device, cl_program program, cl_int status)
{
	static char log[65536]; /* there is one compiler thread */
	char error[BWD_REASON_BYTES * 4];

	if (program == NULL ||
		clGetProgramBuildInfo(program, device->driver->device, CL_PROGRAM_BUILD_LOG, sizeof(log),
							  log, NULL) != CL_SUCCESS)
		log[0] = '\0';
	snprintf(error, sizeof(error), "a kernel failed to compile with OpenCL error %d: %.900s",
			 status, log);
	bwd_device_report(device, error);
}

static cl_int
create_kernels(BwdExecutable *executable)
{
	cl_uint count = 0;
	cl_int status =
		clCreateKernelsInProgram(executable->program, MAX_KERNELS, executable->kernels, &count);

	if (status == CL_SUCCESS)
		executable->nkernels = count;
	for (cl_uint i = 0; i < executable->nkernels && status == CL_SUCCESS; i++)
		status = clGetKernelInfo(executable->kernels[i], CL_KERNEL_FUNCTION_NAME, KERNEL_NAME_BYTES,
								 executable->names[i], NULL);
	return status;
}

/* A kernel's registers or local memory can rule out a work-group that the device itself allows. */
static bool
fits_device(const BwdExecutable *executable)
{
	const BwdDevice *device = executable->device;

	for (cl_uint i = 0; i < executable->nkernels; i++)
	{
		size_t group_size = SIZE_MAX;
		cl_ulong local_bytes = 0;

		clGetKernelWorkGroupInfo(executable->kernels[i], device->driver->device,
								 CL_KERNEL_WORK_GROUP_SIZE, sizeof(group_size), &group_size, NULL);
		clGetKernelWorkGroupInfo(executable->kernels[i], device->driver->device,
								 CL_KERNEL_LOCAL_MEM_SIZE, sizeof(local_bytes), &local_bytes, NULL);
		if (group_size < (size_t) device->group_size || local_bytes > device->local_memory)
			return false;
	}
	return true;
}

static BwdExecutable *
build(BwdDevice *device, cl_program program, cl_int status, bool report)
{
	BwdExecutable *executable = calloc(1, sizeof(BwdExecutable));

	if (executable == NULL)
		abort();
	executable->device = device;
	executable->program = program;
	if (status == CL_SUCCESS)
		status =
			clBuildProgram(program, 1, &device->driver->device, "-cl-std=CL1.2 -w", NULL, NULL);
	if (status == CL_SUCCESS)
		status = create_kernels(executable);
	if (status == CL_SUCCESS && fits_device(executable))
		return executable;
	if (report && status == CL_SUCCESS)
		bwd_device_report(device,
						  "a kernel is too large for a work-group, and is left to the host");
	else if (report)
		report_build(device, program, status);
	bwd_executable_destroy(executable);
	return NULL;
}

BwdExecutable *
bwd_executable_compile(BwdDevice *device, const char *source)
{
	cl_int status;
	cl_program program =
		clCreateProgramWithSource(device->driver->context, 1, &source, NULL, &status);

	return build(device, program, status, true);
}

BwdExecutable *
bwd_executable_load(BwdDevice *device, const void *binary, size_t length)
{
	const unsigned char *bytes = binary;
	cl_int status;
	cl_program program = clCreateProgramWithBinary(
		device->driver->context, 1, &device->driver->device, &length, &bytes, NULL, &status);

	return build(device, program, status, false);
}

void *
bwd_executable_binary(BwdExecutable *executable, size_t *length)
{
	cl_program program = executable->program;
	void *binary = NULL;

	if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof(*length), length, NULL) ==
			CL_SUCCESS &&
		*length > 0 && (binary = malloc(*length)) != NULL &&
		clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL) == CL_SUCCESS)
		return binary;
	free(binary);
	return NULL;
}

/* NULL if there is none, which the driver then reports. */
static cl_kernel
kernel_named(const BwdExecutable *executable, const char *name)
{
	for (cl_uint i = 0; i < executable->nkernels; i++)
		if (strcmp(executable->names[i], name) == 0)
			return executable->kernels[i];
	return NULL;
}

static cl_int
enqueue_kernel(const BwdLaunchRequest *request, BwdLaunch *launch)
{
	cl_kernel kernel = kernel_named(request->executable, request->name);
	size_t local = launch->device->group_size;
	size_t global = request->groups * local;
	cl_int status = CL_SUCCESS;
	int at = 0;

	for (; at < request->nbuffers && status == CL_SUCCESS; at++)
		status = clSetKernelArg(kernel, at, sizeof(cl_mem),
								request->buffers[at] ? &request->buffers[at]->memory : NULL);
	for (int i = 0; i < request->nnumbers && status == CL_SUCCESS; i++)
		status = clSetKernelArg(kernel, at + i, sizeof(uint32_t), &request->numbers[i]);
	if (status == CL_SUCCESS)
		status = clEnqueueNDRangeKernel(launch->device->driver->queue, kernel, 1, NULL, &global,
										&local, 0, NULL, &launch->kernel);
	return status;
}

/* Reading a shared buffer into its own bytes copies nothing, and is what makes them current. */
static cl_int
enqueue_read(const BwdBuffer *buffer, BwdLaunch *launch)
{
	if (launch->last != NULL)
		clReleaseEvent(launch->last);
	launch->last = NULL;
	return clEnqueueReadBuffer(launch->device->driver->queue, buffer->memory, CL_FALSE, 0,
							   buffer->bytes, buffer->host, 0, NULL, &launch->last);
}

/* The oldest launch is the one running.  Called with the driver's lock. */
static void
publish_running(const BwdDevice *device)
{
	const BwdLaunch *oldest = TAILQ_FIRST(&device->driver->launches);

	bwd_status->busy_kernels[device->id] = oldest != NULL ? oldest->fingerprint : 0;
}

static void
forget(BwdLaunch *launch)
{
	BwdDriver *driver = launch->device->driver;

	pthread_mutex_lock(&driver->lock);
	TAILQ_REMOVE(&driver->launches, launch, link);
	driver->progress_at = bwd_now_ms();
	publish_running(launch->device);
	pthread_mutex_unlock(&driver->lock);

	if (launch->kernel != NULL)
		clReleaseEvent(launch->kernel);
	if (launch->last != NULL)
		clReleaseEvent(launch->last);
	free(launch);
}

BwdLaunch *
bwd_launch_start(const BwdLaunchRequest *request)
{
	BwdDevice *device = request->executable->device;
	BwdDriver *driver = device->driver;
	BwdLaunch *launch = malloc(sizeof(BwdLaunch));
	cl_int status;

	if (launch == NULL)
		return NULL;
	*launch = (BwdLaunch){
		.device = device, .fingerprint = request->fingerprint, .started_at = bwd_now_ms()};

	pthread_mutex_lock(&driver->lock);
	TAILQ_INSERT_TAIL(&driver->launches, launch, link);
	publish_running(device);
	status = enqueue_kernel(request, launch);
	for (int i = 0; i < 2 && status == CL_SUCCESS; i++)
		if (request->results[i] != NULL)
			status = enqueue_read(request->results[i], launch);
	pthread_mutex_unlock(&driver->lock);

	if (status == CL_SUCCESS)
		status = clFlush(driver->queue);
	if (bwd_device_check(device, "launching a kernel", status))
		return launch;
	bwd_device_drain(device);
	forget(launch);
	return NULL;
}

bool
bwd_launch_finish(BwdLaunch *launch, double *kernel_ms)
{
	cl_event events[2] = {launch->kernel, launch->last};
	cl_int status = clWaitForEvents(launch->last != NULL ? 2 : 1, events);
	bool succeeded = bwd_device_check(launch->device, "running a kernel", status);
	cl_ulong start = 0;
	cl_ulong end = 0;

	clGetEventProfilingInfo(events[0], CL_PROFILING_COMMAND_START, sizeof(start), &start, NULL);
	clGetEventProfilingInfo(events[0], CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL);
	*kernel_ms = end > start ? (double) (end - start) / 1e6 : 0;
	forget(launch);
	return succeeded;
}

void
bwd_device_drain(BwdDevice *device)
{
	clFinish(device->driver->queue);
}
