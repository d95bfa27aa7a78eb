/*
 * device.c
 *		Chooses where a model runs, and makes its back end.
 *
 * "auto" falls back to the CPU, which gives the same answers, unless that would ignore a number of
 * layers that was asked for and does not fit.
 */
#include "model/device.h"

#include "model/cpu/cpu.h"
#include "model/cuda/self_check.h"
#include "model/split.h"
#include "wire/device_name.h"

static bool
open_cpu(Device *device, const BackendSetup *setup, InferError *err)
{
	device->backend = cpu_backend_create(setup->model, setup->kernels, setup->pool, &setup->layout,
										 &setup->memory, err);
	return device->backend != NULL;
}

static bool
find_gpu(Device *device, const BackendSetup *setup, InferError *err)
{
	return cuda_supports(setup->model, err) &&
		   (device->gpu = gpu_open(device->gpu_number, err)) != NULL &&
		   cuda_self_check(device->gpu, err);
}

static bool
load_gpu(Device *device, const BackendSetup *setup, int gpu_layers, InferError *err)
{
	CudaPlan plan;

	if (!cuda_plan(setup, device->gpu, MAX_OF(gpu_layers, 0), &plan, err) ||
		(device->backend = split_backend_create(setup, device->gpu, &plan, err)) == NULL)
		return false;
	device->gpu_layers = plan.nlayers;
	return true;
}

bool
device_open(Device *device, const BackendSetup *setup, const char *name, int gpu_layers,
			InferError *err)
{
	int wanted = device_named(name);
	bool found;

	*device = (Device){.gpu_number = MAX_OF(wanted, 0)};
	if (wanted == DEVICE_INVALID)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "unknown device \"%s\"", name);
		return infer_hint(err, DEVICE_NAME_HINT);
	}
	if (wanted == DEVICE_CPU || gpu_layers == 0 || (wanted == DEVICE_AUTO && !gpu_is_present()))
		return open_cpu(device, setup, err);

	found = find_gpu(device, setup, err);
	if (found && load_gpu(device, setup, gpu_layers, err))
		return true;
	if (wanted != DEVICE_AUTO || (found && gpu_layers != GPU_LAYERS_THAT_FIT))
		return false;
	device->refusal = *err;
	gpu_close(device->gpu);
	device->gpu = NULL;
	return open_cpu(device, setup, err);
}

void
device_close(Device *device)
{
	if (device->backend != NULL)
		device->backend->ops->free(device->backend);
	gpu_close(device->gpu);
	*device = (Device){0};
}
