/*
 * context.c
 *		The driver's functions for devices, contexts and memory.
 */
#include <cuda.h>
#include <stdarg.h>
#include <stdio.h>

#include "test/cuda/emulator/internal.h"

EmulatorCounts emulator_counts;

static bool is_initialized;
static int retained;
static _Thread_local bool has_context;
static bool is_broken;

#define THE_CONTEXT ((CUcontext) &retained)

int
note_fault(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void) vsnprintf(emulator_counts.fault, sizeof emulator_counts.fault, format, arguments);
	va_end(arguments);
	(void) fprintf(stderr, "emulator: %s\n", emulator_counts.fault);
	is_broken = true;
	return CUDA_ERROR_LAUNCH_FAILED;
}

int
refusal(const char *function, bool needs_context)
{
	int injected = settings_inject(function);

	emulator_counts.calls++;
	if (injected != 0)
		return injected;
	if (!is_initialized)
		return CUDA_ERROR_NOT_INITIALIZED;
	if (needs_context && (!has_context || retained == 0))
		return CUDA_ERROR_INVALID_CONTEXT;
	return needs_context && is_broken ? CUDA_ERROR_LAUNCH_FAILED : 0;
}

CUresult
cuInit(unsigned flags)
{
	emulator_counts = (EmulatorCounts){.held = emulator_counts.held};
	settings_start();
	is_initialized = true;
	ENTER(false);
	is_initialized = settings.devices > 0;
	return is_initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult
cuGetErrorString(CUresult error, const char **text)
{
	*text = error == CUDA_ERROR_LAUNCH_FAILED ? emulator_counts.fault : "as the emulator was told";
	return CUDA_SUCCESS;
}

CUresult
cuDeviceGetCount(int *count)
{
	ENTER(false);
	*count = (int) settings.devices;
	return CUDA_SUCCESS;
}

CUresult
cuDeviceGet(CUdevice *device, int number)
{
	ENTER(false);
	*device = number;
	return number >= 0 && number < settings.devices ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult
cuDeviceGetName(char *name, int size, CUdevice device)
{
	ENTER(false);
	(void) snprintf(name, size, "Emulator %d", device);
	return CUDA_SUCCESS;
}

CUresult
cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	ENTER(false);
	if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
		*value = (int) settings.capability;
	else if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
		*value = (int) settings.processors;
	else if (attribute == CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)
		*value = 1000 * 1000;
	else if (attribute == CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)
		*value = 64;
	else
		return CUDA_ERROR_INVALID_VALUE;
	return CUDA_SUCCESS;
}

CUresult
cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	ENTER(false);
	retained++;
	emulator_counts.held++;
	*context = THE_CONTEXT;
	return CUDA_SUCCESS;
}

/* It lets go even when it is told to fail, or one test's failure would be the next one's. */
CUresult
cuDevicePrimaryCtxRelease(CUdevice device)
{
	if (retained == 0)
		return CUDA_ERROR_INVALID_CONTEXT;
	emulator_counts.held--;
	if (--retained == 0)
		is_broken = has_context = false;
	return refusal(__func__, false);
}

CUresult
cuCtxSetCurrent(CUcontext context)
{
	ENTER(false);
	has_context = context == THE_CONTEXT;
	return CUDA_SUCCESS;
}

CUresult
cuMemGetInfo(size_t *free_bytes, size_t *total_bytes)
{
	ENTER(true);
	*free_bytes = device_bytes_free();
	*total_bytes = (size_t) settings.memory << 20;
	return CUDA_SUCCESS;
}

CUresult
cuMemAlloc(CUdeviceptr *address, size_t bytes)
{
	ENTER(true);
	if (bytes == 0)
		return CUDA_ERROR_INVALID_VALUE;
	return (*address = device_allocate(bytes)) != 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult
cuMemHostAlloc(void **block, size_t bytes, unsigned flags)
{
	ENTER(true);
	return (*block = pinned_allocate(bytes)) != NULL ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult
after_freeing(const char *function, bool was_allocated)
{
	if (!was_allocated)
		return note_fault("%s of what is not allocated", function);
	if (has_pending_work())
		return note_fault("%s while work is queued", function);
	return refusal(function, true);
}

CUresult
cuMemFree(CUdeviceptr address)
{
	return after_freeing(__func__, device_free(address));
}

CUresult
cuMemFreeHost(void *block)
{
	return after_freeing(__func__, pinned_free(block));
}
