/*
 * product_i8mm.c
 *		Products with quantized weights for a batch, by smmla.
 *
 * That instruction does twice the work of sdot: eight inputs of two tokens times eight weights of
 * two rows.  Its four lanes are (token, row) = (0, 0), (0, 1), (1, 0) and (1, 1).  Shuffles would
 * eat up the gain, so none is in the inner loop: tokens are paired once for all of a panel's rows,
 * rows once for all tokens, and the outputs keep the order of the lanes until they are complete.
 */
#include "kernels/arm/arm.h"
#include "kernels/arm/lanes_neon.h"

#include "kernels/simd/formats.h"

/* For fewer tokens than this, the pairing takes more instructions than it saves. */
#define MIN_TOKENS 8
#define MAX_PAIRS 32				   /* of tokens, that share one unpacking */
#define QUADS (PANEL_ROWS / ROW_LANES) /* Lanes in a panel */
#define TILE_PAIRS 4				   /* of rows, whose weights stay in registers */
#define STEPS (BLOCK_SIZE / 8)

/* One block of two tokens.  Each float is in the lanes of its token. */
typedef struct TokenPair
{
	int8x16_t q[STEPS];
	Floats scale;
	Floats unbias;
	Floats totals[2];
} TokenPair;

/* One block of two rows, without their bias.  Each float is in the lanes of its row. */
typedef struct RowPair
{
	int8x16_t q[STEPS];
	Floats scales[2];
	Floats offsets[2];
} RowPair;

/* The outputs of two tokens. */
typedef Floats PairSums[PANEL_ROWS / 2];

/* The low or the high 64 bits of two registers. */
#define JOIN(half, a, b) \
	((half) == 0 ? vzip1q_u64((uint64x2_t) (a), (uint64x2_t) (b)) \
				 : vzip2q_u64((uint64x2_t) (a), (uint64x2_t) (b)))

INLINE Floats
scale_and_totals(const ActivationBlock *x)
{
	return (Floats){x->scale, x->total, x->half_totals[0], x->half_totals[1]};
}

INLINE void
pair_tokens(Format format, const LevelBlock *a, const LevelBlock *b, TokenPair *out)
{
	Floats low = vzip1q_f32(scale_and_totals(&a->block), scale_and_totals(&b->block));
	Floats high = vzip2q_f32(scale_and_totals(&a->block), scale_and_totals(&b->block));

	UNROLLED
	for (size_t step = 0; step < STEPS; step++)
		out->q[step] = (int8x16_t) JOIN(step % 2, vld1q_s8(a->block.q + step / 2 * 16),
										vld1q_s8(b->block.q + step / 2 * 16));
	out->scale = vzip1q_f32(low, low);
	out->unbias = out->scale * -ROUNDING_BIAS;
	if (format.has_offsets)
		out->totals[0] = format.groups == 1 ? vzip2q_f32(low, low) : vzip1q_f32(high, high);
	if (format.has_offsets && format.groups == 2)
		out->totals[1] = vzip2q_f32(high, high);
}

/* The first or the second two of four rows. */
INLINE void
pair_rows(Format format, const Lanes *w, int half, RowPair *out)
{
	UNROLLED
	for (size_t step = 0; step < STEPS; step++)
	{
		Words even = w->words[2 * step];
		Words odd = w->words[2 * step + 1];

		out->q[step] = (int8x16_t) (half == 0 ? vzip1q_u32(even, odd) : vzip2q_u32(even, odd)) -
					   (int8_t) bias_of(format);
	}
	UNROLLED
	for (int group = 0; group < format.groups; group++)
	{
		out->scales[group] = (Floats) JOIN(half, w->scales[group], w->scales[group]);
		if (format.has_offsets)
			out->offsets[group] = (Floats) JOIN(half, w->offsets[group], w->offsets[group]);
	}
}

/* Adds one block to the outputs of two tokens and TILE_PAIRS pairs of rows. */
INLINE void
multiply_tile(Format format, const RowPair w[TILE_PAIRS], const TokenPair *x, Floats *out)
{
	const int steps = STEPS / format.groups;

	UNROLLED
	for (int pair = 0; pair < TILE_PAIRS; pair++)
	{
		Floats sum = out[pair];

		UNROLLED
		for (int group = 0; group < format.groups; group++)
		{
			SignedWords dots = load_afresh(plain_start);

			UNROLLED
			for (int step = group * steps; step < (group + 1) * steps; step++)
				dots = vmmlaq_s32(dots, x->q[step], w[pair].q[step]);
			sum = floats_fma(floats_fma((Floats) dots, x->scale, (Floats) load_afresh(&x->unbias)),
							 w[pair].scales[group], sum);
			if (format.has_offsets)
				sum = floats_fma(x->totals[group], w[pair].offsets[group], sum);
		}
		out[pair] = sum;
	}
}

