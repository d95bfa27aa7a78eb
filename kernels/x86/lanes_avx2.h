/*
 * lanes_avx2.h
 *		Eight weight rows in a 256-bit register, for the products by AVX2 and by AVX-VNNI.
 */
#define ROW_LANES 8

#include "kernels/simd/lanes.h"

INLINE void
transpose(const char *first, size_t stride, Words out[4])
{
	__m256i rows[4];
	__m256i pairs[4];

	UNROLLED
	for (int i = 0; i < 4; i++, first += stride)
		rows[i] = _mm256_set_m128i(load_128(first + 4 * stride), load_128(first));
	pairs[0] = _mm256_unpacklo_epi32(rows[0], rows[1]);
	pairs[1] = _mm256_unpackhi_epi32(rows[0], rows[1]);
	pairs[2] = _mm256_unpacklo_epi32(rows[2], rows[3]);
	pairs[3] = _mm256_unpackhi_epi32(rows[2], rows[3]);
	out[0] = (Words) _mm256_unpacklo_epi64(pairs[0], pairs[2]);
	out[1] = (Words) _mm256_unpackhi_epi64(pairs[0], pairs[2]);
	out[2] = (Words) _mm256_unpacklo_epi64(pairs[1], pairs[3]);
	out[3] = (Words) _mm256_unpackhi_epi64(pairs[1], pairs[3]);
}

/* Eight instructions, where gathering in the integer units takes three times as many. */
INLINE Floats
gather_halves(const char *first, size_t stride)
{
	__m128i halves = _mm_cvtsi32_si128((int) load_half(first));

#define INSERT(row) halves = _mm_insert_epi16(halves, (short) load_half(first + (row) *stride), row)
	INSERT(1);
	INSERT(2);
	INSERT(3);
	INSERT(4);
	INSERT(5);
	INSERT(6);
	INSERT(7);
#undef INSERT
	return _mm256_cvtph_ps(halves);
}

INLINE Floats
widen_halves(Words halves)
{
	return _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128((__m256i) halves),
											_mm256_extracti128_si256((__m256i) halves, 1)));
}

INLINE Words
look_up(const int8_t table[16], Words nibbles)
{
	return (Words) _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load_128(table)),
									   (__m256i) nibbles);
}

INLINE Floats
floats_set(float x)
{
	return _mm256_set1_ps(x);
}

INLINE Floats
floats_fma(Floats a, Floats b, Floats c)
{
	return _mm256_fmadd_ps(a, b, c);
}
