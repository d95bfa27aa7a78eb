/*
 * self_check.c
 *		Runs a tiny model through every kernel, and through a graph.
 */
#include "model/cuda/self_check.h"

#include "model/cuda/synthetic.h"
#include "model/cuda/trial.h"

#define PARTIAL_BYTES (64 << 10)

/* Between them they have floats, and both sizes of integer group. */
static const SyntheticShape shapes[] = {
	{"qwen3", 1, 256, 256, 4, 1, 64, 64, TENSOR_Q6_K, TENSOR_Q4_K, .biases = false},
	{"llama", 2, 64, 64, 2, 2, 32, 64, TENSOR_F16, TENSOR_Q5_1, .biases = true},
};

static const TrialStep steps[] = {
	{.tokens = {34, 1}},
	{.tokens = {1, 1}, .repeats = 1},
	{.tokens = {1, 1, 3}, .fork = 2},
};

/* The kernels are chosen by the number of processors, so one run pretends that there are two. */
static bool
check_shape(const SyntheticShape *shape, bool is_small, Gpu *gpu, Pool *pool, InferError *err)
{
	int multiprocessors = gpu->multiprocessors;
	Kernels reference;
	Model model;
	Trial trial = {
		.model = &model,
		.kernels = &reference,
		.kv_type = is_small ? KV_Q8_0 : KV_F16,
		.window = PAGE_TOKENS,
		.partial_bytes = PARTIAL_BYTES,
		.steps = steps,
		.nsteps = COUNT_OF(steps),
	};
	bool passed;

	kernels_select(&reference, "scalar");
	gpu->multiprocessors = is_small ? 2 : multiprocessors;
	passed = synthetic_model(&model, shape, err) && trial_run(&trial, gpu, pool, err);
	gpu->multiprocessors = multiprocessors;
	model_free(&model);
	return passed;
}

bool
cuda_self_check(Gpu *gpu, InferError *err)
{
	InferError cause;
	Pool *pool = pool_create(1, &cause);
	bool passed = pool != NULL && check_shape(&shapes[0], true, gpu, pool, &cause) &&
				  check_shape(&shapes[1], false, gpu, pool, &cause);

	pool_free(pool);
	if (passed)
		return true;
	infer_fail(err, cause.code, "GPU \"%s\" failed its self-check: %s", gpu->name, cause.message);
	infer_detail(err, "%s", cause.detail);
	return infer_hint(err, "Run \"make gpu-check\" on this machine, or set infer.device to cpu.");
}
