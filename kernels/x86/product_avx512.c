/*
 * product_avx512.c
 *		Products with quantized weights, by AVX-512 VNNI.
 *
 * One block of a panel is unpacked into registers so that a lane is a weight row, and all the
 * tokens then pass over it.  Nothing is reduced across lanes, and no repacked copy is kept.
 *
 * Every type unpacks to unsigned bytes biased by 128, so that one correction, kept with the
 * activations, serves them all.  Short integers go in a byte's high bits, and their scale is
 * divided to match, which is exact.
 */
#include "kernels/x86/vec_avx512.h"
#include "kernels/x86/x86.h"

#include "kernels/simd/functions.h"

#define PASS_ROWS 32
#define HALVES (PASS_ROWS / VEC_LANES)
#define WORDS (BLOCK_SIZE / 4) /* vpdpbusd takes four weights of each row */
#define TILE_TOKENS 4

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

/* One block of sixteen rows. */
typedef struct Lanes
{
	Ints words[WORDS];
	Vec scales[2];
} Lanes;

typedef struct Weights
{
	Lanes half[HALVES];
} Weights;

static void
quantize(const float *x, int n, char *out, size_t stride)
{
	const int32_t start = (int32_t) float_to_bits(ROUNDING_BIAS);

	for (int at = 0; at < n; at += BLOCK_SIZE, out += stride)
	{
		LevelBlock *vnni = (LevelBlock *) out;
		const int16_t *sums = vnni->block.half_sums;
		Ints q[2];

		quantize_block(x + at, &vnni->block, q);
		vnni->unbias = -ROUNDING_BIAS * vnni->block.scale;
		vnni->whole_start = start - 128 * (sums[0] + sums[1]);
		vnni->half_starts[0] = start - 128 * sums[0];
		vnni->half_starts[1] = start - 128 * sums[1];
	}
}

/* Lane r of out[j] is word j of the 16 bytes at first + r * stride. */
INLINE void
transpose(const char *first, size_t stride, Ints out[4])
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
	out[0] = _mm512_unpacklo_epi64(pairs[0], pairs[2]);
	out[1] = _mm512_unpackhi_epi64(pairs[0], pairs[2]);
	out[2] = _mm512_unpacklo_epi64(pairs[1], pairs[3]);
	out[3] = _mm512_unpackhi_epi64(pairs[1], pairs[3]);
}

INLINE void
transpose_32(const char *first, size_t stride, Ints out[WORDS])
{
	transpose(first, stride, out);
	transpose(first + 16, stride, out + 4);
}

INLINE __m256i
gather_16_halves(const char *first, size_t stride)
{
	return _mm256_set_m128i(gather_8_halves(first + 8 * stride, stride),
							gather_8_halves(first, stride));
}

INLINE Vec
gather_scales(const char *first, size_t stride)
{
	return _mm512_cvtph_ps(gather_16_halves(first, stride));
}

INLINE Ints
keep_bits(Ints bytes, int mask)
{
	return ints_and(bytes, _mm512_set1_epi8((char) mask));
}

INLINE void
unpack_q8_0(const char *rows, size_t stride, size_t index, Lanes *out)
{
	const char *block = rows + index * sizeof(BlockQ8_0);

	transpose_32(block + offsetof(BlockQ8_0, q), stride, out->words);
	UNROLLED
	for (int j = 0; j < WORDS; j++)
		out->words[j] = ints_xor(out->words[j], _mm512_set1_epi8(-128));
	out->scales[0] = gather_scales(block, stride);
}

INLINE void
unpack_q4_0(const char *rows, size_t stride, size_t index, Lanes *out)
{
	const char *block = rows + index * sizeof(BlockQ4_0);
	Ints nibbles[4];

	transpose(block + offsetof(BlockQ4_0, q), stride, nibbles);
	UNROLLED
	for (int j = 0; j < 4; j++)
	{
		out->words[j] = keep_bits(ints_left(nibbles[j], 4), 0xf0);
		out->words[j + 4] = keep_bits(nibbles[j], 0xf0);
	}
	out->scales[0] = vec_mul(gather_scales(block, stride), vec_set(1.0f / 16));
}

/* A rotation, unlike a shift, needs no case for each direction. */
INLINE Ints
move_bits(Ints bytes, int from, int to)
{
	return _mm512_rolv_epi32(bytes, ints_set(to - from));
}

INLINE void
unpack_q6_k(const char *rows, size_t stride, size_t index, Lanes *out)
{
	const char *block = rows + index / 8 * sizeof(BlockQ6_K);
	Q6Place place = q6_k_place((int) (index % 8));
	Vec scale =
		vec_mul(gather_scales(block + offsetof(BlockQ6_K, scale), stride), vec_set(1.0f / 4));
	Ints group_scales = _mm512_cvtepi16_epi32(
		gather_16_halves(block + offsetof(BlockQ6_K, group_scales) + index % 8 * 2, stride));
	Ints high[WORDS];

	transpose_32(block + offsetof(BlockQ6_K, low) + place.low_at, stride, out->words);
	transpose_32(block + offsetof(BlockQ6_K, high) + place.high_at, stride, high);
	UNROLLED
	for (int j = 0; j < WORDS; j++)
		out->words[j] = ints_or(keep_bits(move_bits(out->words[j], place.low_shift, 2), 0x3c),
								keep_bits(move_bits(high[j], place.high_shift, 6), 0xc0));
	out->scales[0] =
		vec_mul(scale, vec_from_ints(ints_right_signed(ints_left(group_scales, 24), 24)));
	out->scales[1] = vec_mul(scale, vec_from_ints(ints_right_signed(group_scales, 8)));
}

INLINE void
multiply_group(TensorType type, int ntokens, int group, const Weights *w, const LevelBlock *x,
			   float *out)
{
	const int ngroups = groups_in_block(type);
	Ints sums[TILE_TOKENS][HALVES];

	UNROLLED
	for (int t = 0; t < ntokens; t++)
		sums[t][0] = sums[t][1] =
			ints_set(ngroups == 1 ? x[t].whole_start : x[t].half_starts[group]);
	UNROLLED
	for (size_t j = group * WORDS / ngroups; j < (size_t) (group + 1) * WORDS / ngroups; j++)
	{
		UNROLLED
		for (int t = 0; t < ntokens; t++)
		{
			Ints inputs = ints_set(load_int32(x[t].block.q + 4 * j));

			sums[t][0] = _mm512_dpbusd_epi32(sums[t][0], w->half[0].words[j], inputs);
			sums[t][1] = _mm512_dpbusd_epi32(sums[t][1], w->half[1].words[j], inputs);
		}
	}
	UNROLLED
	for (int t = 0; t < ntokens; t++)
	{
		Vec scale = vec_set(x[t].block.scale);
		Vec unbias = vec_set(x[t].unbias);

		UNROLLED
		for (size_t half = 0; half < HALVES; half++)
		{
			Vec scaled = vec_fma(vec_from_bits(sums[t][half]), scale, unbias);
			float *to = out + (size_t) t * PANEL_ROWS + half * VEC_LANES;

			vec_store(to, vec_fma(scaled, w->half[half].scales[group], vec_load(to)));
		}
	}
}

#include "kernels/simd/block_product.h"

void
avx512_install_products(Kernels *kernels)
{
	install_block_products(kernels);
}
