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

#define LOAD_ATTEMPTS 3

static Backend *
create_on_cpu(const BackendSetup *setup, InferError *err)
{
	return cpu_backend_create(setup->model, setup->kernels, setup->pool, &setup->layout,
							  &setup->memory, err);
}

static bool
open_cpu(Device *device, const BackendSetup *setup, InferError *err)
{
	return (device->backend = create_on_cpu(setup, err)) != NULL;
}

static bool
find_gpu(Device *device, const BackendSetup *setup, InferError *err)
{
	return cuda_supports(setup->model, err) &&
		   (device->gpu = gpu_open(device->gpu_number, err)) != NULL &&
		   cuda_self_check(device->gpu, err);
}

/* Another process can take memory that a plan has counted on, as when two models load at once. */
static Backend *
create_on_gpu(Gpu *gpu, const BackendSetup *setup, int nlayers, CudaPlan *plan, InferError *err)
{
	for (int attempt = 1;; attempt++)
	{
		bool is_planned = cuda_plan(setup, gpu, nlayers, plan, err);
		Backend *backend = is_planned ? split_backend_create(setup, gpu, plan, err) : NULL;

		if (backend != NULL)
			return backend;
		gpu_forget_failure(gpu);
		if (!is_planned || err->code != INFER_ERR_OUT_OF_MEMORY || attempt == LOAD_ATTEMPTS)
			return NULL;
	}
}

static bool
load_gpu(Device *device, const BackendSetup *setup, int gpu_layers, InferError *err)
{
	CudaPlan plan;

	device->backend = create_on_gpu(device->gpu, setup, MAX_OF(gpu_layers, 0), &plan, err);
	if (device->backend == NULL)
		return false;
	device->gpu_layers = plan.nlayers;
	device->is_whole = plan.nlayers == setup->model->config.nlayers;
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

/* On the CPU it would be too slow for a whole GPU to wait for.  A split leaves it no room. */
Backend *
device_add_draft(const Device *device, const BackendSetup *setup, InferError *err)
{
	Backend *backend;
	CudaPlan plan;

	if (!device->is_whole)
		return create_on_cpu(setup, err);
	if (!cuda_supports(setup->model, err))
		return NULL;
	backend = create_on_gpu(device->gpu, setup, setup->model->config.nlayers, &plan, err);
	if (backend == NULL && err->code == INFER_ERR_OUT_OF_MEMORY)
		infer_hint(err, "Lower infer.kv_cache_size, or use a smaller draft model.");
	return backend;
}

void
device_close(Device *device)
{
	if (device->backend != NULL)
		device->backend->ops->free(device->backend);
	gpu_close(device->gpu);
	*device = (Device){0};
}
