/*
 * fingerprint.c
 *		Prints a digest of every bit that models compute for a fixed set of prompts.
 *
 * usage: fingerprint MODEL...
 *
 * Every machine must print the same, but for the first line, which names its kernels.  This needs
 * no library, so a cross compiler can link it: prompts are therefore given as tokens.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/unit/random_model.h"
#include "test/unit/runner.h"

#define SEQUENCES 3
#define MAX_PROMPT 70
#define MAX_WIDTH 1024

typedef struct Script
{
	int steps;
	int lengths[SEQUENCES];
	int32_t prompts[SEQUENCES][MAX_PROMPT];
} Script;

/* "The capital of France is", "def add(a," and "Dear customer,".  Emulation is slow. */
static const Script smollm2_script = {
	3, {5, 5, 3}, {{504, 3575, 282, 4649, 314}, {1604, 803, 24, 81, 28}, {35097, 7742, 28}}};

static const WireSampling samplings[SEQUENCES] = {
	{.top_p = 1, .repeat_penalty = 1},
	{.temperature = 1.5f, .top_p = 1, .repeat_penalty = 1},
	{.temperature = 0.9f, .top_k = 50, .top_p = 0.9f, .min_p = 0.02f, .repeat_penalty = 1.3f},
};

typedef struct Run
{
	const char *name;
	const Model *model;
	const Script *script;
	Runner runner;
	Batch batch;
	SeenToken seen[SEQUENCES];
	float logprobs[SEQUENCES];
	float states[SEQUENCES][MAX_WIDTH];
} Run;

/* Long enough to cross tiles of keys, and the windows of models and of the cache. */
static Script
random_script(void)
{
	Script script = {4, {MAX_PROMPT, 31, 2}, {{0}}};
	uint64_t seed = 1;

	for (int i = 0; i < SEQUENCES; i++)
		for (int at = 0; at < script.lengths[i]; at++)
			script.prompts[i][at] = (int32_t) random_below(&seed, RANDOM_VOCABULARY);
	return script;
}

/* FNV-1a, a float at a time.  Infinities and NaNs could hide a difference. */
static uint64_t
digest(const float *x, int n)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (int i = 0; i < n; i++)
	{
		assert_true(isfinite(x[i]));
		hash = (hash ^ float_to_bits(x[i])) * 0x100000001b3;
	}
	return hash;
}

static void
add_prompts(Run *run)
{
	Batch *batch = &run->batch;

	batch->nrows = 0;
	batch->npicks = SEQUENCES;
	for (int i = 0; i < SEQUENCES; i++)
	{
		for (int at = 0; at < run->script->lengths[i]; at++)
			batch->rows[batch->nrows++] =
				runner_row(&run->runner, i, run->script->prompts[i][at], at);
		batch->picks[i] = (Pick){.row = batch->nrows - 1};
	}
}

static void
print_states(Run *run)
{
	int width = run->model->config.width;

	assert_true(width <= MAX_WIDTH);
	for (int i = 0; i < SEQUENCES; i++)
		run->batch.picks[i].state = run->states[i];
	model_forward(run->model, run->runner.backend, &run->batch);
	for (int i = 0; i < SEQUENCES; i++)
		printf("%s prompt %d: state %016" PRIx64 "\n", run->name, i, digest(run->states[i], width));
}

/* Each sequence samples a token, which becomes its next row.  The last step scores one instead. */
static void
print_step(Run *run, int step)
{
	Backend *backend = run->runner.backend;
	Batch *batch = &run->batch;
	bool is_last = step == run->script->steps - 1;
	SeenToken *seen = run->seen;
	uint64_t digests[SEQUENCES];

	for (int i = 0; i < SEQUENCES; i++)
	{
		int row = batch->picks[i].row;

		seen[i] = (SeenToken){batch->rows[row].token, 1};
		batch->picks[i] = (Pick){.row = row,
								 .sampling = is_last ? NULL : &samplings[i],
								 .noise_key = 0x9e3779b97f4a7c15 * (step + 1),
								 .seen = &seen[i],
								 .nseen = 1,
								 .scored = &seen[i].token,
								 .nscored = is_last,
								 .logprobs = &run->logprobs[i]};
	}
	model_forward(run->model, backend, batch);
	for (int i = 0; i < SEQUENCES; i++)
		digests[i] = digest(backend->ops->logits(backend, i), run->model->config.vocabulary);
	backend->ops->pick(backend, batch);
	for (int i = 0; i < SEQUENCES; i++)
	{
		Pick *pick = &batch->picks[i];

		printf("%s prompt %d step %d: logits %016" PRIx64 ", token %d, logprob %a\n", run->name, i,
			   step, digests[i], pick->token, run->logprobs[i]);
		batch->rows[i] = runner_row(&run->runner, i, pick->token, run->script->lengths[i] + step);
		pick->row = i;
	}
	batch->nrows = SEQUENCES;
}

static void
print_model(const char *path, const Kernels *kernels, KvType kv_type)
{
	Script script = random_script();
	Model model = {0};
	Gguf gguf;
	Run run = {.name = basename(path), .model = &model};
	InferError err;

	if (!gguf_open(&gguf, path, &err) || !model_load(&model, &gguf, &err))
		fail_msg("%s: %s", path, err.message);
	run.script = model.config.vocabulary == RANDOM_VOCABULARY ? &script : &smollm2_script;
	runner_open(&run.runner, &model, kernels, 1, kv_type, PAGE_TOKENS, 0);
	add_prompts(&run);
	if (model.config.is_for_embedding)
		print_states(&run);
	else
		for (int step = 0; step < run.script->steps; step++)
			print_step(&run, step);
	runner_close(&run.runner);
	model_free(&model);
	gguf_close(&gguf);
}

int
main(int argc, char **argv)
{
	Kernels kernels;

	kernels_select(&kernels, "auto");
	printf("%s\n", kernels.name);
	/* The models take turns at the types of cache. */
	for (int i = 1; i < argc; i++)
		print_model(argv[i], &kernels, i % KV_TYPES);
	return EXIT_SUCCESS;
}
