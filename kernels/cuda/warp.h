/*
 * warp.h
 *		What the lanes of a warp do together in several kernels.
 */
#ifndef INFER_CUDA_WARP_H
#define INFER_CUDA_WARP_H

#include "kernels/cuda/interface.h"

#define LANE (THREAD & (WARP - 1))
#define WARP_NUMBER ((int) ((unsigned) THREAD / WARP))

/* Each of these moves in one instruction. */
typedef struct __attribute__((aligned(8))) WordPair
{
	uint32_t at[2];
} WordPair;

typedef struct __attribute__((aligned(16))) Words
{
	uint32_t at[4];
} Words;

typedef struct __attribute__((aligned(16))) Floats
{
	float at[4];
} Floats;

DEVICE int
lesser(int a, int b)
{
	return a < b ? a : b;
}

DEVICE int
greater(int a, int b)
{
	return a > b ? a : b;
}

DEVICE float *
row_of(DeviceRows rows, int row)
{
	return rows.floats + row * rows.stride;
}

DEVICE float
shuffle_float(float x, int distance)
{
	return float_from_bits(shuffle_xor(float_to_bits(x), distance));
}

/* Integers in the order of the floats, NaNs apart. */
DEVICE int
float_rank(float x)
{
	int bits = (int) float_to_bits(x);

	return bits < 0 ? bits ^ INT32_MAX : bits;
}

DEVICE float
ranked_float(int rank)
{
	return float_from_bits((uint32_t) (rank < 0 ? rank ^ INT32_MAX : rank));
}

/* kernels_sum_lanes(), of each half of the warp. */
DEVICE float
sum_lanes(float sum)
{
	UNROLLED
	for (int width = SUM_LANES / 2; width > 0; width /= 2)
		sum += shuffle_float(sum, width);
	return sum;
}

/* Goes on with this lane's partial sum, of some floats or of their squares. */
DEVICE float
add_to_lane(float sum, const float *x, int count, bool squares)
{
	UNROLLED_BY(16)
	for (int i = LANE % SUM_LANES; i < count; i += SUM_LANES)
	{
		float term = LOAD(x[i]);

		sum = squares ? fmaf(term, term, sum) : sum + term;
	}
	return sum;
}

DEVICE float
rms_scale(float squares, int width, float epsilon)
{
	return 1 / sqrtf(squares / (float) width + epsilon);
}

DEVICE void
quantize_block(const DeviceInput *to, int64_t at, float x)
{
	float magnitude = float_from_bits(warp_max(float_to_bits(scalar_max(fabsf(x), 0))));
	float scale = scalar_activation_scale(magnitude);
	int q = (int) scalar_round(scalar_clamp(x * (scale > 0 ? 1 / scale : 0), -127, 127));
	/* The two halves' sums share a word. */
	int both = warp_sum(LANE < 16 ? q : q * 65536);
	int first = (int16_t) both;
	int second = (both - first) / 65536;
	Floats terms = {
		{scale, (float) (first + second) * scale, (float) first * scale, (float) second * scale}};

	STORE(to->q[at], (int8_t) q);
	if (LANE == 0)
		STORE(((Floats *) to->terms)[at / BLOCK_SIZE], terms);
}

/* The warp's columns must be one block. */
DEVICE void
write_input(const DeviceInput *to, int row, int column, float x)
{
	int64_t at = row * to->stride + column;

	if (to->floats != NULL)
		STORE(to->floats[at], x);
	if (to->q != NULL)
		quantize_block(to, at, x);
}

#endif
