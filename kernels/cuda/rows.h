/*
 * rows.h
 *		Norms and activations, each of which also quantizes its result for the next product.
 */
#ifndef INFER_CUDA_ROWS_H
#define INFER_CUDA_ROWS_H

#include "kernels/cuda/warp.h"

DEVICE int
whole_blocks(int width)
{
	return (width + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

/* Of the floats that the threads have just put in shared memory.  The result follows them there. */
DEVICE float
sum_shared(float *x, int count, bool squares)
{
	sync_block();
	if (WARP_NUMBER == 0)
	{
		float sum = sum_lanes(add_to_lane(0, x, count, squares));

		if (LANE == 0)
			STORE(x[count], sum);
	}
	sync_block();
	return LOAD(x[count]);
}

DEVICE void
normalize_rows(const NormalizeArguments *a)
{
	float *from = row_of(a->from, a->order != NULL ? LOAD(a->order[BLOCK_X]) : BLOCK_X);
	float *x = (float *) SHARED;
	int count = whole_blocks(a->width);
	float scale;

	UNROLLED_BY(4)
	for (int i = THREAD; i < count; i += THREADS)
		STORE(x[i], i < a->width ? LOAD(from[i]) : 0);
	if (a->centers)
	{
		float mean = sum_shared(x, count, false) / (float) a->width;

		for (int i = THREAD; i < a->width; i += THREADS)
			STORE(x[i], LOAD(x[i]) - mean);
	}
	scale = rms_scale(sum_shared(x, count, true), a->width, a->epsilon);

	/* The loads overlap only in a loop that stores nothing to global memory. */
	UNROLLED_BY(4)
	for (int i = THREAD; i < count; i += THREADS)
	{
		float y = LOAD(x[i]) * scale * LOAD(a->norm.weights[i]);

		if (a->norm.bias != NULL)
			y += LOAD(a->norm.bias[i]);
		STORE(x[i], a->sum.floats != NULL ? LOAD(row_of(a->sum, BLOCK_X)[i]) + y : y);
	}
	for (int i = THREAD; i < count; i += THREADS)
	{
		float y = LOAD(x[i]);

		if (a->sum.floats != NULL)
			STORE(row_of(a->sum, BLOCK_X)[i], y);
		else
			write_input(&a->to, BLOCK_X, i, y);
		if (a->replaces)
			STORE(from[i], y);
	}
}

DEVICE float
activate(int activation, float x)
{
	float square = scalar_min(x * x, GELU_MAX_SQUARE);
	float slope = silu_terms[0];

	if (activation == ACTIVATION_GELU_TANH)
		slope = scalar_polynomial(gelu_tanh_terms, NTERMS(gelu_tanh_terms), square);
	else if (activation == ACTIVATION_GELU)
		slope = scalar_polynomial(gelu_terms, NTERMS(gelu_terms), square);
	return activation == NO_ACTIVATION ? x : x / (1 + scalar_exp2(x * slope));
}

DEVICE void
activate_rows(const ActivateArguments *a)
{
	int column = BLOCK_X * ROW_THREADS + THREAD;
	float y = 0;

	if (column >= whole_blocks(a->width))
		return;
	if (column < a->width)
	{
		y = activate(a->activation, LOAD(row_of(a->from, BLOCK_Y)[column]));
		if (a->factors.floats != NULL)
			y *= LOAD(row_of(a->factors, BLOCK_Y)[column]);
	}
	write_input(&a->to, BLOCK_Y, column, y);
}

#endif
