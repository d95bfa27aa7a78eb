/*
 * gpu.c
 *		Opens a GPU, and queues copies on it.
 */
#include "model/cuda/gpu.h"

#include "base/alloc.h"
#include "model/cuda/image.h"

#define LEAST_CAPABILITY 8
#define CPU_HINT "set infer.device to auto or cpu."

#define KERNEL_NAME(name, Arguments, threads, blocks) "infer_" #name,
static const char *const kernel_names[KERNELS] = {CUDA_KERNELS(KERNEL_NAME)};

bool
gpu_check(Gpu *gpu, const char *function, DriverResult result)
{
	const char *text = NULL;

	if (result == DRIVER_SUCCESS)
		return true;
	gpu->failed = true;
	if (gpu->driver.cuGetErrorString(result, &text) != DRIVER_SUCCESS)
		text = "unknown error";
	if (result == DRIVER_OUT_OF_MEMORY)
		infer_fail(&gpu->failure, INFER_ERR_OUT_OF_MEMORY, "out of memory in the CUDA driver");
	else
		infer_fail(&gpu->failure, INFER_ERR_DEVICE_FAULT, "the CUDA driver failed");
	infer_detail(&gpu->failure, "%s gave error %u: %s.", function, result, text);
	return infer_hint(&gpu->failure, "Check the GPU with nvidia-smi, or set infer.device to cpu.");
}

void
gpu_fail(Gpu *gpu, InferErrorCode code, const char *message)
{
	if (!gpu->failed)
		infer_fail(&gpu->failure, code, "%s", message);
	gpu->failed = true;
}

void
gpu_forget_failure(Gpu *gpu)
{
	gpu->failed = false;
}

bool
gpu_is_present(void)
{
	Driver driver;
	InferError err;

	return cuda_image() != NULL && driver_is_installed() &&
		   (!driver_load(&driver, &err) || driver.cuInit(0) != DRIVER_NO_DEVICE);
}

static int
attribute(Gpu *gpu, unsigned which)
{
	int value = 0;

	return GPU_CALL(gpu, cuDeviceGetAttribute, &value, which, gpu->device) ? value : 0;
}

/* Returns false only for a card that is missing or unfit; the driver's faults are in the Gpu. */
static bool
find_card(Gpu *gpu, int number, InferError *err)
{
	DriverResult started = gpu->driver.cuInit(0);
	int count = 0;

	if (started != DRIVER_NO_DEVICE && gpu_check(gpu, "cuInit", started))
		(void) GPU_CALL(gpu, cuDeviceGetCount, &count);
	if (!gpu->failed && number >= count)
	{
		infer_fail(err, INFER_ERR_NO_DEVICE, "there is no GPU with number %d", number);
		infer_detail(err, "The CUDA driver is installed, and finds %d.", count);
		return infer_hint(err, "List them with nvidia-smi, or " CPU_HINT);
	}
	(void) GPU_CALL(gpu, cuDeviceGet, &gpu->device, number);
	(void) GPU_CALL(gpu, cuDeviceGetName, gpu->name, sizeof gpu->name - 1, gpu->device);
	if (attribute(gpu, DRIVER_MAJOR_CAPABILITY) < LEAST_CAPABILITY && !gpu->failed)
	{
		infer_fail(err, INFER_ERR_NO_DEVICE, "GPU \"%s\" is too old", gpu->name);
		return infer_hint(err, "Use one with compute capability %d.0 or more, or " CPU_HINT,
						  LEAST_CAPABILITY);
	}
	gpu->multiprocessors = attribute(gpu, DRIVER_MULTIPROCESSORS);
	/* There are two transfers in each cycle. */
	gpu->bytes_per_second =
		2e3 * attribute(gpu, DRIVER_MEMORY_KILOHERTZ) * attribute(gpu, DRIVER_BUS_BITS) / 8;
	return true;
}

static void
load_kernels(Gpu *gpu)
{
	(void) GPU_CALL(gpu, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device);
	(void) GPU_CALL(gpu, cuCtxSetCurrent, gpu->context);
	(void) GPU_CALL(gpu, cuStreamCreate, &gpu->stream, DRIVER_STREAM_NON_BLOCKING);
	if (!gpu->failed && !GPU_CALL(gpu, cuModuleLoadData, &gpu->module, cuda_image()))
		infer_hint(&gpu->failure, "Use a driver that is as new as the nvcc that built infer.");
	for (int i = 0; i < KERNELS; i++)
		if (GPU_CALL(gpu, cuModuleGetFunction, &gpu->functions[i], gpu->module, kernel_names[i]))
			(void) GPU_CALL(gpu, cuFuncSetAttribute, gpu->functions[i], DRIVER_MAX_SHARED_BYTES,
							MAX_SHARED_BYTES);
}

Gpu *
gpu_open(int number, InferError *err)
{
	Gpu *gpu;

	if (cuda_image() == NULL)
	{
		infer_fail(err, INFER_ERR_NO_DEVICE, "this build of infer has no CUDA kernels");
		infer_hint(err, "Build it again with nvcc on the PATH, or " CPU_HINT);
		return NULL;
	}
	if ((gpu = infer_alloc(1, sizeof(Gpu), err)) == NULL)
		return NULL;
	if (driver_load(&gpu->driver, err) && find_card(gpu, number, err))
	{
		load_kernels(gpu);
		if (gpu_finish(gpu, err))
			return gpu;
	}
	gpu_close(gpu);
	return NULL;
}

/* After a fault these may fail too, and nothing more could be done about that. */
void
gpu_close(Gpu *gpu)
{
	if (gpu == NULL)
		return;
	if (gpu->stream != NULL)
		gpu->driver.cuStreamDestroy(gpu->stream);
	if (gpu->module != NULL)
		gpu->driver.cuModuleUnload(gpu->module);
	if (gpu->context != NULL)
		gpu->driver.cuDevicePrimaryCtxRelease(gpu->device);
	infer_free(gpu);
}

void
gpu_upload(Gpu *gpu, const void *to, const void *from, size_t bytes)
{
	if (bytes > 0)
		(void) GPU_CALL(gpu, cuMemcpyHtoDAsync, (uintptr_t) to, from, bytes, gpu->stream);
}

void
gpu_download(Gpu *gpu, void *to, const void *from, size_t bytes)
{
	if (bytes > 0)
		(void) GPU_CALL(gpu, cuMemcpyDtoHAsync, to, (uintptr_t) from, bytes, gpu->stream);
}

void
gpu_copy(Gpu *gpu, void *to, const void *from, size_t bytes)
{
	(void) GPU_CALL(gpu, cuMemcpyDtoDAsync, (uintptr_t) to, (uintptr_t) from, bytes, gpu->stream);
}

void
gpu_clear(Gpu *gpu, void *to, size_t bytes)
{
	(void) GPU_CALL(gpu, cuMemsetD8Async, (uintptr_t) to, 0, bytes, gpu->stream);
}

bool
gpu_wait(Gpu *gpu)
{
	return GPU_CALL(gpu, cuStreamSynchronize, gpu->stream);
}

bool
gpu_finish(Gpu *gpu, InferError *err)
{
	if (gpu_wait(gpu))
		return true;
	*err = gpu->failure;
	return false;
}
