/*
 * float_product.h
 *		Products with F32, F16 and BF16 weights.  A lane is one of an output's partial sums.
 */

INLINE size_t
weight_bytes(TensorType type)
{
	return type == TENSOR_F32 ? sizeof(float) : sizeof(Half);
}

INLINE Vec
load_weights(TensorType type, const char *from)
{
	if (type == TENSOR_F32)
		return vec_load((const float *) from);
	if (type == TENSOR_F16)
		return vec_load_half(from);
	return vec_from_bits(ints_left(ints_load_uint16(from), 16));
}

/* FLOAT_TILE_ROWS rows, from "row" on, times ntokens tokens, from "token" on. */
INLINE void
multiply_float_tile(TensorType type, int ntokens, const Panel *panel, int row, const Activations *x,
					int token, PanelRow *out)
{
	const char *weights = panel->weights + row * panel->row_bytes;
	const char *ahead = panel->ahead + row * panel->row_bytes;
	const float *inputs = x->floats + token * x->token_stride;
	size_t step = VEC_LANES * weight_bytes(type);
	size_t row_bytes = panel->row_bytes;
	size_t stride = x->token_stride;
	int columns = x->columns;
	Vec sums[FLOAT_TILE_TOKENS][FLOAT_TILE_ROWS];
	Vec w[FLOAT_TILE_ROWS];

	UNROLLED
	for (int i = 0; i < ntokens * FLOAT_TILE_ROWS; i++)
		sums[i / FLOAT_TILE_ROWS][i % FLOAT_TILE_ROWS] = vec_set(0);
	for (int at = 0; at < columns; at += VEC_LANES, weights += step)
	{
		if (token == 0)
			prefetch(ahead, FLOAT_TILE_ROWS * step);
		ahead += FLOAT_TILE_ROWS * step;
		UNROLLED
		for (int r = 0; r < FLOAT_TILE_ROWS; r++)
			w[r] = load_weights(type, weights + r * row_bytes);
		UNROLLED
		for (int t = 0; t < ntokens; t++)
		{
			Vec input = vec_load(inputs + t * stride + at);

			/* Or else the compiler loads it again for each row. */
			COMPILER_BARRIER();
			UNROLLED
			for (int r = 0; r < FLOAT_TILE_ROWS; r++)
				sums[t][r] = vec_fma(w[r], input, sums[t][r]);
		}
	}
	UNROLLED
	for (int i = 0; i < ntokens * FLOAT_TILE_ROWS; i++)
		out[token + i / FLOAT_TILE_ROWS][row + i % FLOAT_TILE_ROWS] =
			vec_sum(sums[i / FLOAT_TILE_ROWS][i % FLOAT_TILE_ROWS]);
}

/* A few tokens' inputs stay in the first cache while the panel's rows pass over them. */
INLINE void
product_floats(TensorType type, const Panel *panel, const Activations *x, PanelRow *out)
{
	int token = 0;

	for (; token + FLOAT_TILE_TOKENS <= x->tokens; token += FLOAT_TILE_TOKENS)
		for (int row = 0; row < PANEL_ROWS; row += FLOAT_TILE_ROWS)
			multiply_float_tile(type, FLOAT_TILE_TOKENS, panel, row, x, token, out);
	for (; token < x->tokens; token++)
		for (int row = 0; row < PANEL_ROWS; row += FLOAT_TILE_ROWS)
			multiply_float_tile(type, 1, panel, row, x, token, out);
}

static void
product_f32(const Panel *panel, const Activations *x, PanelRow *out)
{
	product_floats(TENSOR_F32, panel, x, out);
}

static void
product_f16(const Panel *panel, const Activations *x, PanelRow *out)
{
	product_floats(TENSOR_F16, panel, x, out);
}

static void
product_bf16(const Panel *panel, const Activations *x, PanelRow *out)
{
	product_floats(TENSOR_BF16, panel, x, out);
}

static void
install_float_products(Kernels *kernels)
{
	kernels->product[TENSOR_F32] = product_f32;
	kernels->product[TENSOR_F16] = product_f16;
	kernels->product[TENSOR_BF16] = product_bf16;
}
