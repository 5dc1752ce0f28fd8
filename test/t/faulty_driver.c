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
	return REAL(clBuildProgram)(program, ndevices, devices, options, notify, context);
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

cl_mem
clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
	/* Cast, the -1 of a fault that is off exceeds every size. */
	if (size > (size_t) fault("fault_largest") || size > (size_t) fault("fault_allocate"))
	{
		*status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
		return NULL;
	}
	if (flags & CL_MEM_USE_HOST_PTR && fault("fault_copies") >= 0)
		flags ^= CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR;
	return REAL(clCreateBuffer)(context, flags, size, host, status);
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
	unfinished = fault("fault_wait") >= 0;
	return unfinished ? CL_OUT_OF_HOST_MEMORY : REAL(clWaitForEvents)(count, events);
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
	return REAL(clReleaseEvent)(event);
}
