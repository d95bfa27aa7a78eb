/*
 * timing.c
 *		Times prefill and decoding on a model shaped like Llama 3 8B in Q4_K_M.
 *
 * A step is timed whole, as the engine runs it: from looking up the tokens to having the next ones.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "model/cuda/trial.h"
#include "model/split.h"
#include "test/cuda/check/check.h"

#define JOBS 32
#define MAX_PAGES 20
#define WARM_UP_STEPS 3 /* the second makes the graph */

typedef struct Workload
{
	SyntheticShape shape;
	int prompt;		/* of the one stream */
	int job_prompt; /* of each of the jobs */
	int steps;
} Workload;

static const Workload large = {
	{"llama", 32, 4096, 14336, 32, 8, 128, 128256, TENSOR_Q4_K, TENSOR_Q6_K, .window = 0},
	512,
	128,
	64};
static const Workload small = {
	{"llama", 2, 32, 64, 2, 1, 32, 64, TENSOR_Q4_0, TENSOR_Q8_0, .window = 0}, 40, 2, 1};

typedef struct Timer
{
	Model model;
	Backend *backend;
	Batch batch;
	int32_t pages[1 + JOBS][MAX_PAGES];
	int lengths[1 + JOBS];
} Timer;

static void
add_rows(Timer *timer, int sequence, int count)
{
	static const WireSampling greedy = {.top_p = 1, .repeat_penalty = 1};
	Batch *batch = &timer->batch;

	for (int i = 0; i < count; i++)
	{
		int at = timer->lengths[sequence]++;

		batch->rows[batch->nrows++] = (BatchRow){
			(at * 7919 + sequence) % timer->model.config.vocabulary, at, {timer->pages[sequence]}};
	}
	batch->picks[batch->npicks++] = (Pick){.row = batch->nrows - 1, .sampling = &greedy};
}

static double
run_step(Timer *timer)
{
	double started = clock_seconds();

	model_forward(&timer->model, timer->backend, &timer->batch);
	timer->backend->ops->pick(timer->backend, &timer->batch);
	timer->batch.nrows = timer->batch.npicks = 0;
	return clock_seconds() - started;
}

/* Both give tokens a second. */
static double
prefill(Timer *timer, int sequence, int ntokens)
{
	double seconds = 0;

	for (int left = ntokens; left > 0; left -= BATCH_MAX_ROWS)
	{
		add_rows(timer, sequence, MIN_OF(left, BATCH_MAX_ROWS));
		seconds += run_step(timer);
	}
	return ntokens / seconds;
}

static double
decode(Timer *timer, int first, int count, int nsteps)
{
	double seconds = 0;

	for (int step = -WARM_UP_STEPS; step < nsteps; step++)
	{
		for (int sequence = first; sequence < first + count; sequence++)
			add_rows(timer, sequence, 1);
		seconds = (step > 0 ? seconds : 0) + run_step(timer);
	}
	return nsteps * count / seconds;
}

/* What a token must read, in a file's form. */
static double
weight_bytes(const Model *model)
{
	double bytes = (double) model->head.rows * (double) model->head.row_bytes;

	for (const Layer *l = model->layers; l < model->layers + model->config.nlayers; l++)
	{
		const Matrix *all[] = {&l->query, &l->key, &l->value, &l->attention_output,
							   &l->gate,  &l->up,  &l->down};

		for (size_t i = 0; i < COUNT_OF(all); i++)
			bytes += (double) all[i]->rows * (double) all[i]->row_bytes;
	}
	return bytes;
}

static void
measure(Timer *timer, const Workload *work, const Gpu *gpu)
{
	double bytes = weight_bytes(&timer->model);
	double alone;
	double together;

	for (int i = 0; i < (1 + JOBS) * MAX_PAGES; i++)
		timer->pages[i / MAX_PAGES][i % MAX_PAGES] = i;
	for (int job = 1; job <= JOBS; job++)
		prefill(timer, job, work->job_prompt);
	printf("# weights: %.2f GB\n", bytes / 1e9);
	printf("# prefill of %d: %.0f tokens/s\n", work->prompt, prefill(timer, 0, work->prompt));
	alone = decode(timer, 0, 1, work->steps);
	printf("# one stream: %.1f tokens/s, %.0f%% of the card's bandwidth\n", alone,
		   100 * alone * bytes / gpu->bytes_per_second);
	together = decode(timer, 1, JOBS, work->steps);
	printf("# %d jobs: %.0f tokens/s, %.1f times one stream\n", JOBS, together, together / alone);
}

static bool
load_and_measure(Timer *timer, const Workload *work, BackendSetup *setup, Checker *checker)
{
	size_t stride = setup->layout.page_bytes[KV_STORED];
	CudaPlan plan;
	bool passed;

	setup->kv_capacity = stride * (1 + JOBS) * MAX_PAGES;
	setup->memory = (KvMemory){{infer_alloc(1, setup->kv_capacity, &checker->err)}, {stride}};
	passed =
		setup->memory.pages[KV_STORED] != NULL &&
		cuda_plan(setup, checker->gpu, work->shape.nlayers, &plan, &checker->err) &&
		(timer->backend = split_backend_create(setup, checker->gpu, &plan, &checker->err)) != NULL;
	if (passed)
	{
		measure(timer, work, checker->gpu);
		passed = gpu_finish(checker->gpu, &checker->err);
		timer->backend->ops->free(timer->backend);
	}
	infer_free(setup->memory.pages[KV_STORED]);
	return passed;
}

/* The other checks are all of small models. */
static bool
check_model(const BackendSetup *setup, Checker *checker)
{
	static const TrialStep steps[] = {{.tokens = {70, 3}}, {.tokens = {1, 1}, .repeats = 1}};
	Trial trial = {setup->model, setup->kernels, .partial_bytes = 32 << 20, .steps = steps,
				   .nsteps = COUNT_OF(steps)};

	return trial_run(&trial, checker->gpu, setup->pool, &checker->err);
}

void
time_model(Checker *checker, bool is_small)
{
	static Timer timer;
	const Workload *work = is_small ? &small : &large;
	Kernels kernels;
	BackendSetup setup = {
		.model = &timer.model, .kernels = &kernels, .context_length = MAX_PAGES * PAGE_TOKENS};
	bool passed = (setup.pool = pool_create(0, &checker->err)) != NULL &&
				  synthetic_model(&timer.model, &work->shape, &checker->err);

	kernels_select(&kernels, "auto");
	if (passed)
	{
		report(checker, check_model(&setup, checker), "the model that is timed");
		setup.layout = kv_layout(&timer.model.config, KV_F16, 0);
		passed = load_and_measure(&timer, work, &setup, checker);
	}
	report(checker, passed, "timing");
	model_free(&timer.model);
	pool_free(setup.pool);
}
