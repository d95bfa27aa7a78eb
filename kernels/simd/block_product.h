/*
 * block_product.h
 *		The loop around a product with quantized weights.
 *
 * One stored block of PASS_ROWS rows is unpacked, and all the tokens then pass over it, so no
 * repacked copy of the weights is kept.  Besides what lanes.h and peak.h ask for, the level
 * provides LevelBlock and quantize(), its form of the activations, and dot_group(), a group's dot
 * products with up to TILE_TOKENS tokens, times each token's scale.
 */
#include "kernels/simd/formats.h"
#include "kernels/simd/peak.h"

#define PASS_ROWS (2 * ROW_LANES)
/* A level may ask for a smaller tile where a stored block is a lone 32 weights. */
#ifndef LONE_TILE_TOKENS
#define LONE_TILE_TOKENS TILE_TOKENS
#endif

/* Outputs need not be aligned as a register is. */
typedef Floats Outputs __attribute__((aligned(4), may_alias));

/* Adds one block to the outputs of a tile: ntokens tokens by two registers of rows. */
INLINE void
multiply_block(Format format, int ntokens, const Lanes *w[2], const LevelBlock *x, float *out)
{
	UNROLLED
	for (int group = 0; group < format.groups; group++)
	{
		Floats dots[TILE_TOKENS][2];

		dot_group(format, ntokens, group, w, x, dots);
		UNROLLED
		for (int i = 0; i < 2 * ntokens; i++)
		{
			const ActivationBlock *block = &x[i / 2].block;
			Outputs *to = (Outputs *) (out + i / 2 * PANEL_ROWS) + i % 2;
			float total = format.groups == 1 ? block->total : block->half_totals[group];
			Floats sum = floats_fma(dots[i / 2][i % 2], w[i % 2]->scales[group], *to);

			if (format.has_offsets)
				sum = floats_fma(floats_set(total), w[i % 2]->offsets[group], sum);
			*to = sum;
		}
	}
}

/*
 * A tile's outputs do not fit the registers, and without the barrier would be stored twice.
 * Given "ahead", this prefetches the half of a large block that unpacking has left to it.
 */
INLINE void
multiply_blocks(Format format, int ntokens, Lanes w[2][MAX_BLOCKS], const LevelBlock *x,
				size_t stride, const char **ahead, float *out)
{
	for (size_t b = 0; b < format.blocks; b++)
	{
		if (format.blocks > 1 && ntokens > 1)
			COMPILER_BARRIER();
		if (format.blocks > 1 && ahead != NULL)
			prefetch_on(ahead, PASS_ROWS * format.bytes / format.blocks / 2);
		multiply_block(format, ntokens, (const Lanes *[]){&w[0][b], &w[1][b]},
					   (const LevelBlock *) ((const char *) x + b * stride), out);
	}
}

/* A pass fetches as much of the panel ahead as it reads of this one. */
INLINE void
unpack_pass(Format format, const char *block, size_t stride, const char **ahead,
			Lanes w[2][MAX_BLOCKS])
{
	if (format.blocks == 1)
	{
		prefetch_on(ahead, PASS_ROWS * format.bytes);
		unpack(format, (Stored){block, stride, NULL}, w[0]);
		unpack(format, (Stored){block + ROW_LANES * stride, stride, NULL}, w[1]);
	}
	else
		for (int half = 0; half < 2; half++, block += ROW_LANES * stride)
			unpack(format, (Stored){block, stride, ahead}, w[half]);
}

INLINE void
product_blocks(Format format, int tokens, const Panel *panel, const Activations *x, PanelRow *out)
{
	const char *ahead = panel->ahead;
	/* NOLINTNEXTLINE(bugprone-branch-clone): the two are equal at most levels */
	const int tile = format.blocks == 1 ? LONE_TILE_TOKENS : TILE_TOKENS;
	const size_t stride = x->block_stride;

	memset(out, 0, tokens * sizeof(PanelRow));
	for (size_t index = 0; index < (size_t) x->columns / BLOCK_SIZE / format.blocks; index++)
	{
		const LevelBlock *inputs =
			(const LevelBlock *) (x->blocks + index * format.blocks * stride);

		for (size_t row = 0; row < PANEL_ROWS; row += PASS_ROWS)
		{
			Lanes w[2][MAX_BLOCKS];
			int t = 0;

			unpack_pass(format, panel->weights + row * panel->row_bytes + index * format.bytes,
						panel->row_bytes, &ahead, w);
			for (; t + tile <= tokens; t += tile)
				multiply_blocks(format, tile, w, inputs + t, stride, t == 0 ? &ahead : NULL,
								out[t] + row);
			for (; t < tokens; t++)
				multiply_blocks(format, 1, w, inputs + t, stride, t == 0 ? &ahead : NULL,
								out[t] + row);
		}
	}
}

/*
 * A lone token takes small blocks straight from the registers that they are unpacked into.  Eight
 * bits wait for memory instead, and do better with all their loads first.
 */
INLINE void
product(Format format, const Panel *panel, const Activations *x, PanelRow *out)
{
	if (format.blocks == 1 && format.bits < 8 && x->tokens == 1)
		product_blocks(format, 1, panel, x, out);
	else
		product_blocks(format, x->tokens, panel, x, out);
}

#define DEFINE_PRODUCT(TYPE, name, ...) \
	static void product_##name(const Panel *panel, const Activations *x, PanelRow *out) \
	{ \
		product((Format){TENSOR_##TYPE, sizeof(Block##TYPE), __VA_ARGS__}, panel, x, out); \
	}
FOR_EACH_FORMAT(DEFINE_PRODUCT)

static void
install_block_products(Kernels *kernels)
{
	kernels->activation_bytes = sizeof(LevelBlock);
	kernels->quantize = quantize;
	kernels->multiply_flat_out = multiply_flat_out;
#define INSTALL(TYPE, name, ...) kernels->product[TENSOR_##TYPE] = product_##name;
	FOR_EACH_FORMAT(INSTALL)
}
