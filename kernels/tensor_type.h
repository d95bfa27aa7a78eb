/*
 * tensor_type.h
 *		The ways in which weights are stored, numbered and laid out as in a GGUF file.
 */
#ifndef INFER_TENSOR_TYPE_H
#define INFER_TENSOR_TYPE_H

#include <stdbool.h>
#include <stddef.h>

#include "kernels/half.h"

typedef enum TensorType
{
	TENSOR_F32 = 0,
	TENSOR_F16 = 1,
	TENSOR_Q4_0 = 2,
	TENSOR_Q8_0 = 8,
	TENSOR_Q6_K = 14,
	TENSOR_BF16 = 30,
	TENSOR_TYPE_LIMIT = 40
} TensorType;

/* Weight i is scale * q[i]. */
typedef struct BlockQ8_0
{
	Half scale;
	int8_t q[32];
} BlockQ8_0;

/* Byte i holds weight i in its low nibble and i + 16 in its high one: scale * (nibble - 8). */
typedef struct BlockQ4_0
{
	Half scale;
	uint8_t q[16];
} BlockQ4_0;

/* 256 weights of six bits q: scale * group_scales[i / 16] * (q - 32). */
typedef struct BlockQ6_K
{
	uint8_t low[128];
	uint8_t high[64];
	int8_t group_scales[16];
	Half scale;
} BlockQ6_K;

/* Where the low four bits and the high two of 32 weights lie in a BlockQ6_K. */
typedef struct Q6Place
{
	int low_at;
	int low_shift;
	int high_at;
	int high_shift;
} Q6Place;

static inline Q6Place
q6_k_place(int eighth)
{
	int half = eighth / 4;
	int quarter = eighth % 4;

	return (Q6Place){64 * half + 32 * (quarter % 2), 4 * (quarter / 2), 32 * half, 2 * quarter};
}

static inline bool
tensor_type_is_float(TensorType type)
{
	return type == TENSOR_F32 || type == TENSOR_F16 || type == TENSOR_BF16;
}

typedef struct TensorTypeInfo
{
	const char *name;  /* in lower case */
	int block_weights; /* 1 for floats */
	int block_bytes;
} TensorTypeInfo;

/* Describes every type that GGUF defines, whether or not we can run it; otherwise NULL. */
extern const TensorTypeInfo *tensor_type_info(uint32_t type);

/* The bytes in a row of a defined type. */
extern size_t tensor_row_bytes(TensorType type, size_t columns);

#endif
