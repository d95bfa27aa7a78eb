/*
 * sampler.c
 *		The sampler on logits that no model would give, against the CPU's.
 */
#include <math.h>

#include "base/alloc.h"
#include "model/cpu/state.h"
#include "test/cuda/check/check.h"

#define VOCABULARY 9001 /* two chunks and a ragged one */
#define PADDED ROUND_UP(VOCABULARY, 64)
#define NSCORED 6000

typedef enum Pattern
{
	PEAKED,
	FLAT,
	TIED,
	ZEROS,
	SOME_NANS,
	ALL_NANS,
	INFINITE,
	PATTERNS
} Pattern;

static const char *const pattern_names[PATTERNS] = {
	"peaked", "flat", "tied", "zeros of both signs", "partly NaN", "all NaN", "infinite"};

static const WireSampling samplings[] = {
	{.top_p = 1, .repeat_penalty = 1},
	{.top_p = 1, .repeat_penalty = 1.5f, .presence_penalty = 0.5f, .frequency_penalty = 0.25f},
	{.temperature = 1, .top_p = 1, .repeat_penalty = 1},
	{.temperature = 5, .top_k = 3, .top_p = 1, .repeat_penalty = 1},
	{.temperature = 9, .top_k = 2 * VOCABULARY, .top_p = 1, .min_p = 0.6f, .repeat_penalty = 1},
	{.temperature = 2, .top_p = 0.3f, .repeat_penalty = 1.1f},
	{.temperature = 30, .top_k = 50, .top_p = 0.1f, .min_p = 0.1f, .repeat_penalty = 1},
};

/* Each sampling is tried with and without a mask; the rest score. */
#define NPICKS (2 * (int) COUNT_OF(samplings) + 5)

typedef struct Bench
{
	Batch batch;
	SeenToken seen[VOCABULARY];
	int32_t tokens[VOCABULARY];
	uint64_t allowed[PADDED / 64];
	float logits[PADDED];
	float scratch[PADDED];
	float logprobs[NPICKS + 1][NSCORED];
} Bench;

static void
make_logits(Pattern pattern, uint64_t seed, float *logits)
{
	for (int i = 0; i < VOCABULARY; i++)
	{
		float x = synthetic_float(&seed);
		float values[PATTERNS] = {
			40 * x * x * x * fabsf(x), x / 100, floorf(3 * x),			 x < 0 ? -0.0f : 0,
			i % 3 == 0 ? NAN : 9 * x,  NAN,		x > 0.99f ? INFINITY : x};

		logits[i] = values[pattern];
	}
}

/* Their lists are so long that they cannot all go to the GPU together. */
static void
make_picks(Bench *bench)
{
	uint64_t seed = 1;

	for (int i = 0; i < VOCABULARY; i++)
	{
		bench->tokens[i] = i * 17 % VOCABULARY;
		bench->seen[i] = (SeenToken){i * 19 % VOCABULARY, i % 3};
		bench->allowed[i / 64] |= (uint64_t) (synthetic_bits(&seed) % 5 == 0) << i % 64;
	}
	for (int i = 0; i < NPICKS; i++)
		if (i < 2 * (int) COUNT_OF(samplings))
			bench->batch.picks[i] = (Pick){.sampling = &samplings[i / 2],
										   .noise_key = UINT64_C(0x123456789abcdef) * (i + 1),
										   .seen = bench->seen,
										   .nseen = VOCABULARY - 300 * i,
										   .banned = bench->tokens,
										   .nbanned = 100 * i,
										   .allowed = i % 2 == 1 ? bench->allowed : NULL};
		else
			bench->batch.picks[i] = (Pick){
				.scored = bench->tokens + i, .nscored = NSCORED, .logprobs = bench->logprobs[i]};
	bench->batch.npicks = NPICKS;
}

static bool
same_answer(const Pick *found, const Pick *expected)
{
	for (int i = 0; i < expected->nscored; i++)
		if (float_to_bits(found->logprobs[i]) != float_to_bits(expected->logprobs[i]) &&
			!(isnan(found->logprobs[i]) && isnan(expected->logprobs[i])))
			return false;
	return found->token == expected->token;
}

static bool
check_pattern(Checker *checker, Cuda *cuda, Bench *bench, Pattern pattern)
{
	for (int i = 0; i < NPICKS; i++)
	{
		make_logits(pattern, i, cuda->logit_row);
		gpu_upload(cuda->gpu, cuda->logits.floats + i * cuda->logits.stride, cuda->logit_row,
				   VOCABULARY * sizeof(float));
		gpu_wait(cuda->gpu);
	}
	cuda_pick(cuda, &bench->batch);
	if (!gpu_finish(cuda->gpu, &checker->err))
		return false;
	for (int i = 0; i < NPICKS; i++)
	{
		Pick expected = bench->batch.picks[i];

		expected.logprobs = bench->logprobs[NPICKS];
		make_logits(pattern, i, bench->logits);
		cpu_pick(&checker->reference, &expected, bench->logits, VOCABULARY, bench->scratch);
		if (!same_answer(&bench->batch.picks[i], &expected))
			return infer_fail(&checker->err, INFER_ERR_DEVICE_FAULT, "pick %d differs", i);
	}
	return true;
}

static void
check_patterns(Checker *checker, const Model *model, Bench *bench)
{
	static char never_touched[2 * 2 * KV_BLOCK_FLOATS];
	BackendSetup setup = {
		.model = model,
		.pool = checker->pool,
		.layout = kv_layout(&model->config, KV_F16, 0),
		.memory = {{never_touched}, {sizeof never_touched}},
		.context_length = 1,
	};
	Backend *backend = cuda_backend_create(&setup, checker->gpu,
										   &(CudaPlan){1, sizeof never_touched, 0}, &checker->err);

	make_picks(bench);
	for (Pattern pattern = 0; pattern < PATTERNS; pattern++)
		report(checker, backend != NULL && check_pattern(checker, (Cuda *) backend, bench, pattern),
			   "sampling and scoring logits that are %s", pattern_names[pattern]);
	if (backend != NULL)
		backend->ops->free(backend);
}

void
check_sampler(Checker *checker)
{
	SyntheticShape shape = {"llama", 1, 32, 32, 1, 1, 32, VOCABULARY, .window = 0};
	Bench *bench = infer_alloc(1, sizeof(Bench), &checker->err);
	Model model = {0};

	if (bench != NULL && synthetic_model(&model, &shape, &checker->err))
		check_patterns(checker, &model, bench);
	else
		report(checker, false, "sampling");
	model_free(&model);
	infer_free(bench);
}
