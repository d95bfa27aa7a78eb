/*
 * vnni.h
 *		Products with quantized weights by vpdpbusd, for registers of either width.
 *
 * Weights are unsigned bytes for vpdpbusd.  Those with a bias go in a byte's high bits, which
 * makes every bias 128, so that one correction, kept with the activations, serves them all.
 *
 * The level provides dot_words(), which adds each lane's four weights times four inputs to a sum.
 */
#include "kernels/simd/functions.h"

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
	Words sums[TILE_TOKENS][2];

	UNROLLED
	for (int t = 0; t < ntokens; t++)
		sums[t][0] = sums[t][1] = (Words){0} + (uint32_t) start_of(format, group, &x[t]);
	UNROLLED
	for (size_t j = first; j < first + WORDS / format.groups; j++)
	{
		UNROLLED
		for (int t = 0; t < ntokens; t++)
		{
			int32_t inputs = load_int32(x[t].block.q + 4 * j);

			sums[t][0] = dot_words(sums[t][0], w[0]->words[j], inputs);
			sums[t][1] = dot_words(sums[t][1], w[1]->words[j], inputs);
		}
	}
	UNROLLED
	for (int i = 0; i < 2 * ntokens; i++)
		dots[i / 2][i % 2] =
			floats_fma((Floats) sums[i / 2][i % 2], floats_set(x[i / 2].block.scale),
					   floats_set(x[i / 2].unbias));
}

#define PEAK_PRODUCTS sizeof(Words)

INLINE Words
multiply_add(Words sums, Words factors)
{
	return dot_words(sums, sums, (int32_t) factors[0]);
}

#include "kernels/simd/block_product.h"
