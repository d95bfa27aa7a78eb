/*
 * dot_product.h
 *		Products with quantized weights, by dot products of four bytes.
 *
 * The level provides TILE_TOKENS and dot_16(), which adds to each row's sum its four words of
 * weights times the sixteen inputs in a register.
 */
#include "kernels/simd/functions.h"

/* The weights of a lone block stay in 16 registers, which leaves room for one token. */
#define LONE_TILE_TOKENS 1

static void
quantize(const float *x, int n, char *out, size_t stride)
{
	for (int at = 0; at < n; at += BLOCK_SIZE, out += stride)
	{
		LevelBlock *level = (LevelBlock *) out;
		Ints q[2];
		int sums[2];

		quantize_block(x + at, &level->block, q, sums);
		vst1q_f32(level->unbias, vdupq_n_f32(-ROUNDING_BIAS * level->block.scale));
		UNROLLED
		for (int i = 0; i < 2; i++)
		{
			vst1q_s32(level->whole_starts[i],
					  vdupq_n_s32(ROUNDING_BITS - (8 << i) * (sums[0] + sums[1])));
			vst1q_s32(level->half_starts[i], vdupq_n_s32(ROUNDING_BITS - 32 * sums[i]));
		}
	}
}

INLINE const int32_t *
start_of(Format format, int group, const LevelBlock *x)
{
	if (bias_of(format) == 0)
		return plain_start;
	return format.groups == 2 ? x->half_starts[group] : x->whole_starts[format.bits - 4];
}

INLINE void
dot_group(Format format, int ntokens, int group, const Lanes *w[2], const LevelBlock *x,
		  Floats dots[][2])
{
	const size_t first = group;
	SignedWords sums[2 * TILE_TOKENS];

	UNROLLED
	for (int i = 0; i < 2 * ntokens; i++)
		sums[i] = load_afresh(start_of(format, group, &x[i / 2]));
	UNROLLED
	for (size_t half = first; half < first + 2 / format.groups; half++)
	{
		UNROLLED
		for (int i = 0; i < 2 * ntokens; i++)
			sums[i] =
				dot_16(sums[i], w[i % 2]->words + 4 * half, vld1q_s8(x[i / 2].block.q + 16 * half));
	}
	UNROLLED
	for (int i = 0; i < 2 * ntokens; i++)
		dots[i / 2][i % 2] = vfmaq_n_f32((Floats) load_afresh(x[i / 2].unbias), (Floats) sums[i],
										 x[i / 2].block.scale);
}

#define PEAK_PRODUCTS 64

INLINE Words
multiply_add(Words sums, Words factors)
{
	return (Words) dot_16((SignedWords) sums, (Words[]){sums, factors, sums, factors},
						  (int8x16_t) factors);
}

#include "kernels/simd/block_product.h"
