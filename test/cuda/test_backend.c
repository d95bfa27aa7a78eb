/*
 * test_backend.c
 *		The CUDA back end under emulation: failures at every call, and a real model's bits.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "model/cuda/synthetic.h"
#include "model/cuda/trial.h"
#include "model/split.h"
#include "test/cuda/emulator/emulator.h"
#include "test/unit/runner.h"
#include "test/unit/support.h"

#define REAL_TOKENS 3

/* It overflows, copies a page and makes a graph, so it calls every function of the driver. */
static bool
run_tiny_trial(void *model, InferError *err)
{
	static const TrialStep steps[] = {{.tokens = {1}, .repeats = 1},
									  {.tokens = {0, 1}, .fork = 1},
									  {.tokens = {0, 0, 1}},
									  {.tokens = {1}}};
	Kernels kernels;
	Trial trial = {model, &kernels, .gpu_pages = 2, .steps = steps, .nsteps = COUNT_OF(steps)};
	Pool *pool = pool_create(1, err);
	Gpu *gpu = pool != NULL ? gpu_open(0, err) : NULL;
	bool passed;

	kernels_select(&kernels, "auto");
	passed = gpu != NULL && trial_run(&trial, gpu, pool, err);
	gpu_close(gpu);
	pool_free(pool);
	assert_int_equal(emulator_counts.held, 0);
	assert_string_equal(emulator_counts.fault, "");
	return passed;
}

static void
make_tiny_model(Model *model)
{
	SyntheticShape shape = {"gpt2", 1, 32, 32, 1, 1, 32, 32, TENSOR_F16, TENSOR_F16, .window = 0};
	InferError err;

	assert_true(synthetic_model(model, &shape, &err));
}

static bool
only_lets_go(const char *function)
{
	return strstr(function, "Free") != NULL || strstr(function, "Destroy") != NULL ||
		   strstr(function, "Unload") != NULL || strstr(function, "Release") != NULL;
}

/* The run must fail with the call's name, or have no need of it, and leave nothing behind. */
static void
each_call_of_the_driver_fails(void **state)
{
	Model model;
	InferError err;
	int64_t ncalls;
	int nharmless = 0;

	make_tiny_model(&model);
	unsetenv(EMULATOR_VARIABLE);
	assert_true(run_tiny_trial(&model, &err));
	assert_true(emulator_counts.graph_launches > 0);
	ncalls = emulator_counts.calls;
	for (int call = 0; call < ncalls; call++)
	{
		char settings[64];

		(void) snprintf(settings, sizeof settings, "fail=any once=1 after=%d", call);
		setenv(EMULATOR_VARIABLE, settings, 1);
		if (run_tiny_trial(&model, &err))
			nharmless += !only_lets_go(emulator_counts.injected);
		else
			expect_error(&err, INFER_ERR_DEVICE_FAULT, "gave error 999");
		assert_string_not_equal(emulator_counts.injected, "");
	}
	/* That is the wait before the memory is freed. */
	assert_int_equal(nharmless, 1);
	model_free(&model);
}

static void
each_allocation_fails(void **state)
{
	Model model;

	make_tiny_model(&model);
	unsetenv(EMULATOR_VARIABLE);
	sweep_allocations(run_tiny_trial, &model);
	model_free(&model);
}

/* Appends the logits of sequence 0's tokens.  Each mate has a token of its own in every step. */
static void
compute_logits(const Model *model, Runner *runner, int chunk, int nmates, ByteBuffer *logits)
{
	static Batch batch;
	Backend *backend = runner->backend;
	InferError err;

	for (int first = 0; first < REAL_TOKENS; first += chunk)
	{
		batch.nrows = batch.npicks = 0;
		for (int mate = 1; mate <= nmates; mate++)
			batch.rows[batch.nrows++] = runner_row(runner, mate, 100 * mate, first / chunk);
		for (int at = first; at < first + chunk; at++)
		{
			batch.picks[batch.npicks++] = (Pick){.row = batch.nrows};
			batch.rows[batch.nrows++] = runner_row(runner, 0, 504 + 1000 * at, at);
		}
		model_forward(model, backend, &batch);
		for (int i = 0; i < chunk; i++)
			assert_true(buffer_append(logits, backend->ops->logits(backend, i),
									  model->config.vocabulary * sizeof(float), &err));
		backend->ops->pick(backend, &batch);
		assert_null(backend->failure);
	}
}

static void
move_to_gpu(Runner *runner, const Model *model, const Kernels *kernels, Gpu *gpu)
{
	BackendSetup setup = {model,		  kernels,
						  runner->pool,	  kv_layout(&model->config, KV_F16, 0),
						  runner->memory, .context_length = RUNNER_TOKENS};
	CudaPlan plan = {model->config.nlayers, RUNNER_SEQUENCES * setup.memory.page_stride[KV_STORED],
					 0};
	InferError err;

	setup.kv_capacity = plan.kv_bytes * (RUNNER_TOKENS / PAGE_TOKENS);
	runner->backend->ops->free(runner->backend);
	assert_non_null(runner->backend = split_backend_create(&setup, gpu, &plan, &err));
}

/* Alone it runs on dp4a, and among mates on the tensor cores. */
static void
a_real_model_has_the_same_bits_in_any_batch_and_on_the_cpu(void **state)
{
	ByteBuffer logits[3] = {0};
	char path[1024];
	Kernels kernels;
	Runner runner;
	Gguf gguf;
	Model model;
	InferError err;
	Gpu *gpu;

	unsetenv(EMULATOR_VARIABLE);
	(void) snprintf(path, sizeof path, "%s/135m-q4_0.gguf", getenv("INFER_TEST_MODELS"));
	assert_true(gguf_open(&gguf, path, &err) && model_load(&model, &gguf, &err));
	assert_non_null(gpu = gpu_open(0, &err));
	kernels_select(&kernels, "auto");
	runner_open(&runner, &model, &kernels, 1, KV_F16, 0, 0);
	compute_logits(&model, &runner, 1, 0, &logits[0]);
	move_to_gpu(&runner, &model, &kernels, gpu);
	compute_logits(&model, &runner, 1, 0, &logits[1]);
	assert_int_equal(gpu->launches[KERNEL_product_mma_small], 0);
	compute_logits(&model, &runner, REAL_TOKENS, 2, &logits[2]);
	assert_true(gpu->launches[KERNEL_product_mma_small] > 0);
	for (int i = 1; i < 3; i++)
		assert_true(slice_equal(buffer_slice(&logits[0]), buffer_slice(&logits[i])));
	for (int i = 0; i < 3; i++)
		buffer_free(&logits[i]);
	runner_close(&runner);
	gpu_close(gpu);
	model_free(&model);
	gguf_close(&gguf);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_call_of_the_driver_fails),
		cmocka_unit_test(each_allocation_fails),
		cmocka_unit_test(a_real_model_has_the_same_bits_in_any_batch_and_on_the_cpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
