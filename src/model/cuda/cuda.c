/*
 * cuda.c
 *		The CUDA back end's operations, which only queue launches until pick() sends them and waits.
 */
#include "base/alloc.h"
#include "model/cuda/state.h"

static void
normalize(Backend *backend, const Norm *norm)
{
	Cuda *cuda = (Cuda *) backend;
	Step *step = &cuda->step;

	if (norm == &cuda->model->output_norm)
		cuda_normalize(cuda, &cuda->weights.output_norm, cuda->order.device,
					   step->nlogits + step->nstates);
	else if (norm == &cuda->model->layers[step->layer].attention_norm)
		cuda_normalize(cuda, &device_layer(cuda, step->layer)->attention_norm, NULL, step->nrows);
	else
		cuda_normalize(cuda, &device_layer(cuda, step->layer)->ffn_norm, NULL, step->nrows);
}

static void
multiply(Cuda *cuda, const DeviceInput *input, Products products)
{
	cuda_multiply(&cuda->queue, input, cuda->step.nrows, products);
}

static void
project_qkv(Backend *backend, const Layer *layer)
{
	Cuda *cuda = (Cuda *) backend;

	multiply(cuda, &cuda->normed,
			 (Products){device_layer(cuda, layer->index)->qkv, cuda->projected, .count = 3});
	cuda_store_kv(cuda, layer);
}

/* The last norm gathers the picked rows, and pick() fetches the states among them. */
static void
leave_for_later(Backend *backend, const Batch *batch)
{
}

static void
add_branch(Cuda *cuda, const DeviceInput *input, const DeviceMatrix *matrix,
		   const DeviceNorm *post_norm)
{
	bool has_norm = post_norm->weights != NULL;
	DeviceRows to = has_norm ? cuda->branch : hidden_rows(cuda);

	multiply(cuda, input, (Products){matrix, &to, 1, .adds = !has_norm});
	if (has_norm)
		cuda_add_normed_branch(cuda, post_norm);
}

static void
attend(Backend *backend, const Layer *layer)
{
	Cuda *cuda = (Cuda *) backend;
	const DeviceLayer *weights = device_layer(cuda, layer->index);

	cuda_attend(cuda, layer);
	add_branch(cuda, &cuda->attended, &weights->attention_output, &weights->attention_post_norm);
}

/* Without a gate, the activation is of "up" itself. */
static void
feed_forward(Backend *backend, const Layer *layer)
{
	Cuda *cuda = (Cuda *) backend;
	const DeviceLayer *weights = device_layer(cuda, layer->index);
	bool is_gated = layer->gate.data != NULL;

	multiply(cuda, &cuda->normed, (Products){weights->gate_and_up, cuda->gate_and_up, .count = 2});
	cuda_activate(cuda, &(ActivateArguments){
							.from = cuda->gate_and_up[is_gated ? 0 : 1],
							.factors = is_gated ? cuda->gate_and_up[1] : (DeviceRows){0},
							.to = cuda->gated,
							.width = cuda->config->ffn_width,
							.activation = cuda->config->architecture->activation,
						});
	add_branch(cuda, &cuda->gated, &weights->down, &weights->ffn_post_norm);
	cuda->step.layer++;
}

static void
project_logits(Backend *backend, const Matrix *head)
{
	Cuda *cuda = (Cuda *) backend;

	cuda_multiply(
		&cuda->queue, &cuda->normed, cuda->step.nlogits,
		(Products){&cuda->weights.head, &cuda->logits, 1, .cap = cuda->config->logit_cap});
}

static void
pick(Backend *backend, Batch *batch)
{
	Cuda *cuda = (Cuda *) backend;

	cuda_pick(cuda, batch);
	cuda->step.is_open = false;
	if (cuda->gpu->failed)
		backend->failure = &cuda->gpu->failure;
}

/* This waits for the GPU, and its result lasts only until the next call. */
static const float *
logits(Backend *backend, int pick_number)
{
	Cuda *cuda = (Cuda *) backend;

	queue_send(&cuda->queue, cuda->step.may_recur);
	gpu_download(cuda->gpu, cuda->logit_row,
				 cuda->logits.floats + pick_number * cuda->logits.stride,
				 cuda->config->vocabulary * sizeof(float));
	kv_slots_wait(&cuda->slots);
	return cuda->logit_row;
}

static void
copy_page(Backend *backend, KvTier tier, int from, int to)
{
	Cuda *cuda = (Cuda *) backend;

	queue_send(&cuda->queue, false);
	kv_slots_copy(&cuda->slots, tier, from, to);
}

static void
forget_page(Backend *backend, KvTier tier, int page)
{
	kv_slots_forget(&((Cuda *) backend)->slots, tier, page);
}

static void
free_backend(Backend *backend)
{
	Cuda *cuda = (Cuda *) backend;

	queue_close(&cuda->queue);
	memory_free(&cuda->memory);
	infer_free(cuda);
}

static const BackendOps cuda_ops = {
	.normalize = normalize,
	.project_qkv = project_qkv,
	.keep_picked_rows = leave_for_later,
	.attend = attend,
	.feed_forward = feed_forward,
	.take_states = leave_for_later,
	.project_logits = project_logits,
	.pick = pick,
	.logits = logits,
	.copy_page = copy_page,
	.forget_page = forget_page,
	.free = free_backend,
};

Backend *
cuda_backend_create(const BackendSetup *setup, Gpu *gpu, const CudaPlan *plan, InferError *err)
{
	Cuda *cuda = infer_alloc(1, sizeof(Cuda), err);

	if (cuda == NULL)
		return NULL;
	cuda->backend.ops = &cuda_ops;
	cuda_allocate(cuda, setup, gpu, plan);
	if (gpu_finish(gpu, err))
		return &cuda->backend;
	free_backend(&cuda->backend);
	return NULL;
}
