/*
 * half.h
 *		16-bit floats in portable C.  These give the same bits as the F16C instructions.
 */
#ifndef INFER_HALF_H
#define INFER_HALF_H

#include <stdint.h>
#include <string.h>

#define HALF_MAX 65504.0f

typedef uint16_t Half;

static inline float
float_from_bits(uint32_t bits)
{
	float value;

	memcpy(&value, &bits, sizeof value);
	return value;
}

static inline uint32_t
float_to_bits(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof bits);
	return bits;
}

static inline float
bfloat_to_float(uint16_t bfloat)
{
	return float_from_bits((uint32_t) bfloat << 16);
}

static inline float
half_to_float(Half half)
{
	uint32_t sign = (uint32_t) (half & 0x8000) << 16;
	uint32_t magnitude = half & 0x7fff;

	if (magnitude >= 0x7c00) /* infinity or NaN */
		return float_from_bits(sign | 0x7f800000 | magnitude << 13);
	if (magnitude < 0x0400) /* subnormal */
		return float_from_bits(sign | float_to_bits((float) magnitude * 0x1p-24f));
	return float_from_bits(sign | ((magnitude << 13) + ((127 - 15) << 23)));
}

/* Rounds to nearest, ties to even. */
static inline Half
float_to_half(float value)
{
	uint32_t sign = float_to_bits(value) >> 16 & 0x8000;
	uint32_t magnitude = float_to_bits(value) & 0x7fffffff;

	if (magnitude > 0x7f800000)
		return (Half) (sign | 0x7e00);
	if (magnitude >= float_to_bits(65520.0f))
		return (Half) (sign | 0x7c00);
	/* Beside 0.5 a float counts in units of 2^-24, so the addition rounds to a subnormal half. */
	if (magnitude < float_to_bits(0x1p-14f))
		return (Half) (sign | (float_to_bits(float_from_bits(magnitude) + 0.5f) & 0x7ff));
	magnitude += 0xfff + (magnitude >> 13 & 1);
	return (Half) (sign | ((magnitude >> 13) - ((127 - 15) << 10)));
}

#endif
