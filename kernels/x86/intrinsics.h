/*
 * intrinsics.h
 *		The x86 intrinsics, and the 256-bit helpers that both levels use.
 */
#ifndef INFER_X86_INTRINSICS_H
#define INFER_X86_INTRINSICS_H

/* The tests bring their own, to run AVX-512 code on a CPU that lacks it. */
#ifndef EMULATED_INTRINSICS
#include <immintrin.h>
#endif

#include "kernels/simd/simd.h"

INLINE __m128i
load_128(const void *from)
{
	return _mm_loadu_si128((const __m128i *) from);
}

/* The last three rounds of kernels_sum_lanes(). */
INLINE float
sum_8(__m256 x)
{
	__m128 four = _mm_add_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
	__m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));

	return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

INLINE float
greatest_8(__m256 x)
{
	__m128 four = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
	__m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));

	return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

INLINE uint64_t
load_half(const char *from)
{
	Half half;

	memcpy(&half, from, sizeof half);
	return half;
}

/* The integer units are idle in a product, so they do the gathering. */
INLINE long long
gather_4_halves(const char *first, size_t stride)
{
	return (long long) (load_half(first) | load_half(first + stride) << 16 |
						load_half(first + 2 * stride) << 32 | load_half(first + 3 * stride) << 48);
}

INLINE __m128i
gather_8_halves(const char *first, size_t stride)
{
	return _mm_set_epi64x(gather_4_halves(first + 4 * stride, stride),
						  gather_4_halves(first, stride));
}

#endif
