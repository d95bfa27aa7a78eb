/*
 * synthetic.h
 *		Models of any shape with seeded random weights, for checking and timing a GPU.
 */
#ifndef INFER_CUDA_SYNTHETIC_H
#define INFER_CUDA_SYNTHETIC_H

#include "model/model.h"

typedef struct SyntheticShape
{
	const char *architecture;
	int nlayers;
	int width;
	int ffn_width;
	int nheads;
	int nkv_heads;
	int head_size;
	int vocabulary;
	TensorType type;
	TensorType finer_type; /* of the head, and of every second layer's values and "down" */
	int window;			   /* of every second layer */
	bool biases;
	float logit_cap;
} SyntheticShape;

/* Layers two apart share their weights.  Free it with model_free(), even if this fails. */
extern bool synthetic_model(Model *model, const SyntheticShape *shape, InferError *err);

static inline uint32_t
synthetic_bits(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t) (*seed >> 32);
}

/* Uniform from -1 to 1. */
static inline float
synthetic_float(uint64_t *seed)
{
	return (float) (synthetic_bits(seed) >> 8) * 0x1p-23f - 1;
}

#endif
