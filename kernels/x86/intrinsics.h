/*
 * intrinsics.h
 *		The x86 intrinsics, and the 256-bit helpers that the levels share.
 */
#ifndef INFER_X86_INTRINSICS_H
#define INFER_X86_INTRINSICS_H

/* The tests bring their own, to run a level on a CPU that lacks it. */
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

#endif
