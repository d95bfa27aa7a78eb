/*
 * vec_neon.h
 *		Sixteen lanes in four NEON registers.  x86/vec_avx512.h says what each function requires.
 */
#ifndef INFER_VEC_NEON_H
#define INFER_VEC_NEON_H

#include <arm_neon.h>

#include "kernels/simd/simd.h"

/* Tiles that fit 32 registers. */
#define TILE_QUERIES 3
#define FLOAT_TILE_ROWS 2
#define FLOAT_TILE_TOKENS 2

typedef struct Vec
{
	float32x4_t a, b, c, d;
} Vec;

/* Unsigned, so that arithmetic wraps. */
typedef struct Ints
{
	uint32x4_t a, b, c, d;
} Ints;

typedef Ints Mask; /* all ones or all zeros in each lane */

#define LANEWISE_1(Result, name, Argument, function) \
	INLINE Result name(Argument x) \
	{ \
		return (Result){function(x.a), function(x.b), function(x.c), function(x.d)}; \
	}
#define LANEWISE_2(Result, name, Argument, function) \
	INLINE Result name(Argument x, Argument y) \
	{ \
		return (Result){function(x.a, y.a), function(x.b, y.b), function(x.c, y.c), \
						function(x.d, y.d)}; \
	}
#define LANEWISE_SHIFT(name, function) \
	INLINE Ints name(Ints x, int bits) \
	{ \
		return (Ints){function(x.a, bits), function(x.b, bits), function(x.c, bits), \
					  function(x.d, bits)}; \
	}

/* Neither fmax nor fmaxnm treats NaNs and zeros as scalar_max() does. */
INLINE float32x4_t
max_4(float32x4_t x, float32x4_t y)
{
	return vbslq_f32(vcgtq_f32(x, y), x, y);
}

INLINE float32x4_t
min_4(float32x4_t x, float32x4_t y)
{
	return vbslq_f32(vcltq_f32(x, y), x, y);
}

#define FROM_INTS(x) vcvtq_f32_s32((int32x4_t) (x))
#define TO_INTS(x) ((uint32x4_t) vcvtnq_s32_f32(x))
#define LEFT(x, bits) ((x) << (bits))
#define RIGHT(x, bits) ((x) >> (bits))
#define RIGHT_SIGNED(x, bits) ((uint32x4_t) ((int32x4_t) (x) >> (bits)))

LANEWISE_2(Vec, vec_add, Vec, vaddq_f32)
LANEWISE_2(Vec, vec_sub, Vec, vsubq_f32)
LANEWISE_2(Vec, vec_mul, Vec, vmulq_f32)
LANEWISE_2(Vec, vec_div, Vec, vdivq_f32)
LANEWISE_2(Vec, vec_min, Vec, min_4)
LANEWISE_2(Vec, vec_max, Vec, max_4)
LANEWISE_2(Mask, vec_at_least, Vec, vcgeq_f32)
LANEWISE_1(Vec, vec_swap_pairs, Vec, vrev64q_f32)
LANEWISE_1(Ints, vec_bits, Vec, vreinterpretq_u32_f32)
LANEWISE_1(Vec, vec_from_bits, Ints, vreinterpretq_f32_u32)
LANEWISE_1(Vec, vec_from_ints, Ints, FROM_INTS)
LANEWISE_1(Ints, vec_to_ints, Vec, TO_INTS)
LANEWISE_2(Ints, ints_add, Ints, vaddq_u32)
LANEWISE_2(Ints, ints_sub, Ints, vsubq_u32)
LANEWISE_2(Ints, ints_mul, Ints, vmulq_u32)
LANEWISE_2(Ints, ints_and, Ints, vandq_u32)
LANEWISE_2(Ints, ints_or, Ints, vorrq_u32)
LANEWISE_2(Ints, ints_xor, Ints, veorq_u32)
LANEWISE_SHIFT(ints_left, LEFT)
LANEWISE_SHIFT(ints_right, RIGHT)
LANEWISE_SHIFT(ints_right_signed, RIGHT_SIGNED)

INLINE Vec
vec_set(float x)
{
	float32x4_t four = vdupq_n_f32(x);

	return (Vec){four, four, four, four};
}

INLINE Vec
vec_load(const float *from)
{
	return (Vec){vld1q_f32(from), vld1q_f32(from + 4), vld1q_f32(from + 8), vld1q_f32(from + 12)};
}

INLINE void
vec_store(float *to, Vec x)
{
	vst1q_f32(to, x.a);
	vst1q_f32(to + 4, x.b);
	vst1q_f32(to + 8, x.c);
	vst1q_f32(to + 12, x.d);
}

