/*
 * test_forward.c
 *		The bits of logits and of pooled states do not depend on the kernel level, the threads, the
 *		chunks or the batch mates.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/kernels/levels.h"
#include "test/unit/family_model.h"
#include "test/unit/runner.h"

#define MAX_MATES (RUNNER_SEQUENCES - 1)
#define MAX_WIDTH 576

typedef struct Subject
{
	const Model *model;
	KvType kv_type;
	int window;
	int ntokens;
	int pick_every; /* the logits of one token in this many are compared, and the last one's */
} Subject;

typedef struct Setting
{
	const Kernels *kernels;
	int threads;
	int chunk;
	int nmates;
} Setting;

typedef struct Run
{
	const Subject *subject;
	Runner runner;
	int computed[1 + MAX_MATES];
	Batch batch;
	uint64_t seed;
	ByteBuffer logits;
	float sums[1 + MAX_MATES][MAX_WIDTH]; /* of some rows' states */
} Run;

static void
add_rows(Run *run, int sequence, int count)
{
	const Subject *subject = run->subject;
	const ModelConfig *config = &subject->model->config;
	Batch *batch = &run->batch;

	if (config->architecture->is_encoder)
		count = sequence == 0 ? subject->ntokens : count * 4;
	for (int i = 0; i < count && run->computed[sequence] < subject->ntokens; i++)
	{
		int at = run->computed[sequence]++;
		int token = (at * 7919 + sequence * 131) % config->vocabulary;
		bool picked = at % subject->pick_every == 0 || at == subject->ntokens - 1;

		if (picked && !config->is_for_embedding)
			batch->picks[batch->npicks++] = (Pick){.row = batch->nrows};
		else if (at % 5 == 1 || config->is_for_embedding)
			batch->picks[batch->npicks++] =
				(Pick){.row = batch->nrows, .state = run->sums[sequence]};
		batch->rows[batch->nrows++] = runner_row(&run->runner, sequence, token, at);
	}
}

/* Sequence 0 is the one that is compared.  Its mates come before it and after it. */
static void
run_step(Run *run, const Setting *setting)
{
	const Model *model = run->subject->model;
	Backend *backend = run->runner.backend;
	Batch *batch = &run->batch;
	int nlogits = 0;
	InferError err;

	batch->nrows = batch->npicks = 0;
	for (int i = 0; i <= setting->nmates; i++)
	{
		int sequence = (i + 3) % (setting->nmates + 1);

		add_rows(run, sequence, sequence == 0 ? setting->chunk : (int) random_below(&run->seed, 6));
	}
	assert_true(batch->nrows <= backend->max_rows && batch->npicks <= backend->max_picks);
	model_forward(model, backend, batch);
	for (const Pick *pick = batch->picks; pick < batch->picks + batch->npicks; pick++)
	{
		const float *logits = pick->state == NULL ? backend->ops->logits(backend, nlogits++) : NULL;

		if (logits != NULL && batch->rows[pick->row].pages[KV_STORED] == run->runner.pages[0])
			assert_true(buffer_append(&run->logits, logits,
									  model->config.vocabulary * sizeof(float), &err));
	}
}

/* The sum of the states follows them. */
static ByteBuffer
compute_logits(const Subject *subject, Setting setting)
{
	static Run run;
	InferError err;

	run = (Run){.subject = subject, .seed = setting.chunk};
	runner_open(&run.runner, subject->model, setting.kernels, setting.threads, subject->kv_type,
				subject->window, setting.chunk);
	while (run.computed[0] < subject->ntokens)
		run_step(&run, &setting);
	runner_close(&run.runner);
	assert_true(buffer_append(&run.logits, run.sums[0],
							  subject->model->config.width * sizeof(float), &err));
	return run.logits;
}

static void
expect_same(const Subject *subject, const ByteBuffer *expected, Setting setting)
{
	ByteBuffer logits = compute_logits(subject, setting);

	if (!slice_equal(buffer_slice(&logits), buffer_slice(expected)))
		fail_msg("logits differ at level %s with %d threads, chunks of %d and %d mates",
				 setting.kernels->name, setting.threads, setting.chunk, setting.nmates);
	buffer_free(&logits);
}

/* Equal bits would prove nothing of logits that were all NaN, or all the same. */
static ByteBuffer
baseline(const Subject *subject, Setting setting)
{
	ByteBuffer logits = compute_logits(subject, setting);
	const float *values = (const float *) logits.data;
	size_t count = logits.len / sizeof(float);

	for (size_t i = 0; i < count; i++)
		assert_true(isfinite(values[i]));
	assert_true(values[0] != values[1]);
	if (!subject->model->config.is_for_embedding)
		assert_true(values[0] != values[subject->model->config.vocabulary]);
	return logits;
}

