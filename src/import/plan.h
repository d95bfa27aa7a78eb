/*
 * plan.h
 *		Which tensors a converted model will have, in which order and of which type.
 */
#ifndef INFER_PLAN_H
#define INFER_PLAN_H

#include "import/hf_config.h"
#include "import/safetensors.h"

typedef struct Quantization
{
	const char *name;
	TensorType matrices;
	TensorType head;
	uint32_t file_type; /* general.file_type */
} Quantization;

typedef struct PlannedTensor
{
	const Safetensor *source;
	TensorType type;
	uint64_t rows; /* a bias has one column, so that it is reordered like its matrix */
	uint64_t columns;
	int head_size; /* if not 0, the halves of each run of this many rows are interleaved */
	bool transposed;
	bool add_one;
	const Safetensor *scales; /* of an FP8 source: one for each block, row by row */
	uint64_t block_rows;
	uint64_t block_columns;
} PlannedTensor;

typedef struct Plan
{
	size_t count;
	PlannedTensor *tensors;
} Plan;

/* NULL, with an error, if there is none of this name. */
extern const Quantization *quantization_named(const char *name, InferError *err);

/* Declares each tensor to the writer.  Fails if one is missing, misshapen or left over. */
extern bool plan_tensors(Plan *plan, const HfConfig *config, const Quantization *quantization,
						 Safetensors *sources, GgufWriter *writer, Arena *arena, InferError *err);

#endif
