/*
 * vec_avx2.h
 *		Sixteen lanes in two AVX2 registers.  vec_avx512.h says what each function requires.
 */
#ifndef INFER_VEC_AVX2_H
#define INFER_VEC_AVX2_H

#include "kernels/x86/intrinsics.h"

/* Tiles that fit 16 registers. */
#define TILE_QUERIES 3
#define UNROLLED_ROWS _Pragma("GCC unroll 1") /* unrolled, attention spills its sums */
#define FLOAT_TILE_ROWS 2
#define FLOAT_TILE_TOKENS 2

typedef struct Vec
{
	__m256 low, high;
} Vec;

typedef struct Ints
{
	__m256i low, high;
} Ints;

typedef Vec Mask; /* in the sign bits */

#define LANEWISE_1(Result, name, Argument, intrinsic) \
	INLINE Result name(Argument x) \
	{ \
		return (Result){intrinsic(x.low), intrinsic(x.high)}; \
	}
#define LANEWISE_2(Type, name, intrinsic) \
	INLINE Type name(Type a, Type b) \
	{ \
		return (Type){intrinsic(a.low, b.low), intrinsic(a.high, b.high)}; \
	}
#define LANEWISE_SHIFT(name, intrinsic) \
	INLINE Ints name(Ints x, int bits) \
	{ \
		return (Ints){intrinsic(x.low, bits), intrinsic(x.high, bits)}; \
	}

LANEWISE_2(Vec, vec_add, _mm256_add_ps)
LANEWISE_2(Vec, vec_sub, _mm256_sub_ps)
LANEWISE_2(Vec, vec_mul, _mm256_mul_ps)
LANEWISE_2(Vec, vec_div, _mm256_div_ps)
LANEWISE_2(Vec, vec_min, _mm256_min_ps)
LANEWISE_2(Vec, vec_max, _mm256_max_ps)
LANEWISE_1(Ints, vec_bits, Vec, _mm256_castps_si256)
LANEWISE_1(Vec, vec_from_bits, Ints, _mm256_castsi256_ps)
LANEWISE_1(Vec, vec_from_ints, Ints, _mm256_cvtepi32_ps)
LANEWISE_1(Ints, vec_to_ints, Vec, _mm256_cvtps_epi32)
LANEWISE_2(Ints, ints_add, _mm256_add_epi32)
LANEWISE_2(Ints, ints_sub, _mm256_sub_epi32)
LANEWISE_2(Ints, ints_mul, _mm256_mullo_epi32)
LANEWISE_2(Ints, ints_and, _mm256_and_si256)
LANEWISE_2(Ints, ints_or, _mm256_or_si256)
LANEWISE_2(Ints, ints_xor, _mm256_xor_si256)
LANEWISE_SHIFT(ints_left, _mm256_slli_epi32)
LANEWISE_SHIFT(ints_right, _mm256_srli_epi32)
LANEWISE_SHIFT(ints_right_signed, _mm256_srai_epi32)

INLINE Vec
vec_set(float x)
{
	return (Vec){_mm256_set1_ps(x), _mm256_set1_ps(x)};
}

INLINE Vec
vec_load(const float *from)
{
	return (Vec){_mm256_loadu_ps(from), _mm256_loadu_ps(from + 8)};
}

INLINE void
vec_store(float *to, Vec x)
{
	_mm256_storeu_ps(to, x.low);
	_mm256_storeu_ps(to + 8, x.high);
}

INLINE Vec
vec_fma(Vec a, Vec b, Vec c)
{
	return (Vec){_mm256_fmadd_ps(a.low, b.low, c.low), _mm256_fmadd_ps(a.high, b.high, c.high)};
}

INLINE Ints
ints_set(int32_t x)
{
	return (Ints){_mm256_set1_epi32(x), _mm256_set1_epi32(x)};
}

INLINE Ints
ints_count_up(void)
{
	return (Ints){_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
				  _mm256_setr_epi32(8, 9, 10, 11, 12, 13, 14, 15)};
}

INLINE Ints
ints_load_int8(const void *from)
{
	const char *bytes = from;

	return (Ints){_mm256_cvtepi8_epi32(_mm_loadu_si64(bytes)),
				  _mm256_cvtepi8_epi32(_mm_loadu_si64(bytes + 8))};
}

INLINE Ints
ints_load_uint16(const void *from)
{
	const uint16_t *words = from;

	return (Ints){_mm256_cvtepu16_epi32(load_128(words)),
				  _mm256_cvtepu16_epi32(load_128(words + 8))};
}

/* Packing works within 128-bit halves, so the middle quarters must change places. */
INLINE __m256i
ints_to_int16(Ints x)
{
	return _mm256_permute4x64_epi64(_mm256_packs_epi32(x.low, x.high), 0xd8);
}

INLINE void
ints_store_int8(void *to, Ints x)
{
	__m256i words = ints_to_int16(x);

	_mm_storeu_si128(
		to, _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1)));
}

INLINE Vec
vec_load_half(const void *from)
{
	const Half *halves = from;

	return (Vec){_mm256_cvtph_ps(load_128(halves)), _mm256_cvtph_ps(load_128(halves + 8))};
}

INLINE void
vec_store_half(void *to, Vec x)
{
	_mm_storeu_si128(to, _mm256_cvtps_ph(x.low, _MM_FROUND_TO_NEAREST_INT));
	_mm_storeu_si128((__m128i *) to + 1, _mm256_cvtps_ph(x.high, _MM_FROUND_TO_NEAREST_INT));
}

INLINE Vec
vec_swap_pairs(Vec x)
{
	return (Vec){_mm256_permute_ps(x.low, 0xb1), _mm256_permute_ps(x.high, 0xb1)};
}

INLINE Mask
vec_at_least(Vec x, Vec floor)
{
	return (Mask){_mm256_cmp_ps(x.low, floor.low, _CMP_GE_OQ),
				  _mm256_cmp_ps(x.high, floor.high, _CMP_GE_OQ)};
}

INLINE Mask
mask_from_bits(uint32_t bits)
{
	__m256i all = _mm256_set1_epi32((int) bits);
	Ints shifts = ints_sub(ints_set(31), ints_count_up());

	return vec_from_bits(
		(Ints){_mm256_sllv_epi32(all, shifts.low), _mm256_sllv_epi32(all, shifts.high)});
}

INLINE uint32_t
mask_bits(Mask mask)
{
	return _mm256_movemask_ps(mask.low) | _mm256_movemask_ps(mask.high) << 8;
}

INLINE Vec
vec_select(Mask mask, Vec if_set, Vec if_clear)
{
	return (Vec){_mm256_blendv_ps(if_clear.low, if_set.low, mask.low),
				 _mm256_blendv_ps(if_clear.high, if_set.high, mask.high)};
}

INLINE float
vec_sum(Vec x)
{
	return sum_8(_mm256_add_ps(x.low, x.high));
}

INLINE float
vec_greatest(Vec x)
{
	return greatest_8(_mm256_max_ps(x.low, x.high));
}

#endif
