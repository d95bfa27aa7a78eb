/*
 * split.c
 *		Passes each operation of the forward pass to the device that has its layer.
 *
 * Rows cross once in a step, from the CPU to the GPU.  So the table of embeddings takes no GPU
 * memory, and the logits never leave it.
 */
#include "model/split.h"

#include "base/alloc.h"
#include "model/cpu/cpu.h"

typedef struct Split
{
	Backend backend;
	Backend *cpu;
	Backend *cuda;
	const Norm *crossing; /* the first thing that the GPU does */
	Backend *current;
	const Batch *batch;
} Split;

static Backend *
current(Backend *backend)
{
	return ((Split *) backend)->current;
}

static Backend *
cuda_of(Backend *backend)
{
	return ((Split *) backend)->cuda;
}

static void
embed(Backend *backend, const Embedding *embedding, const Batch *batch)
{
	Split *split = (Split *) backend;

	split->batch = batch;
	split->current = split->cpu;
	split->cpu->ops->embed(split->cpu, embedding, batch);
}

static void
normalize(Backend *backend, const Norm *norm)
{
	Split *split = (Split *) backend;

	if (norm == split->crossing)
	{
		Handover handover = cpu_hand_over(split->cpu);

		cuda_take_over(split->cuda, split->batch, &handover);
		split->current = split->cuda;
	}
	split->current->ops->normalize(split->current, norm);
}

#define PASS_ON(operation, Argument) \
	static void operation(Backend *backend, const Argument *argument) \
	{ \
		current(backend)->ops->operation(current(backend), argument); \
	}

PASS_ON(project_qkv, Layer)
PASS_ON(keep_picked_rows, Batch)
PASS_ON(attend, Layer)
PASS_ON(feed_forward, Layer)
PASS_ON(take_states, Batch)
PASS_ON(project_logits, Matrix)

static void
pick(Backend *backend, Batch *batch)
{
	cuda_of(backend)->ops->pick(cuda_of(backend), batch);
	backend->failure = cuda_of(backend)->failure;
}

static const float *
logits(Backend *backend, int pick_number)
{
	return cuda_of(backend)->ops->logits(cuda_of(backend), pick_number);
}

static void
copy_page(Backend *backend, KvTier tier, int from, int to)
{
	Split *split = (Split *) backend;

	split->cpu->ops->copy_page(split->cpu, tier, from, to);
	split->cuda->ops->copy_page(split->cuda, tier, from, to);
}

static void
forget_page(Backend *backend, KvTier tier, int page)
{
	cuda_of(backend)->ops->forget_page(cuda_of(backend), tier, page);
}

static void
free_backend(Backend *backend)
{
	Split *split = (Split *) backend;

	if (split->cuda != NULL)
		split->cuda->ops->free(split->cuda);
	if (split->cpu != NULL)
		split->cpu->ops->free(split->cpu);
	infer_free(split);
}

static const BackendOps split_ops = {
	.embed = embed,
	.normalize = normalize,
	.project_qkv = project_qkv,
	.keep_picked_rows = keep_picked_rows,
	.attend = attend,
	.feed_forward = feed_forward,
	.take_states = take_states,
	.project_logits = project_logits,
	.pick = pick,
	.logits = logits,
	.copy_page = copy_page,
	.forget_page = forget_page,
	.free = free_backend,
};

/* The CPU's layers come first in a page, and it must leave the rest untouched. */
static Backend *
create_front(const BackendSetup *setup, int nlayers, InferError *err)
{
	KvLayout layout = setup->layout;

	for (int tier = 0; tier < KV_TIERS; tier++)
		layout.page_bytes[tier] =
			layout.tile_bytes[tier] * layout.nkv_heads * MIN_OF(nlayers, layout.nlayers);
	return cpu_backend_create(setup->model, setup->kernels, setup->pool, &layout, &setup->memory,
							  err);
}

Backend *
split_backend_create(const BackendSetup *setup, Gpu *gpu, const CudaPlan *plan, InferError *err)
{
	int cpu_layers = setup->model->config.nlayers - plan->nlayers;
	Split *split = infer_alloc(1, sizeof(Split), err);

	if (split == NULL)
		return NULL;
	if ((split->cpu = create_front(setup, cpu_layers, err)) == NULL ||
		(split->cuda = cuda_backend_create(setup, gpu, plan, err)) == NULL)
	{
		free_backend(&split->backend);
		return NULL;
	}
	split->backend = *split->cuda;
	split->backend.ops = &split_ops;
	split->crossing = &setup->model->layers[cpu_layers].attention_norm;
	return &split->backend;
}
