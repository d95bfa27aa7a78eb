/*
 * product_dp4a.h
 *		Quantized weights times a few tokens, which is bound by memory.
 *
 * An output is one chain of FMAs, but the terms of that chain are independent, and they are nearly
 * all of the work.  So four warps read along 8 rows, a lane for each block, and leave the terms in
 * shared memory.  A fifth, with a lane for each output, adds them up in order while the others wait
 * for their next weights.
 */
#ifndef INFER_CUDA_PRODUCT_DP4A_H
#define INFER_CUDA_PRODUCT_DP4A_H

#include "kernels/cuda/product.h"

#define DOT_ROWS_EACH (DOT_ROWS / 2)

/* Shared memory is lines of a float for each group.  A token's totals follow its dots. */
DEVICE float *
scale_line(int row)
{
	return (float *) SHARED + row * DOT_LINE;
}

DEVICE float *
offset_line(int row)
{
	return scale_line(DOT_ROWS + row);
}

DEVICE float *
dot_line(int token, int row)
{
	return scale_line(2 * DOT_ROWS + token * (DOT_ROWS + 1) + row);
}

DEVICE void
put_terms(float *line, int groups, float first, float second)
{
	int slot = THREAD % DOT_BLOCKS;

	STORE(line[slot * groups], first);
	if (groups == 2)
		STORE(line[slot * 2 + 1], second);
}

DEVICE void
put_dots(float *line, int groups, const Block *weights, const Block *x)
{
	int halves[2] = {0, 0};

	UNROLLED
	for (int i = 0; i < BLOCK_WORDS; i++)
		halves[i / 4] = dp4a(weights->q[i], x->q[i], halves[i / 4]);
	if (groups == 1)
		put_terms(line, 1, (float) (halves[0] + halves[1]) * x->terms.at[0], 0);
	else
		put_terms(line, 2, (float) halves[0] * x->terms.at[0], (float) halves[1] * x->terms.at[0]);
}

/* "x" is the first token's block. */
DEVICE void
make_terms(const ProductArguments *a, WeightFormat format, const StoredBlock *stored, Block x,
		   int block)
{
	int first = THREAD / DOT_BLOCKS * DOT_ROWS_EACH;
	Block weights[DOT_ROWS_EACH];

	UNROLLED
	for (int i = 0; i < DOT_ROWS_EACH; i++)
	{
		const float *terms = weights[i].terms.at;

		weights[i] = unpack_weights(format, &stored[i]);
		put_terms(scale_line(first + i), format.groups, terms[0], terms[2]);
		if (format.has_offsets)
			put_terms(offset_line(first + i), format.groups, terms[1], terms[3]);
	}
	UNROLLED_BY(1)
	for (int token = 0; token < a->ntokens; token++)
	{
		if (token > 0)
			x = fetch_token(&a->input, token, block);
		UNROLLED
		for (int i = 0; i < DOT_ROWS_EACH; i++)
			put_dots(dot_line(token, first + i), format.groups, &weights[i], &x);
		if (format.has_offsets && first == 0)
			put_terms(dot_line(token, DOT_ROWS), format.groups,
					  format.groups == 1 ? x.terms.at[1] : x.terms.at[2], x.terms.at[3]);
	}
}

DEVICE float
add_terms(float sum, int token, int row, int ngroups, bool has_offsets)
{
	UNROLLED_BY(4)
	for (int at = 0; at < ngroups / 4; at++)
	{
		Floats dots = LOAD(((const Floats *) dot_line(token, row))[at]);
		Floats scales = LOAD(((const Floats *) scale_line(row))[at]);
		Floats totals = has_offsets ? LOAD(((const Floats *) dot_line(token, DOT_ROWS))[at]) : dots;
		Floats offsets = has_offsets ? LOAD(((const Floats *) offset_line(row))[at]) : scales;

		UNROLLED
		for (int i = 0; i < 4; i++)
		{
			sum = fmaf(dots.at[i], scales.at[i], sum);
			if (has_offsets)
				sum = fmaf(totals.at[i], offsets.at[i], sum);
		}
	}
	return sum;
}

DEVICE void
product_dp4a(const ProductArguments *a)
{
	const DeviceMatrix *matrix = &a->matrices[BLOCK_Z];
	WeightFormat format = matrix->format;
	int first_row = first_row_of(a, DOT_ROWS);
	int nblocks = (int) (a->input.stride / BLOCK_SIZE);
	bool adds_up = THREAD >= 2 * DOT_BLOCKS && LANE / DOT_ROWS < a->ntokens;
	float sum = 0;

	if (first_row >= matrix->rows)
		return;
	for (int first = 0; first < nblocks; first += DOT_BLOCKS)
	{
		int block = first + THREAD % DOT_BLOCKS;
		int row = first_row + THREAD / DOT_BLOCKS * DOT_ROWS_EACH;
		int ngroups = lesser(nblocks - first, DOT_BLOCKS) * format.groups;
		bool reads = THREAD < 2 * DOT_BLOCKS && block < nblocks;
		StoredBlock stored[DOT_ROWS_EACH];
		Block x;

		if (reads)
		{
			UNROLLED
			for (int i = 0; i < DOT_ROWS_EACH; i++)
				stored[i] = fetch_weights(matrix, weight_row(matrix, row + i), block);
			x = fetch_token(&a->input, 0, block);
		}
		if (first > 0)
			sync_block();
		if (reads)
			make_terms(a, format, stored, x, block);
		sync_block();
		if (adds_up && format.has_offsets)
			sum = add_terms(sum, LANE / DOT_ROWS, LANE % DOT_ROWS, ngroups, true);
		else if (adds_up)
			sum = add_terms(sum, LANE / DOT_ROWS, LANE % DOT_ROWS, ngroups, false);
	}
	if (adds_up)
		write_product(a, first_row + LANE % DOT_ROWS, LANE / DOT_ROWS, sum);
}

#endif
