/*
 * quantize.c
 *		Weights from one type to another, by way of floats.
 *
 * The bytes equal those of the gguf Python package, and are the same on every machine: a model
 * file is known by its checksum.  The loops over a block have no branches, so that the compiler
 * can vectorize them.
 */
#include "import/quantize.h"

#include <math.h>

#include "base/common.h"

#define BLOCK_WEIGHTS 32

static uint16_t
load_uint16(const char *bytes, size_t i)
{
	uint16_t bits;

	memcpy(&bits, bytes + i * sizeof bits, sizeof bits);
	return bits;
}

void
widen_weights(TensorType type, const void *from, float *to, size_t count)
{
	if (type == TENSOR_F32)
		memcpy(to, from, count * sizeof(float));
	else if (type == TENSOR_F16)
		for (size_t i = 0; i < count; i++)
			to[i] = half_to_float(load_uint16(from, i));
	else
		for (size_t i = 0; i < count; i++)
			to[i] = bfloat_to_float(load_uint16(from, i));
}

/* Magnitudes order as their bits do, with NaN above all, so a NaN is never lost. */
static inline float
largest_magnitude(const float *weights, size_t count)
{
	int32_t largest = 0;

	for (size_t i = 0; i < count; i++)
	{
		int32_t bits = (int32_t) (float_to_bits(weights[i]) & INT32_MAX);

		largest = MAX_OF(largest, bits);
	}
	return float_from_bits(largest);
}

static bool
half_is_finite(Half half)
{
	return (half & 0x7c00) != 0x7c00;
}

/* A scale too small to invert is zero as a Half, so its block may as well hold zeros. */
static float
inverse_of(float scale)
{
	return fabsf(scale) > 0x1p-128f ? 1 / scale : 0;
}

static bool
quantize_q8_0(const float *restrict weights, BlockQ8_0 *restrict block)
{
	float scale = largest_magnitude(weights, BLOCK_WEIGHTS) / 127;
	float inverse = inverse_of(scale);

	block->scale = float_to_half(scale);
	if (!half_is_finite(block->scale))
		return false;
	for (int i = 0; i < BLOCK_WEIGHTS; i++)
	{
		/* Ties go away from zero.  Adding 0.5 itself would also carry the float just below it. */
		float scaled = weights[i] * inverse;

		block->q[i] = (int8_t) (scaled + copysignf(0x1.fffffep-2f, scaled));
	}
	return true;
}

/* The first weight of the largest magnitude becomes -8, which has no positive counterpart. */
static bool
quantize_q4_0(const float *restrict weights, BlockQ4_0 *restrict block)
{
	float largest = largest_magnitude(weights, BLOCK_WEIGHTS);
	const float *extreme = weights;
	float inverse;

	if (!half_is_finite(float_to_half(largest / 8)))
		return false;
	while (fabsf(*extreme) != largest)
		extreme++;
	block->scale = float_to_half(*extreme / -8);
	inverse = inverse_of(*extreme / -8);
	for (int i = 0; i < BLOCK_WEIGHTS / 2; i++)
	{
		int low = (int) (weights[i] * inverse + 8.5f);
		int high = (int) (weights[i + BLOCK_WEIGHTS / 2] * inverse + 8.5f);

		block->q[i] = (uint8_t) (MIN_OF(low, 15) | MIN_OF(high, 15) << 4);
	}
	return true;
}

static bool
quantize_f16(const float *weights, Half *halves, size_t count)
{
	bool finite = true;

	for (size_t i = 0; i < count; i++)
	{
		halves[i] = float_to_half(weights[i]);
		finite &= half_is_finite(halves[i]);
	}
	return finite;
}

bool
quantize_weights(TensorType type, const float *from, void *to, size_t count)
{
	bool fits = true;

	if (type == TENSOR_F16)
		return quantize_f16(from, to, count);
	if (type == TENSOR_F32)
	{
		memcpy(to, from, count * sizeof(float));
		return isfinite(largest_magnitude(from, count));
	}
	for (size_t i = 0; i < count / BLOCK_WEIGHTS; i++, from += BLOCK_WEIGHTS)
		fits &= type == TENSOR_Q8_0 ? quantize_q8_0(from, (BlockQ8_0 *) to + i)
									: quantize_q4_0(from, (BlockQ4_0 *) to + i);
	return fits;
}
