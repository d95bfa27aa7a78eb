/*
 * state.h
 *		What the files of the CUDA back end share.
 */
#ifndef INFER_CUDA_STATE_H
#define INFER_CUDA_STATE_H

#include "model/cuda/cuda.h"
#include "model/cuda/kv_slots.h"
#include "model/cuda/queue.h"
#include "model/cuda/weights.h"

/* What the host knows of the step in progress. */
typedef struct Step
{
	bool is_open;
	bool may_recur; /* every row is picked, as in decoding */
	int nrows;
	int nbundles;
	int ntiles; /* in the longest context */
	int nlogits;
	int nstates;
	int layer; /* the next to be normalized for */
} Step;

typedef struct Cuda
{
	Backend backend;
	const Model *model;
	const ModelConfig *config;
	KvLayout layout;
	CudaPlan plan;
	Gpu *gpu;
	GpuMemory memory;
	Queue queue;
	KvSlots slots;
	DeviceWeights weights;
	Step step;

	/* Sent with each step. */
	Mirror hidden;
	Mirror rotations; /* [row][kind][cosines, sines] */
	Mirror tokens;
	Mirror places;
	Mirror bundles;
	Mirror order; /* the picked rows: those for logits, and then those for states */
	Mirror picks;
	Mirror lists;
	size_t list_words;

	DeviceRows branch; /* what is to be added to hidden, if that needs a norm first */
	DeviceRows projected[3];
	float *queries;
	float *partials;
	DeviceRows gate_and_up[2];
	DeviceInput normed;
	DeviceInput attended;
	DeviceInput gated;
	DeviceRows logits;
	DeviceRows kept; /* the sampler's scratch */

	/* Fetched at the end of a step. */
	Mirror results;
	size_t result_words;
	float *states;
	float *logit_row;
} Cuda;

static inline DeviceRows
hidden_rows(const Cuda *cuda)
{
	return (DeviceRows){cuda->hidden.device, ROUND_UP(cuda->config->width, BLOCK_SIZE)};
}

static inline const DeviceLayer *
device_layer(const Cuda *cuda, int index)
{
	return &cuda->weights.layers[index - cuda->weights.first_layer];
}

/* buffers.c.  Sets up a zeroed Cuda; without a GPU, only as far as to count its memory. */
extern void cuda_allocate(Cuda *cuda, const BackendSetup *setup, Gpu *gpu, const CudaPlan *plan);

/* product.c */
typedef struct Products
{
	const DeviceMatrix *matrices;
	const DeviceRows *outputs;
	int count;
	bool adds;
	float cap;
} Products;

extern void cuda_multiply(Queue *queue, const DeviceInput *input, int ntokens, Products products);

/* rows.c */
extern void cuda_normalize(Cuda *cuda, const DeviceNorm *norm, const int32_t *order, int nrows);
extern void cuda_add_normed_branch(Cuda *cuda, const DeviceNorm *norm);
extern void cuda_activate(Cuda *cuda, const ActivateArguments *arguments);

/* attention.c */
extern void cuda_store_kv(Cuda *cuda, const Layer *layer);
extern void cuda_attend(Cuda *cuda, const Layer *layer);

/* pick.c.  Sends all that is queued, and waits for it. */
extern void cuda_pick(Cuda *cuda, Batch *batch);

#endif
