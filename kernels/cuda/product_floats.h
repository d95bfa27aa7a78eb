/*
 * product_floats.h
 *		F32, F16 and BF16 weights times tokens.
 *
 * Half a warp takes a square of rows and tokens, a lane for each of the 16 partial sums.  The
 * tensor cores are of no use here: they would round the tokens, and add in an order of their own.
 */
#ifndef INFER_CUDA_PRODUCT_FLOATS_H
#define INFER_CUDA_PRODUCT_FLOATS_H

#include "kernels/cuda/product.h"

#define FLOAT_MAX_SQUARE 8

DEVICE float
widen_weight(TensorType type, const Words *words, int i)
{
	uint32_t half = words->at[i / 2] >> i % 2 * 16;

	if (type == TENSOR_F32)
		return float_from_bits(words->at[i % 4]);
	return type == TENSOR_F16 ? widen_half(half) : float_from_bits(half << 16);
}

/* sums[token * size + row] takes in 16 bytes of each row. */
DEVICE void
add_floats(float *sums, int size, TensorType type, const Words *weights, const float *const *tokens,
		   int ntokens, int column)
{
	UNROLLED
	for (int i = 0; i < (type == TENSOR_F32 ? 4 : 8); i++)
	{
		UNROLLED
		for (int token = 0; token < size; token++)
		{
			float x = token < ntokens ? LOAD(tokens[token][column + i * SUM_LANES]) : 0;

			UNROLLED
			for (int row = 0; row < size; row++)
				sums[token * size + row] =
					fmaf(widen_weight(type, &weights[row], i), x, sums[token * size + row]);
		}
	}
}

DEVICE void
fetch_floats(const DeviceMatrix *matrix, int first_row, int size, int chunk, Words *weights)
{
	UNROLLED
	for (int row = 0; row < size; row++)
		weights[row] = LOAD(((const Words *) weight_row(
			matrix, first_row + row))[chunk * SUM_LANES + LANE % SUM_LANES]);
}

DEVICE void
multiply_floats(const ProductArguments *a, int size, TensorType type, int first_row,
				int first_token, float *sums)
{
	const DeviceMatrix *matrix = &a->matrices[BLOCK_Z];
	int chunk_columns = SUM_LANES * (type == TENSOR_F32 ? 4 : 8);
	int nchunks = (int) (a->input.stride / chunk_columns);
	const float *tokens[FLOAT_MAX_SQUARE];
	Words next[FLOAT_MAX_SQUARE];

	UNROLLED
	for (int i = 0; i < size; i++)
		tokens[i] = a->input.floats + (first_token + i) * a->input.stride + LANE % SUM_LANES;
	fetch_floats(matrix, first_row, size, 0, next);
	UNROLLED_BY(1)
	for (int chunk = 0; chunk < nchunks; chunk++)
	{
		Words weights[FLOAT_MAX_SQUARE];

		UNROLLED
		for (int row = 0; row < size; row++)
			weights[row] = next[row];
		if (chunk + 1 < nchunks)
			fetch_floats(matrix, first_row, size, chunk + 1, next);
		add_floats(sums, size, type, weights, tokens, a->ntokens - first_token,
				   chunk * chunk_columns);
	}
}

/* sum_lanes() of many sums.  At each level a lane hands half of its own to its partner. */
DEVICE void
fold_sums(float *sums, int count, int width)
{
	UNROLLED
	for (int i = 0; i < count / 2; i++)
	{
		float low = sums[i];
		float high = sums[count / 2 + i];
		bool is_upper = (LANE & width) != 0;

		sums[i] = (is_upper ? high : low) + shuffle_float(is_upper ? low : high, width);
	}
}

DEVICE void
product_floats(const ProductArguments *a, int size, int block_rows, int block_tokens)
{
	TensorType type = (TensorType) a->matrices[BLOCK_Z].format.type;
	int square = THREAD / SUM_LANES;
	int first_row = first_row_of(a, block_rows) + square % (block_rows / size) * size;
	int first_token = BLOCK_X * block_tokens + square / (block_rows / size) * size;
	int count = size * size;
	float sums[FLOAT_MAX_SQUARE * FLOAT_MAX_SQUARE];

	if (first_row_of(a, block_rows) >= a->matrices[BLOCK_Z].rows || first_token >= a->ntokens)
		return;
	UNROLLED
	for (int i = 0; i < count; i++)
		sums[i] = 0;
	if (type == TENSOR_F16)
		multiply_floats(a, size, TENSOR_F16, first_row, first_token, sums);
	else if (type == TENSOR_BF16)
		multiply_floats(a, size, TENSOR_BF16, first_row, first_token, sums);
	else
		multiply_floats(a, size, TENSOR_F32, first_row, first_token, sums);

	fold_sums(sums, count, 8);
	fold_sums(sums, count / 2, 4);
	fold_sums(sums, count / 4, 2);
	fold_sums(sums, count / 8, 1);
	UNROLLED
	for (int i = 0; i < count / SUM_LANES; i++)
	{
		int at = LANE % SUM_LANES * (count / SUM_LANES) + i;

		write_product(a, first_row + at % size, first_token + at / size, sums[i]);
	}
}

DEVICE void
product_floats_few(const ProductArguments *a)
{
	product_floats(a, FLOAT_FEW_TOKENS, FLOAT_FEW_ROWS, FLOAT_FEW_TOKENS);
}

DEVICE void
product_floats_many(const ProductArguments *a)
{
	product_floats(a, FLOAT_MAX_SQUARE, FLOAT_MANY_ROWS, FLOAT_MANY_TOKENS);
}

#endif
