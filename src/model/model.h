/*
 * model.h
 *		A model's weights, checked against its shape.
 *
 * Its matrices point into its Gguf, which must outlive it.  Its vectors are copies, padded with
 * zeros to a whole number of blocks.  A part that a model lacks is zeroed.  It never changes once
 * a back end has it.
 */
#ifndef INFER_MODEL_H
#define INFER_MODEL_H

#include "base/arena.h"
#include "model/config.h"

typedef struct Matrix
{
	const char *data;
	const float *bias; /* one for each row, or NULL */
	float scale;	   /* of each output, with its bias */
	TensorType type;
	int rows;
	int columns;
	size_t row_bytes;
} Matrix;

typedef struct Norm
{
	const float *weights;
	const float *bias;
} Norm;

typedef struct Embedding
{
	Matrix tokens;
	Matrix segments; /* a text is all of segment 0 */
	Matrix positions;
} Embedding;

typedef enum RopeKind
{
	ROPE_GLOBAL,
	ROPE_LOCAL, /* only beside the first */
	ROPE_KINDS,
	ROPE_NONE = ROPE_KINDS
} RopeKind;

typedef struct Rope
{
	const double *turns;	   /* for each pair of dimensions, full turns per position */
	const double *short_turns; /* longrope's, for a context within the original one */
	double magnitude;
} Rope;

typedef struct Layer
{
	int index;
	int window; /* 0 for none */
	RopeKind rope;

	Norm attention_norm;
	Matrix query;
	Matrix key;
	Matrix value;
	Norm query_norm;
	Norm key_norm;
	Matrix attention_output;
	Norm attention_post_norm;

	Norm ffn_norm;
	Matrix gate;
	Matrix up;
	Matrix down;
	Norm ffn_post_norm;
} Layer;

/* For an array's initializer. */
#define LAYER_MATRICES(layer) \
	&(layer)->query, &(layer)->key, &(layer)->value, &(layer)->attention_output, &(layer)->gate, \
		&(layer)->up, &(layer)->down

typedef struct Model
{
	ModelConfig config;
	Embedding embedding;
	Rope ropes[ROPE_KINDS];
	Layer *layers;
	Norm output_norm;
	Matrix head;
	Arena arena;
} Model;

/* Fails, naming the cause, unless we can run the file.  Reads none of the matrices. */
extern bool model_load(Model *model, const Gguf *gguf, InferError *err);
/* Promises that no sequence will be longer.  That can change the answers: see Rope. */
extern void model_limit_context(Model *model, int context_length);
/* Safe on a zeroed Model, which is what a failed load leaves. */
extern void model_free(Model *model);

#endif
