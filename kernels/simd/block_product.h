/*
 * block_product.h
 *		The loop around a product with quantized weights.
 *
 * The level provides:
 *	LevelBlock and quantize(), its form of the activations;
 *	Weights, one block of PASS_ROWS rows in two halves, and an unpack function for each type;
 *	multiply_group(), which adds a group of a block to the outputs of up to TILE_TOKENS tokens.
 */

INLINE void
unpack(TensorType type, const char *rows, size_t stride, size_t index, Weights *out)
{
	UNROLLED
	for (int half = 0; half < 2; half++, rows += PASS_ROWS / 2 * stride)
		if (type == TENSOR_Q8_0)
			unpack_q8_0(rows, stride, index, &out->half[half]);
		else if (type == TENSOR_Q4_0)
			unpack_q4_0(rows, stride, index, &out->half[half]);
		else
			unpack_q6_k(rows, stride, index, &out->half[half]);
}

INLINE void
multiply_block(TensorType type, int ntokens, const Weights *w, const LevelBlock *x, float *out)
{
	UNROLLED
	for (int group = 0; group < groups_in_block(type); group++)
		multiply_group(type, ntokens, group, w, x, out);
}

/* Each block's share of the panel ahead is fetched, front to back, as the block is unpacked. */
INLINE void
product_blocks(TensorType type, size_t bytes_of_256, const Panel *panel, const Activations *x,
			   PanelRow *out)
{
	const size_t ahead_step = bytes_of_256 * BLOCK_SIZE / 256 * PASS_ROWS;
	const char *ahead = panel->ahead;
	const int tokens = x->tokens;

	memset(out, 0, tokens * sizeof(PanelRow));
	for (size_t index = 0; index < (size_t) x->columns / BLOCK_SIZE; index++)
	{
		const LevelBlock *inputs = (const LevelBlock *) (x->blocks + index * x->block_stride);

		for (size_t row = 0; row < PANEL_ROWS; row += PASS_ROWS, ahead += ahead_step)
		{
			Weights w;
			int t = 0;

			prefetch(ahead, ahead_step);
			unpack(type, panel->weights + row * panel->row_bytes, panel->row_bytes, index, &w);
			for (; t + TILE_TOKENS <= tokens; t += TILE_TOKENS)
				multiply_block(type, TILE_TOKENS, &w, inputs + t, out[t] + row);
			for (; t < tokens; t++)
				multiply_block(type, 1, &w, inputs + t, out[t] + row);
		}
	}
}

static void
product_q8_0(const Panel *panel, const Activations *x, PanelRow *out)
{
	product_blocks(TENSOR_Q8_0, 8 * sizeof(BlockQ8_0), panel, x, out);
}

static void
product_q4_0(const Panel *panel, const Activations *x, PanelRow *out)
{
	product_blocks(TENSOR_Q4_0, 8 * sizeof(BlockQ4_0), panel, x, out);
}

static void
product_q6_k(const Panel *panel, const Activations *x, PanelRow *out)
{
	product_blocks(TENSOR_Q6_K, sizeof(BlockQ6_K), panel, x, out);
}

static void
install_block_products(Kernels *kernels)
{
	kernels->activation_bytes = sizeof(LevelBlock);
	kernels->quantize = quantize;
	kernels->product[TENSOR_Q8_0] = product_q8_0;
	kernels->product[TENSOR_Q4_0] = product_q4_0;
	kernels->product[TENSOR_Q6_K] = product_q6_k;
}
