/*
 * faulty_driver.c
 *	  Preloaded into a test server, makes its OpenCL driver fail or seem a lesser one.
 *
 * A fault is on while the data directory has a file "fault_NAME", which holds a number.
 */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120

#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&function)) dlsym(RTLD_NEXT, #function))

/* In the order created, which is that of the devices in use. */
static cl_context contexts[8];
static int ncontexts;

/* A wait has failed, so this thread's commands may still be running. */
static _Thread_local int unfinished;

/* This thread's command that the driver took and that then failed. */
static _Thread_local cl_event failed;

/* The live buffers that use the host's bytes. */
#define MAX_REGIONS 4096
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct
{
	cl_mem memory;
	uintptr_t start;
	uintptr_t end;
} regions[MAX_REGIONS];

/* The number in the fault's file, or -1. */
static long
fault(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[32] = "-1";

	if (file != NULL)
	{
		if (fgets(line, sizeof(line), file) == NULL)
			strcpy(line, "-1");
		fclose(file);
	}
	return atol(line);
}

/* Waits while the fault is on, having made a file "stalled" to say so. */
static void
stall(const char *path)
{
	if (fault(path) >= 0)
		fclose(fopen("stalled", "w"));
	while (fault(path) >= 0)
		usleep(10000);
}

cl_int
clBuildProgram(cl_program program, cl_uint ndevices, const cl_device_id *devices,
			   const char *options, void(CL_CALLBACK *notify)(cl_program, void *), void *context)
{
	stall("fault_stall_build");
	if (fault("fault_crash_build") >= 0)
		_exit(EXIT_FAILURE);
	return REAL(clBuildProgram)(program, ndevices, devices, options, notify, context);
}

cl_program
clCreateProgramWithSource(cl_context context, cl_uint count, const char **sources,
						  const size_t *lengths, cl_int *status)
{
	const char *miscompiled[] = {"#undef mul_hi\n#define mul_hi(a, b) ((a) * (b))\n", sources[0]};

	if (fault("fault_miscompile") >= 0)
		return REAL(clCreateProgramWithSource)(context, 2, miscompiled, NULL, status);
	return REAL(clCreateProgramWithSource)(context, count, sources, lengths, status);
}

/* Loops are bounded by a kernel's numbers, so capping those ends long loops early. */
cl_int
clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
	cl_uint cap = (cl_uint) fault("fault_loop_limit");

	if (size == sizeof(cap) && *(const cl_uint *) value > cap)
		value = &cap;
	return REAL(clSetKernelArg)(kernel, index, size, value);
}

cl_int
clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *length)
{
	cl_int status = REAL(clGetDeviceInfo)(device, name, size, value, length);

	if (status != CL_SUCCESS || value == NULL)
		return status;
	if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && fault("fault_largest") >= 0)
		*(cl_ulong *) value = fault("fault_largest");
	if (name == CL_DEVICE_TYPE && fault("fault_plain_gpu") >= 0)
		*(cl_device_type *) value = CL_DEVICE_TYPE_GPU;
	if ((name == CL_DEVICE_DOUBLE_FP_CONFIG || name == CL_DEVICE_EXTENSIONS) &&
		fault("fault_plain_gpu") >= 0)
		memset(value, 0, size);
	if (name == CL_DEVICE_HOST_UNIFIED_MEMORY && fault("fault_plain_gpu") >= 0)
		*(cl_bool *) value = fault("fault_integrated") >= 0;
	if (name == CL_DEVICE_OPENCL_C_VERSION && fault("fault_old") >= 0)
		snprintf(value, size, "OpenCL C 1.1 ");
	if (name == CL_DEVICE_PROFILE && fault("fault_embedded") >= 0)
		snprintf(value, size, "EMBEDDED_PROFILE");
	if ((name == CL_DEVICE_COMPILER_AVAILABLE && fault("fault_no_compiler") >= 0) ||
		(name == CL_DEVICE_ENDIAN_LITTLE && fault("fault_byte_order") >= 0))
		*(cl_bool *) value = !*(cl_bool *) value;
	return status;
}

cl_int
clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
						 size_t size, void *value, size_t *length)
{
	cl_int status = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, value, length);

	if (name == CL_KERNEL_WORK_GROUP_SIZE && fault("fault_kernel_group") >= 0)
		*(size_t *) value = fault("fault_kernel_group");
	if (name == CL_KERNEL_LOCAL_MEM_SIZE && fault("fault_kernel_local") >= 0)
		*(cl_ulong *) value = fault("fault_kernel_local");
	return status;
}

cl_context
clCreateContext(const cl_context_properties *properties, cl_uint ndevices,
				const cl_device_id *devices,
				void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *),
				void *context, cl_int *status)
{
	return contexts[ncontexts++ % 8] =
			   REAL(clCreateContext)(properties, ndevices, devices, notify, context, status);
}

/* Only the newest is ever released. */
cl_int
clReleaseContext(cl_context context)
{
	ncontexts--;
	return REAL(clReleaseContext)(context);
}