/* Adds block b of the unpacked panel to all outputs.  An odd token is paired with itself. */
INLINE void
multiply_block(Format format, const Lanes *w, const LevelBlock *x, int tokens, PairSums *sums)
{
	TokenPair pairs[MAX_PAIRS];

	for (int t = 0; t < tokens; t += 2)
		pair_tokens(format, &x[t], &x[t + 1 < tokens ? t + 1 : t], &pairs[t / 2]);
	for (size_t first = 0; first < PANEL_ROWS / 2; first += TILE_PAIRS)
	{
		RowPair rows[TILE_PAIRS];

		UNROLLED
		for (int i = 0; i < TILE_PAIRS; i++)
			pair_rows(format, &w[(first / 2 + i / 2) * format.blocks], i % 2, &rows[i]);
		for (int pair = 0; pair < (tokens + 1) / 2; pair++)
			multiply_tile(format, rows, &pairs[pair], sums[pair] + first);
	}
}

static void
store_sums(PairSums *sums, int tokens, PanelRow *out)
{
	for (int t = 0; t < tokens; t++)
	{
		UNROLLED
		for (size_t i = 0; i < PANEL_ROWS / 2; i += 2)
			vst1q_f32(out[t] + 2 * i, (Floats) JOIN(t % 2, sums[t / 2][i], sums[t / 2][i + 1]));
	}
}

/* Up to twice MAX_PAIRS tokens, from "first" on. */
INLINE void
product_pairs(Format format, const Panel *panel, const Activations *x, int first, int tokens,
			  PanelRow *out)
{
	const char *ahead = panel->ahead;
	const char *inputs = x->blocks + first * sizeof(LevelBlock);
	PairSums sums[MAX_PAIRS];
	Lanes w[QUADS * MAX_BLOCKS];

	memset(sums, 0, (tokens + 1) / 2 * sizeof(PairSums));
	for (size_t index = 0; index < (size_t) x->columns / BLOCK_SIZE / format.blocks; index++)
	{
		const char *block = panel->weights + index * format.bytes;

		for (size_t quad = 0; quad < QUADS; quad++, block += ROW_LANES * panel->row_bytes)
		{
			prefetch(ahead, ROW_LANES * format.bytes);
			ahead += ROW_LANES * format.bytes;
			unpack(format, (Stored){block, panel->row_bytes, NULL}, &w[quad * format.blocks]);
		}
		for (size_t b = 0; b < format.blocks; b++, inputs += x->block_stride)
			multiply_block(format, w + b, (const LevelBlock *) inputs, tokens, sums);
	}
	store_sums(sums, tokens, out + first);
}

INLINE void
product_batch(Format format, const Panel *panel, const Activations *x, PanelRow *out)
{
	if (x->tokens < MIN_TOKENS)
		dotprod_product(panel, x, out);
	else
		for (int first = 0; first < x->tokens; first += 2 * MAX_PAIRS)
			product_pairs(format, panel, x, first,
						  x->tokens - first < 2 * MAX_PAIRS ? x->tokens - first : 2 * MAX_PAIRS,
						  out);
}

#define DEFINE_PRODUCT(TYPE, name, ...) \
	static void product_##name(const Panel *panel, const Activations *x, PanelRow *out) \
	{ \
		product_batch((Format){TENSOR_##TYPE, sizeof(Block##TYPE), __VA_ARGS__}, panel, x, out); \
	}
FOR_EACH_FORMAT(DEFINE_PRODUCT)

#define PEAK_PRODUCTS 32

INLINE Words
multiply_add(Words sums, Words factors)
{
	return (Words) vmmlaq_s32((SignedWords) sums, (int8x16_t) sums, (int8x16_t) factors);
}

#include "kernels/simd/peak.h"

/* The activations stay as the level below makes them. */
void
i8mm_install_products(Kernels *kernels)
{
	kernels->multiply_flat_out = multiply_flat_out;
#define INSTALL(TYPE, name, ...) kernels->product[TENSOR_##TYPE] = product_##name;
	FOR_EACH_FORMAT(INSTALL)
}
