/*
 * emulation.h
 *		AVX-512 and AVX-VNNI intrinsics on an AVX2 machine: SIMDe's, and those that it lacks.
 */
#ifndef INFER_TEST_EMULATION_H
#define INFER_TEST_EMULATION_H

#define EMULATED_INTRINSICS
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/f16c.h>

#define avx_vnni_install_products emulated_install_vnni_products
#define avx512_install_floats emulated_install_floats
#define avx512_vnni_install_products emulated_install_products

typedef union Halves
{
	simde__m512 floats;
	simde__m512i ints;
	__m256 half_floats[2];
	__m256i half_ints[2];
} Halves;

#define FLOATS(x, half) ((Halves){.floats = (x)}).half_floats[half]
#define INTS(x, half) ((Halves){.ints = (x)}).half_ints[half]
#define JOIN_FLOATS(low, high) ((Halves){.half_floats = {low, high}}).floats
#define JOIN_INTS(low, high) ((Halves){.half_ints = {low, high}}).ints
#define LOW_128(x) _mm256_castsi256_si128(x)
#define HIGH_128(x) _mm256_extracti128_si256(x, 1)

/* Most are the AVX2 instruction, twice.  A newer SIMDe has some, so each is undefined first. */
#undef _mm512_cvtph_ps
#define _mm512_cvtph_ps(x) JOIN_FLOATS(_mm256_cvtph_ps(LOW_128(x)), _mm256_cvtph_ps(HIGH_128(x)))
#undef _mm512_cvtps_ph
#define _mm512_cvtps_ph(x, mode) \
	_mm256_set_m128i(_mm256_cvtps_ph(FLOATS(x, 1), mode), _mm256_cvtps_ph(FLOATS(x, 0), mode))
#undef _mm512_cvtepi32_ps
#define _mm512_cvtepi32_ps(x) \
	JOIN_FLOATS(_mm256_cvtepi32_ps(INTS(x, 0)), _mm256_cvtepi32_ps(INTS(x, 1)))
#undef _mm512_cvtps_epi32
#define _mm512_cvtps_epi32(x) \
	JOIN_INTS(_mm256_cvtps_epi32(FLOATS(x, 0)), _mm256_cvtps_epi32(FLOATS(x, 1)))
#undef _mm512_cvtepi8_epi32
#define _mm512_cvtepi8_epi32(x) \
	JOIN_INTS(_mm256_cvtepi8_epi32(x), _mm256_cvtepi8_epi32(_mm_srli_si128(x, 8)))
#undef _mm512_cvtepu16_epi32
#define _mm512_cvtepu16_epi32(x) \
	JOIN_INTS(_mm256_cvtepu16_epi32(LOW_128(x)), _mm256_cvtepu16_epi32(HIGH_128(x)))
#undef _mm512_srai_epi32
#define _mm512_srai_epi32(x, n) \
	JOIN_INTS(_mm256_srai_epi32(INTS(x, 0), n), _mm256_srai_epi32(INTS(x, 1), n))
#undef _mm512_permute_ps
#define _mm512_permute_ps(x, n) \
	JOIN_FLOATS(_mm256_permute_ps(FLOATS(x, 0), n), _mm256_permute_ps(FLOATS(x, 1), n))
#undef _mm512_extractf32x8_ps
#define _mm512_extractf32x8_ps(x, half) FLOATS(x, half)
#undef _mm512_cvtepi32_epi16
#define _mm512_cvtepi32_epi16(x) \
	_mm256_permute4x64_epi64(_mm256_packus_epi32(INTS(x, 0), INTS(x, 1)), 0xd8) /* ours fit */
#undef _mm512_cvtepi32_epi8
#define _mm512_cvtepi32_epi8(x) simde_mm512_cvtsepi32_epi8(x) /* our lanes always fit */

/* The same instruction as that of AVX-512, but for its encoding. */
#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 simde_mm256_dpbusd_epi32

#endif
