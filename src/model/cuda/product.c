/*
 * product.c
 *		Chooses the kernel for a product.  They all give the same bits, so this goes by speed alone.
 */
#include "model/cuda/state.h"

#define MAX_GRID_ROWS 65535

typedef struct Tiling
{
	Kernel kernel;
	int rows; /* for a block of threads */
	int tokens;
	int threads;
	int shared_bytes;
} Tiling;

static bool
is_float(const DeviceMatrix *matrix)
{
	return tensor_type_is_float(matrix->format.type);
}

static Tiling
choose_tiling(const Gpu *gpu, const ProductArguments *arguments, int all_rows)
{
	int ntokens = arguments->ntokens;

	if (is_float(arguments->matrices) && ntokens <= 2 * FLOAT_FEW_TOKENS)
		return (Tiling){KERNEL_product_floats_few, FLOAT_FEW_ROWS, FLOAT_FEW_TOKENS,
						FLOAT_FEW_THREADS, 0};
	if (is_float(arguments->matrices))
		return (Tiling){KERNEL_product_floats_many, FLOAT_MANY_ROWS, FLOAT_MANY_TOKENS,
						FLOAT_MANY_THREADS, 0};
	if (ntokens <= DOT_TOKENS)
		return (Tiling){KERNEL_product_dp4a, DOT_ROWS, DOT_TOKENS, DOT_THREADS,
						DOT_SHARED_BYTES(ntokens)};
	/* A sum is never split, so only small squares can give a small product to every processor. */
	if (all_rows / MMA_LARGE * DIVIDE_UP(ntokens, MMA_LARGE) < gpu->multiprocessors)
		return (Tiling){KERNEL_product_mma_small, MMA_SMALL, MMA_SMALL, MMA_THREADS,
						MMA_SHARED_BYTES(MMA_SMALL)};
	return (Tiling){KERNEL_product_mma_large, MMA_LARGE, MMA_LARGE, MMA_THREADS,
					MMA_SHARED_BYTES(MMA_LARGE)};
}

/* Blocks with the same rows are neighbours in the grid, so that they share their reads. */
static void
launch(Queue *queue, ProductArguments *arguments, int count)
{
	int all_rows = 0;
	int most_rows = 0;
	Tiling tiling;

	for (int i = 0; i < count; i++)
	{
		all_rows += arguments->matrices[i].rows;
		most_rows = MAX_OF(most_rows, arguments->matrices[i].rows);
	}
	tiling = choose_tiling(queue->gpu, arguments, all_rows);
	for (; arguments->first_row < most_rows; arguments->first_row += MAX_GRID_ROWS * tiling.rows)
	{
		int down = MIN_OF(DIVIDE_UP(most_rows - arguments->first_row, tiling.rows), MAX_GRID_ROWS);
		LaunchShape shape = {{DIVIDE_UP(arguments->ntokens, tiling.tokens), down, count},
							 tiling.threads,
							 tiling.shared_bytes};

		queue_add(queue, tiling.kernel, shape, arguments, sizeof *arguments);
	}
}

void
cuda_multiply(Queue *queue, const DeviceInput *input, int ntokens, Products products)
{
	for (int floats = 0; floats < 2; floats++)
	{
		ProductArguments arguments = {
			.input = *input, .ntokens = ntokens, .adds = products.adds, .cap = products.cap};
		int count = 0;

		for (int i = 0; i < products.count; i++)
			if (products.matrices[i].data != NULL && is_float(&products.matrices[i]) == floats)
			{
				arguments.matrices[count] = products.matrices[i];
				arguments.outputs[count++] = products.outputs[i];
			}
		if (count > 0)
			launch(queue, &arguments, count);
	}
}
