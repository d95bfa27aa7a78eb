/*
 * scalar.h
 *		The float functions inside the kernels, for one value.
 *
 * kernels/simd repeats each of these step for step, with the same constants.
 */
#ifndef INFER_REF_SCALAR_H
#define INFER_REF_SCALAR_H

#include <math.h>

#include "kernels/half.h"

#define LOG2E_FLOAT 1.44269504f
/* Adding this leaves a small number's nearest integer in the low bits of the sum. */
#define ROUNDING_BIAS 0x1.8p23f
/* Powers of two stop here, so that their products stay clear of slow subnormals. */
#define EXP2_LIMIT 64.0f
#define SQRT_HALF_BITS 0x3f3504f3u
#define MIX_FIRST 0x85ebca6bu
#define MIX_SECOND 0xc2b2ae35u

/* Minimax fits, highest power first.  2^r on [-1/2, 1/2], to a relative 1e-7: */
static const float exp2_terms[6] = {0.00132647269f, 0.00967151266f, 0.0555073374f,
									0.240222421f,	0.693146978f,	1.0f};
/* log2(1 + f) / f for 1 + f within a factor of sqrt(2) of 1, to a relative 1e-6: */
static const float log2_terms[7] = {0.171624364f, -0.269320144f, 0.295699547f, -0.359371652f,
									0.480626767f, -0.721363576f, 1.44269645f};

/*
 * Every activation is x / (1 + 2^(x * P(x^2))), with its own polynomial P.  The first two are that
 * by definition, and the third is a minimax fit, to an absolute 1e-6.
 */
static const float silu_terms[1] = {-LOG2E_FLOAT};
static const float gelu_tanh_terms[2] = {-0.10294324f, -2.3022082f};
static const float gelu_terms[6] = {1.29534499e-07f, -7.11767962e-06f, 0.000127271996f,
									0.000202139432f, -0.104981445f,	   -2.30215192f};
/* From here on a GELU is x or 0 to the last bit that counts, and the fit would turn back. */
#define GELU_MAX_SQUARE 36.0f

#define NTERMS(terms) ((int) (sizeof(terms) / sizeof(float)))

/* Defines a table entry from the file's own activate(). */
#define ACTIVATION_KERNEL(name) \
	static void name(float *x, const float *factors, int n) \
	{ \
		activate(name##_terms, NTERMS(name##_terms), x, factors, n); \
	}

/* Like x86's instructions, these give b if either is a NaN. */
static inline float
scalar_max(float a, float b)
{
	return a > b ? a : b;
}

static inline float
scalar_min(float a, float b)
{
	return a < b ? a : b;
}

static inline float
scalar_clamp(float x, float least, float most)
{
	return scalar_min(scalar_max(x, least), most);
}

/* To nearest, ties to even, for magnitudes below 2^22. */
static inline float
scalar_round(float x)
{
	return (x + ROUNDING_BIAS) - ROUNDING_BIAS;
}

static inline float
scalar_polynomial(const float *terms, int nterms, float x)
{
	float sum = terms[0];

	for (int i = 1; i < nterms; i++)
		sum = fmaf(sum, x, terms[i]);
	return sum;
}

static inline float
scalar_exp2(float x)
{
	float clamped = scalar_clamp(x, -EXP2_LIMIT, EXP2_LIMIT);
	float biased = clamped + ROUNDING_BIAS;
	float rest = clamped - (biased - ROUNDING_BIAS);
	float power = scalar_polynomial(exp2_terms, NTERMS(exp2_terms), rest);

	return float_from_bits(float_to_bits(power) + (float_to_bits(biased) << 23));
}

/* scalar_exp2() for a whole n that is not positive. */
static inline float
scalar_power_of_two(float n)
{
	float biased = scalar_max(n, -EXP2_LIMIT) + ROUNDING_BIAS;

	return float_from_bits(float_to_bits(1) + (float_to_bits(biased) << 23));
}

/* For positive normal numbers. */
static inline float
scalar_log2(float x)
{
	int32_t exponent = (int32_t) (float_to_bits(x) - SQRT_HALF_BITS) >> 23;
	float rest = float_from_bits(float_to_bits(x) - ((uint32_t) exponent << 23)) - 1;

	return fmaf(scalar_polynomial(log2_terms, NTERMS(log2_terms), rest), rest, (float) exponent);
}

/* Turns dimensions i and j together. */
static inline void
scalar_rotate(float *x, const float *cosines, const float *sines, int i, int j)
{
	float first = x[i];

	x[i] = fmaf(x[j], sines[i], first * cosines[i]);
	x[j] = fmaf(first, sines[j], x[j] * cosines[j]);
}

static inline uint32_t
scalar_mix(uint32_t x)
{
	x = (x ^ x >> 16) * MIX_FIRST;
	x = (x ^ x >> 13) * MIX_SECOND;
	return x ^ x >> 16;
}

/* Depends on the key and the token alone, so tokens may be tried in any order or not at all. */
static inline float
scalar_gumbel(uint64_t key, uint32_t token)
{
	uint32_t hash = scalar_mix(scalar_mix(token + (uint32_t) key) ^ (uint32_t) (key >> 32));
	float uniform = (float) (hash >> 8 | 1) * 0x1p-24f; /* never 0 or 1 */

	return -scalar_log2(0 - scalar_log2(uniform));
}

/*
 * The scale for activations whose greatest magnitude is given.  Its last two bits are clear,
 * which makes its product with ROUNDING_BIAS exact: the AVX-512 products depend on that.  Blocks
 * next to zero become zero, so no product with a scale is ever subnormal.
 */
static inline float
scalar_activation_scale(float magnitude)
{
	float scale = scalar_min(magnitude, 0x1p64f) * (1.0f / 127);

	return magnitude > 0x1p-64f ? float_from_bits(float_to_bits(scale) & ~3u) : 0;
}

#endif
