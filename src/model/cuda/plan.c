/*
 * plan.c
 *		Divides a GPU's free memory between layers and their KV cache.
 *
 * Layers come first, as long as each has room for the keys and values of one ordinary job.  The
 * cache gets what is left, up to its layers' part of the whole.
 */
#include <inttypes.h>

#include "model/cuda/state.h"

/* For what the driver takes later: graphs, and kernels that it loads at their first launch. */
#define RESERVE_BYTES (128 * MEBIBYTE)
/* What the driver may add to the cache's block in rounding it up. */
#define ROUNDING_BYTES (2 * MEBIBYTE)
#define LEAST_CACHE_TOKENS 4096
/* Small enough to stay in a large card's second cache. */
#define MAX_PARTIAL_BYTES (32 * MEBIBYTE)
#define MAX_WIDTH (MAX_SHARED_BYTES / (int) sizeof(float) - BLOCK_SIZE)

bool
cuda_supports(const Model *model, InferError *err)
{
	if (model->config.width <= MAX_WIDTH)
		return true;
	infer_fail(err, INFER_ERR_UNSUPPORTED, "the model is too wide for a GPU");
	infer_detail(err, "Its width is %d, and the limit is %d.", model->config.width, MAX_WIDTH);
	return infer_hint(err, "Set its option gpu_layers to 0.");
}

/* The GPU's part of so many bytes of host pages. */
static uint64_t
gpu_part(const BackendSetup *setup, int nlayers, uint64_t bytes)
{
	return DIVIDE_UP(bytes * kv_gpu_layers(&setup->layout, nlayers),
					 (uint64_t) setup->layout.nlayers);
}

/* An encoder's pages last for one step, in which each row can have one. */
static uint64_t
most_cache_bytes(const BackendSetup *setup)
{
	uint64_t step = BATCH_CAPACITY * setup->memory.page_stride[KV_STORED];

	return setup->model->config.architecture->is_encoder ? MIN_OF(setup->kv_capacity, step)
														 : setup->kv_capacity;
}

static CudaPlan
least_plan(const BackendSetup *setup, int nlayers)
{
	const KvLayout *layout = &setup->layout;
	uint64_t npages = DIVIDE_UP(MIN_OF(setup->context_length, LEAST_CACHE_TOKENS), PAGE_TOKENS);
	uint64_t bytes = npages * setup->memory.page_stride[KV_STORED] +
					 layout->window / PAGE_TOKENS * setup->memory.page_stride[KV_RECENT];
	uint64_t tile_bytes = (uint64_t) BATCH_MAX_ROWS * setup->model->config.nheads *
						  PARTIAL_FLOATS(layout->head_blocks) * sizeof(float);

	return (CudaPlan){
		.nlayers = nlayers,
		.kv_bytes = gpu_part(setup, nlayers, MIN_OF(bytes, setup->kv_capacity)),
		.partial_bytes = MIN_OF(tile_bytes * npages, MAX_PARTIAL_BYTES),
	};
}

static uint64_t
least_bytes(const BackendSetup *setup, int nlayers)
{
	CudaPlan plan = least_plan(setup, nlayers);
	uint64_t kv_bytes = plan.kv_bytes;
	Cuda counter = {0};

	plan.kv_bytes = 0;
	cuda_allocate(&counter, setup, NULL, &plan);
	return counter.memory.device_bytes + kv_bytes + ROUNDING_BYTES + RESERVE_BYTES;
}

static bool
refuse(const BackendSetup *setup, const Gpu *gpu, int nlayers, int nfitting, uint64_t free_bytes,
	   InferError *err)
{
	infer_fail(err, INFER_ERR_OUT_OF_MEMORY, "not enough GPU memory for %d of the model's layers",
			   nlayers);
	infer_detail(err,
				 "That takes %" PRIu64 " MB, but \"%s\" has %" PRIu64
				 " MB free. %d of its %d layers would fit.",
				 DIVIDE_UP(least_bytes(setup, nlayers), MEBIBYTE), gpu->name, free_bytes / MEBIBYTE,
				 nfitting, setup->model->config.nlayers);
	return infer_hint(err, "Set the model's option gpu_layers to %d, or unload another model.",
					  nfitting);
}

bool
cuda_plan(const BackendSetup *setup, Gpu *gpu, int nlayers, CudaPlan *plan, InferError *err)
{
	int most =
		nlayers > 0 ? MIN_OF(nlayers, setup->model->config.nlayers) : setup->model->config.nlayers;
	int nfitting = most;
	size_t free_bytes = 0;
	size_t total_bytes;

	if (!GPU_CALL(gpu, cuMemGetInfo, &free_bytes, &total_bytes))
		return gpu_finish(gpu, err);
	while (nfitting > 0 && least_bytes(setup, nfitting) > free_bytes)
		nfitting--;
	if (nfitting < (nlayers > 0 ? most : 1))
		return refuse(setup, gpu, nlayers > 0 ? most : 1, nfitting, free_bytes, err);
	*plan = least_plan(setup, nfitting);
	plan->kv_bytes = MIN_OF(plan->kv_bytes + (free_bytes - least_bytes(setup, nfitting)),
							gpu_part(setup, nfitting, most_cache_bytes(setup)));
	return true;
}
