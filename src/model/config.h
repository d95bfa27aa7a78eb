/*
 * config.h
 *		A model's shape and constants, as its keys and its architecture give them.
 */
#ifndef INFER_CONFIG_H
#define INFER_CONFIG_H

#include "model/architecture.h"
#include "model/gguf.h"

#define MODEL_MAX_LAYERS 1024
#define MODEL_MAX_HEAD_SIZE 512
#define ENCODER_MAX_TOKENS 512
#define ROPE_SCALING_HINT "Use a model with linear, llama3, YaRN or longrope scaling, or none."

/* Which tokens' final states make a text's embedding.  Numbered as in a GGUF file. */
typedef enum Pooling
{
	POOLING_UNSTATED,
	POOLING_MEAN,
	POOLING_FIRST,
	POOLING_LAST
} Pooling;

/* The llama3 and longrope rules are not here: a file holds their effect as tensors. */
typedef struct RopeConfig
{
	float base;
	float local_base; /* 0 if the layers with a sliding window have no RoPE of their own */
	float factor;	  /* angles are divided by this */
	float magnitude;  /* sines and cosines are multiplied by this */
	int original_context;

	/* YaRN spares the pairs that turn often in the original context, and fades in between. */
	bool yarn;
	float fast_turns;
	float slow_turns;
} RopeConfig;

typedef struct ModelConfig
{
	const Architecture *architecture;
	int nlayers;
	int width;
	int ffn_width;
	int nheads;
	int nkv_heads;
	int head_size;
	int rope_size; /* the dimensions of a head that turn */
	int vocabulary;
	int context_length; /* the most that it can run */
	float norm_epsilon;
	RopeConfig rope;

	int window; /* the keys that a query sees in a sliding layer, its own included */
	bool slides[MODEL_MAX_LAYERS];
	bool rotates[MODEL_MAX_LAYERS];

	double score_divisor;
	float embedding_scale;
	float residual_scale; /* of each branch */
	float logit_divisor;
	float logit_cap; /* 0 for none */

	bool is_for_embedding; /* an encoder, or a decoder that states its pooling: it has no head */
	Pooling pooling;	   /* unless stated, the mean for an encoder and the last for a decoder */
} ModelConfig;

/* Reads the keys alone, so it leaves the vocabulary's size at 0. */
extern bool model_read_config(ModelConfig *config, const Gguf *gguf, InferError *err);

#endif