/* Closes the file. */
static void
check_small_model(Gguf *gguf, int ntokens, KvType kv_type, int window)
{
	Kernels levels[MAX_LEVELS];
	int nlevels = available_levels(levels);
	Model model;
	Subject subject = {&model, kv_type, window, ntokens, 7};
	ByteBuffer expected;
	InferError err;

	assert_true(model_load(&model, gguf, &err));
	expected = baseline(&subject, (Setting){&levels[0], 1, 1, 0});
	for (int level = 0; level < nlevels; level++)
		expect_same(&subject, &expected, (Setting){&levels[level], 2, 150, 0});
	for (int level = 1; level < nlevels; level++)
	{
		expect_same(&subject, &expected, (Setting){&levels[level], 1, 1, 0});
		expect_same(&subject, &expected, (Setting){&levels[level], 3, 7, MAX_MATES});
		expect_same(&subject, &expected, (Setting){&levels[level], 5, 64, 2});
	}
	buffer_free(&expected);
	model_free(&model);
	gguf_close(gguf);
}

static void
check_random_model(const RandomModel *shape, KvType kv_type, int window)
{
	Gguf gguf;

	open_random_model(shape, &gguf);
	check_small_model(&gguf, 150, kv_type, window);
}

static void
every_family(void **state)
{
	const Json *fixtures = family_fixtures();

	for (size_t i = 0; i < fixtures->count; i++)
	{
		Gguf gguf;

		open_family_model(&fixtures->items[i], i % 4 == 1 ? "f16" : "q8_0", &gguf);
		check_small_model(&gguf, 90, i % KV_TYPES, 32);
	}
}

static void
an_encoder_with_more_than_an_ordinary_step(void **state)
{
	Gguf gguf;

	open_family_model(json_get(family_fixtures(), "bert"), "q8_0", &gguf);
	check_small_model(&gguf, BATCH_CAPACITY - MAX_MATES * 20, KV_F16, 0);
}

static void
quantized_weights(void **state)
{
	check_random_model(&small_model, KV_F16, 0);
	check_random_model(&(RandomModel){TENSOR_Q4_0, TENSOR_Q6_K, 256, 64, 2, 2, 80, .biases = false},
					   KV_F16, 0);
	check_random_model(
		&(RandomModel){TENSOR_Q4_K, TENSOR_IQ4_XS, 256, 256, 2, 1, 128, .biases = false}, KV_F16,
		0);
}

static void
float_weights_of_awkward_sizes(void **state)
{
	check_random_model(&(RandomModel){TENSOR_F16, TENSOR_F32, 50, 70, 7, 1, 10, .biases = true},
					   KV_F16, 0);
	check_random_model(&(RandomModel){TENSOR_BF16, TENSOR_Q8_0, 32, 33, 40, 1, 2, .biases = false},
					   KV_F16, 0);
}

static void
quantized_caches(void **state)
{
	check_random_model(&small_model, KV_Q8_0, 0);
	check_random_model(&small_model, KV_Q8_0, 32);
	check_random_model(&small_model, KV_Q4_0, 64);
}

static void
check_real_model(const char *file, int ntokens)
{
	Kernels levels[MAX_LEVELS];
	int nlevels = available_levels(levels);
	Kernels best;
	char path[1024];
	Gguf gguf;
	Model model;
	Subject subject = {&model, KV_F16, 0, ntokens, 16};
	ByteBuffer expected;
	InferError err;

	(void) snprintf(path, sizeof path, "%s/%s", getenv("INFER_TEST_MODELS"), file);
	assert_true(gguf_open(&gguf, path, &err) && model_load(&model, &gguf, &err));
	kernels_select(&best, "auto");
	expected = baseline(&subject, (Setting){&best, 1, 1, 0});
	expect_same(&subject, &expected, (Setting){&best, 3, 7, 3});
	for (int level = 0; level < nlevels; level++)
		expect_same(&subject, &expected, (Setting){&levels[level], 2, 64, 0});
	buffer_free(&expected);
	model_free(&model);
	gguf_close(&gguf);
}

static void
a_real_model(void **state)
{
#ifdef __SANITIZE_ADDRESS__
	check_real_model("135m-q4_0.gguf", 2);
#else
	check_real_model("135m-q8_0.gguf", 40);
	check_real_model("135m-q4_0.gguf", 9);
	check_real_model("135m-f16.gguf", 2);
#endif
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quantized_weights),
		cmocka_unit_test(float_weights_of_awkward_sizes),
		cmocka_unit_test(quantized_caches),
		cmocka_unit_test(every_family),
		cmocka_unit_test(an_encoder_with_more_than_an_ordinary_step),
		cmocka_unit_test(a_real_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
