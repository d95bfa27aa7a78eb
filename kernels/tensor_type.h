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
	TENSOR_Q4_1 = 3,
	TENSOR_Q5_0 = 6,
	TENSOR_Q5_1 = 7,
	TENSOR_Q8_0 = 8,
	TENSOR_Q2_K = 10,
	TENSOR_Q3_K = 11,
	TENSOR_Q4_K = 12,
	TENSOR_Q5_K = 13,
	TENSOR_Q6_K = 14,
	TENSOR_IQ4_NL = 20,
	TENSOR_IQ4_XS = 23,
	TENSOR_BF16 = 30,
	TENSOR_TYPE_LIMIT = 43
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

/* As BlockQ4_0, but scale * nibble + offset. */
typedef struct BlockQ4_1
{
	Half scale;
	Half offset;
	uint8_t q[16];
} BlockQ4_1;

/* As BlockQ4_0, with bit i of "high" as the fifth bit of weight i: scale * (q - 16). */
typedef struct BlockQ5_0
{
	Half scale;
	uint8_t high[4];
	uint8_t low[16];
} BlockQ5_0;

/* As BlockQ5_0, but scale * q + offset. */
typedef struct BlockQ5_1
{
	Half scale;
	Half offset;
	uint8_t high[4];
	uint8_t low[16];
} BlockQ5_1;

/* As BlockQ4_0, but scale * iq4_values[nibble]. */
typedef BlockQ4_0 BlockIQ4_NL;

extern const int8_t iq4_values[16];

/*
 * The other types hold 256 weights, in groups of 16 or 32 that each have a small integer scale s
 * and perhaps a minimum m.  Their bits lie in planes of 32 bytes, in which byte i belongs to the
 * weights i, i + 32 and so on, from its low bits up.
 */

/* Groups of 16: scale * s * q - min_scale * m.  A group's byte has s low and m high. */
typedef struct BlockQ2_K
{
	uint8_t groups[16];
	uint8_t q[2][32];
	Half scale;
	Half min_scale;
} BlockQ2_K;

/* Groups of 16: scale * (s - 32) * (q - 4).  The six bits of s lie in planes of 8 and 4 bytes. */
typedef struct BlockQ3_K
{
	uint8_t high[32];
	uint8_t low[2][32];
	uint8_t groups_low[8];
	uint8_t groups_high[4];
	Half scale;
} BlockQ3_K;

/*
 * Groups of 32: scale * s * q - min_scale * m.  The first four groups have s and m in the low six
 * bits of scales[] and mins[].  The last four have their top two bits above those, and their low
 * four in nibbles[], s low and m high.
 */
typedef struct HeadQ4_K
{
	Half scale;
	Half min_scale;
	uint8_t scales[4];
	uint8_t mins[4];
	uint8_t nibbles[4];
} HeadQ4_K;

typedef struct BlockQ4_K
{
	HeadQ4_K head;
	uint8_t q[4][32];
} BlockQ4_K;

typedef struct BlockQ5_K
{
	HeadQ4_K head;
	uint8_t high[32];
	uint8_t low[4][32];
} BlockQ5_K;

/* Groups of 16: scale * s * (q - 32).  The low four bits lie in planes of 64 bytes. */
typedef struct BlockQ6_K
{
	uint8_t low[2][64];
	uint8_t high[2][32];
	int8_t groups[16];
	Half scale;
} BlockQ6_K;

/* Groups of 32, each laid out as in BlockIQ4_NL: scale * (s - 32) * iq4_values[nibble]. */
typedef struct BlockIQ4_XS
{
	Half scale;
	uint16_t groups_high;  /* two bits of each s */
	uint8_t groups_low[4]; /* four bits of each s */
	uint8_t q[8][16];
} BlockIQ4_XS;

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
