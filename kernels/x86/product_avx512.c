/*
 * product_avx512.c
 *		Products with quantized weights, by AVX-512 VNNI.
 *
 * Weights are unsigned bytes for vpdpbusd.  Those with a bias go in a byte's high bits, which
 * makes every bias 128, so that one correction, kept with the activations, serves them all.
 */
#include "kernels/x86/vec_avx512.h"
#include "kernels/x86/x86.h"

#define ROW_LANES 16
#define LEVEL_WORDS WORDS
#define TILE_TOKENS 4

#include "kernels/simd/functions.h"
#include "kernels/simd/lanes.h"

/*
 * An integer sum starts at the bits of ROUNDING_BIAS, less the weights' bias.  When it ends it
 * is therefore already a float, ROUNDING_BIAS too great, and one FMA both removes that and
 * applies the scale.  This saves a conversion: one instruction in eleven.
 */
typedef struct LevelBlock
{
	ActivationBlock block;
	float unbias; /* -ROUNDING_BIAS * scale */
	int32_t whole_start;
	int32_t half_starts[2];
} LevelBlock;

static void
quantize(const float *x, int n, char *out, size_t stride)
{
	const int32_t start = (int32_t) float_to_bits(ROUNDING_BIAS);

	for (int at = 0; at < n; at += BLOCK_SIZE, out += stride)
	{
		LevelBlock *vnni = (LevelBlock *) out;
		Ints q[2];
		int sums[2];

		quantize_block(x + at, &vnni->block, q, sums);
		vnni->unbias = -ROUNDING_BIAS * vnni->block.scale;
		vnni->whole_start = start - 128 * (sums[0] + sums[1]);
		vnni->half_starts[0] = start - 128 * sums[0];
		vnni->half_starts[1] = start - 128 * sums[1];
	}
}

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

INLINE int
lift(Format format)
{
	return format.has_offsets ? 0 : 8 - format.bits;
}

INLINE void
set_signed(Lanes *out, size_t word, Words bytes)
{
	out->words[word] = bytes ^ EACH_BYTE(0x80);
}

INLINE int32_t
start_of(Format format, int group, const LevelBlock *x)
{
	if (format.has_offsets)
		return (int32_t) float_to_bits(ROUNDING_BIAS);
	return format.groups == 1 ? x->whole_start : x->half_starts[group];
}

INLINE void
dot_group(Format format, int ntokens, int group, const Lanes *w[2], const LevelBlock *x,
		  Floats dots[][2])
{
	const size_t first = group * WORDS / format.groups;
	Ints sums[TILE_TOKENS][2];

	UNROLLED
	for (int t = 0; t < ntokens; t++)
		sums[t][0] = sums[t][1] = ints_set(start_of(format, group, &x[t]));
	UNROLLED
	for (size_t j = first; j < first + WORDS / format.groups; j++)
	{
		UNROLLED
		for (int t = 0; t < ntokens; t++)
		{
			Ints inputs = ints_set(load_int32(x[t].block.q + 4 * j));

			sums[t][0] = _mm512_dpbusd_epi32(sums[t][0], (Ints) w[0]->words[j], inputs);
			sums[t][1] = _mm512_dpbusd_epi32(sums[t][1], (Ints) w[1]->words[j], inputs);
		}
	}
	UNROLLED
	for (int i = 0; i < 2 * ntokens; i++)
		dots[i / 2][i % 2] = vec_fma(vec_from_bits(sums[i / 2][i % 2]),
									 vec_set(x[i / 2].block.scale), vec_set(x[i / 2].unbias));
}

#include "kernels/simd/block_product.h"

void
avx512_install_products(Kernels *kernels)
{
	install_block_products(kernels);
}
