/*
 * lanes_avx512.h
 *		Sixteen weight rows in a 512-bit register, for the products with and without VNNI.
 */
#define ROW_LANES 16

#include "kernels/simd/lanes.h"

INLINE void
transpose(const char *first, size_t stride, Words out[4])
{
	Ints rows[4];
	Ints pairs[4];

	UNROLLED
	for (int i = 0; i < 4; i++, first += stride)
	{
		rows[i] = _mm512_castsi128_si512(load_128(first));
		rows[i] = _mm512_inserti32x4(rows[i], load_128(first + 4 * stride), 1);
		rows[i] = _mm512_inserti32x4(rows[i], load_128(first + 8 * stride), 2);
		rows[i] = _mm512_inserti32x4(rows[i], load_128(first + 12 * stride), 3);
	}
	pairs[0] = _mm512_unpacklo_epi32(rows[0], rows[1]);
	pairs[1] = _mm512_unpackhi_epi32(rows[0], rows[1]);
	pairs[2] = _mm512_unpacklo_epi32(rows[2], rows[3]);
	pairs[3] = _mm512_unpackhi_epi32(rows[2], rows[3]);
	out[0] = (Words) _mm512_unpacklo_epi64(pairs[0], pairs[2]);
	out[1] = (Words) _mm512_unpackhi_epi64(pairs[0], pairs[2]);
	out[2] = (Words) _mm512_unpacklo_epi64(pairs[1], pairs[3]);
	out[3] = (Words) _mm512_unpackhi_epi64(pairs[1], pairs[3]);
}

INLINE __m128i
gather_8_halves(const char *first, size_t stride)
{
	return _mm_set_epi64x((long long) gather_4_halves(first + 4 * stride, stride),
						  (long long) gather_4_halves(first, stride));
}

INLINE Floats
gather_halves(const char *first, size_t stride)
{
	__m256i halves = _mm256_set_m128i(gather_8_halves(first + 8 * stride, stride),
									  gather_8_halves(first, stride));

	return _mm512_cvtph_ps(halves);
}

INLINE Floats
widen_halves(Words halves)
{
	return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((Ints) halves));
}

INLINE Words
look_up(const int8_t table[16], Words nibbles)
{
	return (Words) _mm512_shuffle_epi8(_mm512_broadcast_i32x4(load_128(table)), (Ints) nibbles);
}

INLINE Floats
floats_set(float x)
{
	return vec_set(x);
}

INLINE Floats
floats_fma(Floats a, Floats b, Floats c)
{
	return vec_fma(a, b, c);
}
