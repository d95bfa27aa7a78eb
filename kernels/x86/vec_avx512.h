/*
 * vec_avx512.h
 *		Sixteen lanes in one AVX-512 register.
 */
#ifndef INFER_VEC_AVX512_H
#define INFER_VEC_AVX512_H

#include "kernels/x86/intrinsics.h"

/* Tiles that fit 32 registers. */
#define TILE_QUERIES 6
#define FLOAT_TILE_ROWS 4
#define FLOAT_TILE_TOKENS 6

typedef __m512 Vec;
typedef __m512i Ints;
typedef uint16_t Mask;

#define vec_set _mm512_set1_ps
#define vec_load _mm512_loadu_ps
#define vec_store _mm512_storeu_ps
#define vec_add _mm512_add_ps
#define vec_sub _mm512_sub_ps
#define vec_mul _mm512_mul_ps
#define vec_div _mm512_div_ps
#define vec_min _mm512_min_ps
#define vec_max _mm512_max_ps
#define vec_fma _mm512_fmadd_ps
#define vec_bits _mm512_castps_si512
#define vec_from_bits _mm512_castsi512_ps
#define vec_from_ints _mm512_cvtepi32_ps
#define vec_to_ints _mm512_cvtps_epi32
#define ints_set _mm512_set1_epi32
#define ints_add _mm512_add_epi32
#define ints_sub _mm512_sub_epi32
#define ints_mul _mm512_mullo_epi32
#define ints_and _mm512_and_si512
#define ints_or _mm512_or_si512
#define ints_xor _mm512_xor_si512
#define ints_left _mm512_slli_epi32
#define ints_right _mm512_srli_epi32
#define ints_right_signed _mm512_srai_epi32

INLINE Ints
ints_count_up(void)
{
	return _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
}

INLINE Ints
ints_load_int8(const void *from)
{
	return _mm512_cvtepi8_epi32(load_128(from));
}

INLINE Ints
ints_load_uint16(const void *from)
{
	return _mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}

/* The lanes must fit, here and below. */
INLINE __m256i
ints_to_int16(Ints x)
{
	return _mm512_cvtepi32_epi16(x);
}

INLINE void
ints_store_int8(void *to, Ints x)
{
	_mm_storeu_si128(to, _mm512_cvtepi32_epi8(x));
}

INLINE Vec
vec_load_half(const void *from)
{
	return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE void
vec_store_half(void *to, Vec x)
{
	_mm256_storeu_si256(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE Vec
vec_swap_pairs(Vec x)
{
	return _mm512_permute_ps(x, 0xb1);
}

INLINE Mask
vec_at_least(Vec x, Vec floor)
{
	return _mm512_cmp_ps_mask(x, floor, _CMP_GE_OQ);
}

INLINE Mask
mask_from_bits(uint32_t bits)
{
	return (Mask) bits;
}

INLINE uint32_t
mask_bits(Mask mask)
{
	return mask;
}

INLINE Vec
vec_select(Mask mask, Vec if_set, Vec if_clear)
{
	return _mm512_mask_mov_ps(if_clear, mask, if_set);
}

INLINE float
vec_sum(Vec x)
{
	return sum_8(_mm256_add_ps(_mm512_castps512_ps256(x), _mm512_extractf32x8_ps(x, 1)));
}

/* No lane may be a NaN. */
INLINE float
vec_greatest(Vec x)
{
	return greatest_8(_mm256_max_ps(_mm512_castps512_ps256(x), _mm512_extractf32x8_ps(x, 1)));
}

#endif
