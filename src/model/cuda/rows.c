/*
 * rows.c
 *		Launches the kernels that go row by row.
 */
#include "model/cuda/state.h"

#define FLOATS_PER_THREAD 4

static void
launch_norm(Cuda *cuda, NormalizeArguments *arguments, int nrows)
{
	const ModelConfig *config = cuda->config;
	int threads = ROUND_UP(DIVIDE_UP(config->width, FLOATS_PER_THREAD), WARP);

	arguments->width = config->width;
	arguments->epsilon = config->norm_epsilon;
	arguments->centers = config->architecture->layer_norm;
	QUEUE_ADD(&cuda->queue, normalize_rows, arguments, {nrows},
			  MIN_OF(threads, NORMALIZE_MAX_THREADS),
			  NORMALIZE_SHARED_BYTES(ROUND_UP(config->width, BLOCK_SIZE)));
}

void
cuda_normalize(Cuda *cuda, const DeviceNorm *norm, const int32_t *order, int nrows)
{
	NormalizeArguments arguments = {
		.from = hidden_rows(cuda),
		.order = order,
		.norm = *norm,
		.to = cuda->normed,
		.replaces = cuda->config->architecture->norms == NORMS_ON_STREAM,
	};

	launch_norm(cuda, &arguments, nrows);
}

void
cuda_add_normed_branch(Cuda *cuda, const DeviceNorm *norm)
{
	NormalizeArguments arguments = {.from = cuda->branch, .norm = *norm, .sum = hidden_rows(cuda)};

	launch_norm(cuda, &arguments, cuda->step.nrows);
}

void
cuda_activate(Cuda *cuda, const ActivateArguments *arguments)
{
	QUEUE_ADD(&cuda->queue, activate_rows, arguments,
			  {DIVIDE_UP(arguments->width, ROW_THREADS), cuda->step.nrows}, ROW_THREADS, 0);
}
