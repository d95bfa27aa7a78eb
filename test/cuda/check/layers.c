/*
 * layers.c
 *		Whole layers of every kind, and every way through the cache, against the CPU's reference.
 */
#include "model/cuda/trial.h"
#include "test/cuda/check/check.h"

#define AMPLE (4 << 20)
#define STEPS(list) .steps = (list), .nsteps = COUNT_OF(list)

static const TrialStep ragged[] = {
	{.tokens = {41, 3}},
	{.tokens = {1, 1}, .repeats = 2},
	{.tokens = {30, 1, 5}, .fork = 2},
	{.tokens = {1, 1, 1, 2}},
};
static const TrialStep brief[] = {{.tokens = {33, 2}}, {.tokens = {1, 1}}};
static const TrialStep whole_texts[] = {{.tokens = {70, 1, 9, 33}}};
static const TrialStep long_context[] = {{.tokens = {150}, .repeats = 1},
										 {.tokens = {1, 2}, .repeats = 1}};

/* Sequences take turns, so that each finds its pages gone. */
static const TrialStep turns[] = {
	{.tokens = {70}},		  {.tokens = {0, 90}},
	{.tokens = {0, 0, 40}},	  {.tokens = {1}},
	{.tokens = {0, 1}},		  {.tokens = {0, 0, 0, 3}, .fork = 3},
	{.tokens = {2, 0, 1}},	  {.tokens = {0, 10}},
	{.tokens = {0, 0, 0, 1}}, {.tokens = {0, 0, 1, 0, 1, 1, 1}},
	{.tokens = {1}},
};

#define PLAIN(nlayers) \
	{ \
		"llama", nlayers, 64, 96, 4, 2, 32, 100, TENSOR_Q8_0, TENSOR_Q4_0, .window = 0 \
	}
#define SLIM \
	{ \
		"llama", 2, 32, 32, 2, 1, 32, 64, TENSOR_Q4_0, TENSOR_Q8_0, .window = 170 \
	}

static const struct
{
	const char *name;
	SyntheticShape shape;
	Trial trial;
} cases[] = {
	{"RMS norms, RoPE of neighbours, SiLU and GQA", PLAIN(2), {STEPS(ragged)}},
	{"the same with attention split by tile", PLAIN(2), {STEPS(ragged), .partial_bytes = AMPLE}},
	{"the first layer on the CPU", PLAIN(3), {STEPS(ragged), .cpu_layers = 1}},
	{"only the last layer on the GPU", PLAIN(3), {STEPS(brief), .cpu_layers = 2}},
	{"norms around branches and of heads, sliding windows and a soft cap",
	 {"gemma3", 2, 160, 64, 3, 1, 40, 70, TENSOR_Q5_0, TENSOR_Q5_1, 20, .logit_cap = 3},
	 {STEPS(ragged), .partial_bytes = AMPLE}},
	{"a shared LayerNorm, biases and partial RoPE",
	 {"phi2", 2, 160, 128, 4, 4, 24, 70, TENSOR_IQ4_NL, TENSOR_F16, .biases = true},
	 {STEPS(brief)}},
	{"sizes that fill no block",
	 {"gpt2", 2, 50, 70, 7, 1, 10, 33, TENSOR_BF16, TENSOR_F32, .biases = true},
	 {STEPS(brief)}},
	{"an encoder",
	 {"bert", 2, 64, 96, 2, 2, 32, 70, TENSOR_Q4_1, TENSOR_F16, .biases = true},
	 {STEPS(whole_texts)}},
	{"an encoder that is split, by layer and by tile",
	 {"bert", 3, 32, 32, 2, 2, 16, 70, TENSOR_Q8_0, TENSOR_Q8_0, .biases = true},
	 {STEPS(whole_texts), .cpu_layers = 1, .partial_bytes = AMPLE}},
	{"the largest head",
	 {"qwen3", 1, 32, 32, 1, 1, MODEL_MAX_HEAD_SIZE, 40, TENSOR_Q8_0, TENSOR_Q8_0, .window = 0},
	 {STEPS(brief), .kv_type = KV_Q4_0, .partial_bytes = AMPLE}},
	{"a long context in several passes", SLIM, {STEPS(long_context), .partial_bytes = 8 << 10}},
	{"a Q8_0 cache", PLAIN(1), {STEPS(ragged), .kv_type = KV_Q8_0}},
	{"a Q4_0 cache", PLAIN(1), {STEPS(ragged), .kv_type = KV_Q4_0, .partial_bytes = AMPLE}},
	{"a Q8_0 cache with a window", PLAIN(1), {STEPS(ragged), .kv_type = KV_Q8_0, .window = 32}},
	{"pages that overflow to the host", SLIM, {STEPS(turns), .gpu_pages = 5}},
	{"the same with two tiers and a split",
	 SLIM,
	 {STEPS(turns), .kv_type = KV_Q4_0, .window = 64, .cpu_layers = 1, .gpu_pages = 5}},
};

/* Logits are compared in one run, and in the other they stay on the GPU, as they do in use. */
void
check_layers(Checker *checker)
{
	int multiprocessors = checker->gpu->multiprocessors;

	/* So many that attention is split whenever it has the room. */
	checker->gpu->multiprocessors = 1000;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		Model model;
		Trial trial = cases[i].trial;
		bool passed = synthetic_model(&model, &cases[i].shape, &checker->err);

		trial.model = &model;
		trial.kernels = &checker->reference;
		passed = passed && trial_run(&trial, checker->gpu, checker->pool, &checker->err);
		trial.reads_logits = true;
		passed = passed && trial_run(&trial, checker->gpu, checker->pool, &checker->err);
		report(checker, passed, "%s", cases[i].name);
		model_free(&model);
	}
	checker->gpu->multiprocessors = multiprocessors;
}