INLINE Vec
vec_fma(Vec x, Vec y, Vec sum)
{
	return (Vec){vfmaq_f32(sum.a, x.a, y.a), vfmaq_f32(sum.b, x.b, y.b), vfmaq_f32(sum.c, x.c, y.c),
				 vfmaq_f32(sum.d, x.d, y.d)};
}

INLINE Ints
ints_set(int32_t x)
{
	uint32x4_t four = vdupq_n_u32((uint32_t) x);

	return (Ints){four, four, four, four};
}

INLINE Ints
ints_count_up(void)
{
	return (Ints){{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}, {12, 13, 14, 15}};
}

INLINE Ints
ints_load_int8(const void *from)
{
	int8x16_t bytes = vld1q_s8(from);
	int16x8_t low = vmovl_s8(vget_low_s8(bytes));
	int16x8_t high = vmovl_high_s8(bytes);

	return (Ints){(uint32x4_t) vmovl_s16(vget_low_s16(low)), (uint32x4_t) vmovl_high_s16(low),
				  (uint32x4_t) vmovl_s16(vget_low_s16(high)), (uint32x4_t) vmovl_high_s16(high)};
}

INLINE Ints
ints_load_uint16(const void *from)
{
	uint16x8_t low = vld1q_u16(from);
	uint16x8_t high = vld1q_u16((const uint16_t *) from + 8);

	return (Ints){vmovl_u16(vget_low_u16(low)), vmovl_high_u16(low), vmovl_u16(vget_low_u16(high)),
				  vmovl_high_u16(high)};
}

/* The low byte of each lane. */
INLINE uint8x16_t
ints_to_bytes(Ints x)
{
	return vuzp1q_u8((uint8x16_t) vuzp1q_u16((uint16x8_t) x.a, (uint16x8_t) x.b),
					 (uint8x16_t) vuzp1q_u16((uint16x8_t) x.c, (uint16x8_t) x.d));
}

INLINE void
ints_store_int8(void *to, Ints x)
{
	vst1q_u8(to, ints_to_bytes(x));
}

INLINE Vec
vec_load_half(const void *from)
{
	float16x8_t low = (float16x8_t) vld1q_u16(from);
	float16x8_t high = (float16x8_t) vld1q_u16((const Half *) from + 8);

	return (Vec){vcvt_f32_f16(vget_low_f16(low)), vcvt_high_f32_f16(low),
				 vcvt_f32_f16(vget_low_f16(high)), vcvt_high_f32_f16(high)};
}

INLINE void
vec_store_half(void *to, Vec x)
{
	vst1q_u16(to, (uint16x8_t) vcvt_high_f16_f32(vcvt_f16_f32(x.a), x.b));
	vst1q_u16((Half *) to + 8, (uint16x8_t) vcvt_high_f16_f32(vcvt_f16_f32(x.c), x.d));
}

INLINE Mask
mask_from_bits(uint32_t bits)
{
	const uint32x4_t first = {1, 2, 4, 8};
	uint32x4_t all = vdupq_n_u32(bits);

	return (Mask){vtstq_u32(all, first), vtstq_u32(all, first << 4), vtstq_u32(all, first << 8),
				  vtstq_u32(all, first << 12)};
}

INLINE uint32_t
mask_bits(Mask mask)
{
	const uint16x8_t first = {1, 2, 4, 8, 16, 32, 64, 128};
	uint16x8_t low = vuzp1q_u16((uint16x8_t) mask.a, (uint16x8_t) mask.b);
	uint16x8_t high = vuzp1q_u16((uint16x8_t) mask.c, (uint16x8_t) mask.d);

	return vaddvq_u16((low & first) | (high & first << 8));
}

INLINE Vec
vec_select(Mask mask, Vec if_set, Vec if_clear)
{
	return (Vec){vbslq_f32(mask.a, if_set.a, if_clear.a), vbslq_f32(mask.b, if_set.b, if_clear.b),
				 vbslq_f32(mask.c, if_set.c, if_clear.c), vbslq_f32(mask.d, if_set.d, if_clear.d)};
}

/* Halves are added to halves.  vaddvq_f32 would add neighbours. */
INLINE float
vec_sum(Vec x)
{
	float32x4_t four = (x.a + x.c) + (x.b + x.d);

	return vpadds_f32(vget_low_f32(four) + vget_high_f32(four));
}

INLINE float
vec_greatest(Vec x)
{
	return vmaxvq_f32(vmaxq_f32(vmaxq_f32(x.a, x.c), vmaxq_f32(x.b, x.d)));
}

#endif