/* Makes a file "overlap" if another live buffer uses any of these bytes. */
static void
add_region(cl_mem memory, uintptr_t start, uintptr_t end)
{
	int unused = 0;

	pthread_mutex_lock(&lock);
	for (int i = 0; i < MAX_REGIONS; i++)
		if (regions[i].memory == NULL)
			unused = i;
		else if (start < regions[i].end && regions[i].start < end)
			fclose(fopen("overlap", "w"));
	regions[unused].memory = memory;
	regions[unused].start = start;
	regions[unused].end = end;
	pthread_mutex_unlock(&lock);
}

cl_int
clReleaseMemObject(cl_mem memory)
{
	pthread_mutex_lock(&lock);
	for (int i = 0; i < MAX_REGIONS; i++)
		if (regions[i].memory == memory)
			regions[i].memory = NULL;
	pthread_mutex_unlock(&lock);
	return REAL(clReleaseMemObject)(memory);
}

cl_mem
clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
	cl_mem memory;

	/* Cast, the -1 of a fault that is off exceeds every size. */
	if (size > (size_t) fault("fault_largest") || size > (size_t) fault("fault_allocate"))
	{
		*status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
		return NULL;
	}
	if (flags & CL_MEM_USE_HOST_PTR && fault("fault_copies") >= 0)
		flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
	memory = REAL(clCreateBuffer)(context, flags, size, host, status);
	if (flags & CL_MEM_USE_HOST_PTR)
		add_region(memory, (uintptr_t) host, (uintptr_t) host + size);
	return memory;
}

/*
 * Is this the transfer that the fault counts down to?  Then the fault ends, and the transfer is to
 * succeed as a call and fail as a command.
 */
static int
is_doomed(const char *path)
{
	long left;
	FILE *file;

	pthread_mutex_lock(&lock);
	if ((left = fault(path)) == 0)
		unlink(path);
	else if (left > 0 && (file = fopen(path, "w")) != NULL)
	{
		fprintf(file, "%ld", left - 1);
		fclose(file);
	}
	pthread_mutex_unlock(&lock);
	return left == 0;
}

static cl_int
fail_later(cl_int status, const cl_event *event)
{
	if (event != NULL)
		failed = *event;
	return status;
}

/* It still writes, since a kernel that is given no input at all may crash. */
cl_int
clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
					 size_t size, const void *from, cl_uint nevents, const cl_event *events,
					 cl_event *event)
{
	cl_int status = REAL(clEnqueueWriteBuffer)(queue, memory, blocking, offset, size, from, nevents,
											   events, event);

	return is_doomed("fault_write") ? fail_later(status, event) : status;
}

cl_int
clEnqueueFillBuffer(cl_command_queue queue, cl_mem memory, const void *pattern, size_t pattern_size,
					size_t offset, size_t size, cl_uint nevents, const cl_event *events,
					cl_event *event)
{
	if (is_doomed("fault_fill"))
		return fail_later(
			REAL(clEnqueueFillBuffer)(queue, memory, "\1", 1, offset, size, nevents, events, event),
			event);
	return REAL(clEnqueueFillBuffer)(queue, memory, pattern, pattern_size, offset, size, nevents,
									 events, event);
}

cl_int
clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
					size_t size, void *to, cl_uint nevents, const cl_event *events, cl_event *event)
{
	if (is_doomed("fault_read"))
		return fail_later(REAL(clEnqueueMarkerWithWaitList)(queue, nevents, events, event), event);
	return REAL(clEnqueueReadBuffer)(queue, memory, blocking, offset, size, to, nevents, events,
									 event);
}

cl_int
clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value, size_t *length)
{
	cl_int status = REAL(clGetEventInfo)(event, name, size, value, length);

	if (event == failed && name == CL_EVENT_COMMAND_EXECUTION_STATUS &&
		*(cl_int *) value == CL_COMPLETE)
		*(cl_int *) value = CL_OUT_OF_RESOURCES;
	return status;
}

cl_int
clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
					   const size_t *offset, const size_t *global, const size_t *local,
					   cl_uint nevents, const cl_event *events, cl_event *event)
{
	long broken = fault("fault_launch");
	cl_context context = NULL;

	stall("fault_stall_launch");
	REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
	if (broken >= 0 && context == contexts[broken])
		return CL_OUT_OF_RESOURCES;
	if (fault("fault_first_use") >= 0)
		return CL_MEM_OBJECT_ALLOCATION_FAILURE;
	return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, nevents,
										events, event);
}

cl_int
clWaitForEvents(cl_uint count, const cl_event *events)
{
	cl_int status;

	if ((unfinished = fault("fault_wait") >= 0))
		return CL_OUT_OF_HOST_MEMORY;
	status = REAL(clWaitForEvents)(count, events);
	for (cl_uint i = 0; i < count; i++)
		if (events[i] == failed)
			status = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
	return status;
}

cl_int
clFinish(cl_command_queue queue)
{
	unfinished = 0;
	return REAL(clFinish)(queue);
}

/* The engine gives up a launch's events together with the memory that it writes to. */
cl_int
clReleaseEvent(cl_event event)
{
	if (unfinished)
		abort();
	if (event == failed)
		failed = NULL;
	return REAL(clReleaseEvent)(event);
}
