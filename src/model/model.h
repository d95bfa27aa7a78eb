/*
 * model.h
 *		A model's shape and weights, checked against each other.
 *
 * Its matrices point into its Gguf, which must outlive it.  Its vectors are copies, padded with
 * zeros to a whole number of blocks.  It never changes once loaded.
 */
#ifndef INFER_MODEL_H
#define INFER_MODEL_H

#include "base/arena.h"
#include "kernels/kernels.h"
#include "model/gguf.h"

#define MODEL_MAX_HEAD_SIZE 512

/* How a family of models differs from the others.  The forward pass has no other case. */
typedef struct Architecture
{
	const char *name; /* general.architecture, and the prefix of its keys */
	RopeStyle rope_style;
} Architecture;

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
	int context_length; /* that it was trained for */
	float norm_epsilon;
	float rope_base;
	float rope_scale; /* positions are divided by this */
} ModelConfig;

typedef struct Matrix
{
	const char *data;
	const float *bias; /* one for each row, or NULL */
	TensorType type;
	int rows;
	int columns;
	size_t row_bytes;
} Matrix;

typedef struct Layer
{
	const float *attention_norm;
	Matrix query;
	Matrix key;
	Matrix value;
	Matrix attention_output;
	const float *ffn_norm;
	Matrix gate;
	Matrix up;
	Matrix down;
} Layer;

typedef struct Model
{
	ModelConfig config;
	Matrix embedding;
	Layer *layers;
	const float *output_norm;
	Matrix head;
	const double *rope_turns; /* for each pair of dimensions, full turns per position */
	Arena arena;
} Model;

/* Reads the keys alone, so it leaves the vocabulary's size at 0. */
extern bool model_read_config(ModelConfig *config, const Gguf *gguf, InferError *err);

/* Fails, naming the cause, unless we can run the file.  Reads none of the matrices. */
extern bool model_load(Model *model, const Gguf *gguf, InferError *err);
/* Safe on a zeroed Model, which is what a failed load leaves. */
extern void model_free(Model *model);

#endif
