/*
 * product.c
 *		The definition of a matrix product.
 *
 * Quantized weights: each group's dot product is an exact integer.  It is multiplied by the
 * activation's scale, and one FMA with the weight's scale adds it to the output, groups
 * ascending.  If the type has offsets, a second FMA follows each of those, and adds the group's
 * offset times the total of its activations.
 * Float weights: column c joins partial sum c mod 16 by an FMA, columns ascending.
 * Neither involves another token or row, so any tiling and any batch give the same bits.
 */
#include "kernels/ref/ref.h"
#include "kernels/ref/scalar.h"
#include "kernels/ref/weights.h"

static void
quantize_block(const float *x, ActivationBlock *out)
{
	float magnitude = 0;
	float inverse;
	int sums[2] = {0};

	for (int i = 0; i < BLOCK_SIZE; i++)
		magnitude = scalar_max(fabsf(x[i]), magnitude);
	*out = (ActivationBlock){.scale = scalar_activation_scale(magnitude)};
	inverse = out->scale > 0 ? 1 / out->scale : 0;
	for (int i = 0; i < BLOCK_SIZE; i++)
	{
		out->q[i] = (int8_t) scalar_round(scalar_clamp(x[i] * inverse, -127, 127));
		sums[i / 16] += out->q[i];
	}
	out->total = (float) (sums[0] + sums[1]) * out->scale;
	for (int half = 0; half < 2; half++)
		out->half_totals[half] = (float) sums[half] * out->scale;
}

static void
quantize(const float *x, int n, char *out, size_t stride)
{
	for (int at = 0; at < n; at += BLOCK_SIZE, out += stride)
		quantize_block(x + at, (ActivationBlock *) out);
}

static int
dot_16(const int8_t *a, const int8_t *b)
{
	int sum = 0;

	for (int i = 0; i < 16; i++)
		sum += a[i] * b[i];
	return sum;
}

static float
add_group(float sum, const WeightBlock *w, int group, int dot, float scale, float total)
{
	sum = fmaf((float) dot * scale, w->scales[group], sum);
	return w->has_offsets ? fmaf(total, w->offsets[group], sum) : sum;
}

static float
add_block(float sum, const WeightBlock *w, const ActivationBlock *x)
{
	int first = dot_16(w->q, x->q);
	int second = dot_16(w->q + 16, x->q + 16);

	if (w->ngroups == 1)
		return add_group(sum, w, 0, first + second, x->scale, x->total);
	sum = add_group(sum, w, 0, first, x->scale, x->half_totals[0]);
	return add_group(sum, w, 1, second, x->scale, x->half_totals[1]);
}

static void
product_quantized(const Panel *panel, const Activations *x, PanelRow *out)
{
	WeightBlock w;

	memset(out, 0, x->tokens * sizeof(PanelRow));
	for (int row = 0; row < PANEL_ROWS; row++)
		for (int block = 0; block < x->columns / BLOCK_SIZE; block++)
		{
			const char *next = x->blocks + block * x->block_stride;

			ref_unpack(panel->type, panel->weights + row * panel->row_bytes, block, &w);
			for (int token = 0; token < x->tokens; token++, next += x->block_bytes)
				out[token][row] = add_block(out[token][row], &w, (const ActivationBlock *) next);
		}
}

static float
dot_floats(TensorType type, const char *row, const float *x, int columns)
{
	size_t step = tensor_row_bytes(type, SUM_LANES);
	float lanes[SUM_LANES] = {0};
	float w[SUM_LANES];

	for (int at = 0; at < columns; at += SUM_LANES, row += step)
	{
		kernels_dequantize(type, row, SUM_LANES, w);
		for (int lane = 0; lane < SUM_LANES; lane++)
			lanes[lane] = fmaf(w[lane], x[at + lane], lanes[lane]);
	}
	return kernels_sum_lanes(lanes);
}

static void
product_floats(const Panel *panel, const Activations *x, PanelRow *out)
{
	for (int row = 0; row < PANEL_ROWS; row++)
		for (int token = 0; token < x->tokens; token++)
			out[token][row] = dot_floats(panel->type, panel->weights + row * panel->row_bytes,
										 x->floats + token * x->token_stride, x->columns);
}

void
ref_install_products(Kernels *kernels)
{
	kernels->activation_bytes = sizeof(ActivationBlock);
	kernels->quantize = quantize;
	for (int type = 0; type < TENSOR_TYPE_LIMIT; type++)
		if (kernels_support(type))
			kernels->product[type] =
				tensor_type_is_float(type) ? product_floats : product_quantized;
}
