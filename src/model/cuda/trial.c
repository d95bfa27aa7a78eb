/*
 * trial.c
 *		Runs the same batches on a GPU and on the CPU, and compares every result bit for bit.
 */
#include "model/cuda/trial.h"

#include <math.h>

#include "base/alloc.h"
#include "model/cpu/cpu.h"
#include "model/cuda/synthetic.h"
#include "model/split.h"

#define SCORED 8
#define PICK_EVERY 11

/* The CPU's side or the GPU's. */
typedef struct Side
{
	KvMemory memory;
	Backend *backend;
	Batch batch;
	float logprobs[BATCH_CAPACITY][SCORED];
	float *states; /* a sum for each sequence */
} Side;

typedef struct Runner
{
	const Trial *trial;
	const ModelConfig *config;
	Arena arena;
	KvLayout layout;
	int npages; /* for each sequence */
	int32_t *pages;
	uint64_t *allowed;
	int lengths[TRIAL_SEQUENCES];
	int nsteps;
	Side sides[2];
} Runner;

static const WireSampling samplings[] = {
	{.top_p = 1, .repeat_penalty = 1.3f, .presence_penalty = 0.2f, .frequency_penalty = 0.1f},
	{.temperature = 0.8f, .top_p = 1, .min_p = 0.02f, .repeat_penalty = 1},
	{.temperature = 1.2f, .top_k = 20, .top_p = 0.8f, .repeat_penalty = 1.1f},
};
static const SeenToken seen[] = {{3, 0}, {17, 2}, {8, 1}};
static const int32_t some_tokens[SCORED] = {0, 1, 2, 5, 11, 17, 29, 31};

/* The kinds of pick take turns.  The costly one, which searches for floors, has fewer. */
static Pick
make_pick(const Runner *runner, Side *side, int sequence, int position)
{
	int turn = (position + 3 * sequence) % 8;
	Pick pick = {.row = side->batch.nrows};

	if (runner->config->is_for_embedding || (turn == 3 && position % PICK_EVERY == 0))
		pick.state = side->states + (size_t) sequence * runner->config->width;
	else if (turn % 2 == 1)
	{
		pick.scored = some_tokens;
		pick.nscored = SCORED;
		pick.logprobs = side->logprobs[side->batch.npicks];
	}
	else
	{
		pick.sampling = &samplings[turn / 2 % COUNT_OF(samplings)];
		pick.noise_key = UINT64_C(0x9e3779b97f4a7c15) * (uint64_t) (position + 1);
		pick.seen = seen;
		pick.nseen = COUNT_OF(seen);
		pick.banned = some_tokens;
		pick.nbanned = 2;
		pick.allowed = position % 3 == 0 ? runner->allowed : NULL;
	}
	return pick;
}

static int32_t *
pages_of(const Runner *runner, int sequence)
{
	return runner->pages + (size_t) sequence * runner->npages;
}

static void
fill_batch(const Runner *runner, Side *side, const TrialStep *step)
{
	Batch *batch = &side->batch;

	batch->nrows = batch->npicks = 0;
	for (int sequence = 0; sequence < TRIAL_SEQUENCES; sequence++)
		for (int i = 0; i < step->tokens[sequence]; i++)
		{
			int at = runner->lengths[sequence] + i;
			int32_t *pages = pages_of(runner, sequence);

			if (i == step->tokens[sequence] - 1 || at % PICK_EVERY == 0)
			{
				Pick pick = make_pick(runner, side, sequence, at);

				batch->picks[batch->npicks++] = pick;
			}
			batch->rows[batch->nrows++] = (BatchRow){
				(at * 7919 + sequence * 131) % runner->config->vocabulary, at, {pages, pages}};
		}
}

static void
fork_sequence(Runner *runner, int sequence)
{
	runner->lengths[sequence] = runner->lengths[0];
	for (Side *side = runner->sides; side < runner->sides + 2; side++)
		for (int tier = 0; tier < kv_layout_tiers(&runner->layout); tier++)
			for (int page = 0; page < DIVIDE_UP(runner->lengths[0], PAGE_TOKENS); page++)
				side->backend->ops->copy_page(side->backend, tier, pages_of(runner, 0)[page],
											  pages_of(runner, sequence)[page]);
}

/* Equal bits would prove nothing of results that were not numbers. */
static bool
same_floats(const Runner *runner, const char *what, const float *expected, const float *found,
			size_t count, InferError *err)
{
	for (size_t i = 0; i < count; i++)
		if (float_to_bits(expected[i]) != float_to_bits(found[i]) || !isfinite(expected[i]))
		{
			infer_fail(err, INFER_ERR_DEVICE_FAULT, "the GPU's results differ from the CPU's");
			return infer_detail(err, "In step %d, %s %zu is %.9g, not %.9g.", runner->nsteps, what,
								i, found[i], expected[i]);
		}
	return true;
}

static bool
same_logits(Runner *runner, InferError *err)
{
	Backend *cpu = runner->sides[0].backend;
	Backend *gpu = runner->sides[1].backend;
	const Batch *batch = &runner->sides[0].batch;
	int number = 0;

	for (const Pick *pick = batch->picks; pick < batch->picks + batch->npicks; pick++)
		if (pick->state == NULL)
		{
			if (!same_floats(runner, "logit", cpu->ops->logits(cpu, number),
							 gpu->ops->logits(gpu, number), runner->config->vocabulary, err))
				return false;
			number++;
		}
	return true;
}

static bool
same_picks(const Runner *runner, InferError *err)
{
	const Side *cpu = &runner->sides[0];
	const Side *gpu = &runner->sides[1];

	for (int i = 0; i < cpu->batch.npicks; i++)
		if (!same_floats(runner, "token", &(float){(float) cpu->batch.picks[i].token},
						 &(float){(float) gpu->batch.picks[i].token}, 1, err) ||
			!same_floats(runner, "log-probability", cpu->logprobs[i], gpu->logprobs[i], SCORED,
						 err))
			return false;
	return same_floats(runner, "state", cpu->states, gpu->states,
					   (size_t) TRIAL_SEQUENCES * runner->config->width, err);
}

static bool
run_step(Runner *runner, const TrialStep *step, InferError *err)
{
	bool same;

	runner->nsteps++;
	for (Side *side = runner->sides; side < runner->sides + 2; side++)
	{
		fill_batch(runner, side, step);
		model_forward(runner->trial->model, side->backend, &side->batch);
	}
	same = !runner->trial->reads_logits || same_logits(runner, err);
	for (Side *side = runner->sides; side < runner->sides + 2; side++)
		side->backend->ops->pick(side->backend, &side->batch);
	if (runner->sides[1].backend->failure != NULL)
	{
		*err = *runner->sides[1].backend->failure;
		return false;
	}
	for (int sequence = 0; sequence < TRIAL_SEQUENCES; sequence++)
		runner->lengths[sequence] += step->tokens[sequence];
	return same && same_picks(runner, err);
}

static bool
run_steps(Runner *runner, InferError *err)
{
	const Trial *trial = runner->trial;

	for (const TrialStep *step = trial->steps; step < trial->steps + trial->nsteps; step++)
	{
		if (step->fork > 0)
			fork_sequence(runner, step->fork);
		for (int i = 0; i <= step->repeats; i++)
			if (!run_step(runner, step, err))
				return false;
	}
	return true;
}

/* Any one sequence could get the longest share of every step. */
static int
most_tokens(const Trial *trial)
{
	int total = 0;

	for (const TrialStep *step = trial->steps; step < trial->steps + trial->nsteps; step++)
	{
		int most = 0;

		for (int sequence = 0; sequence < TRIAL_SEQUENCES; sequence++)
			most = MAX_OF(most, step->tokens[sequence]);
		total += most * (1 + step->repeats);
	}
	return total;
}

static bool
make_tables(Runner *runner, InferError *err)
{
	int nwords = DIVIDE_UP(runner->config->vocabulary, 64);
	int npages = TRIAL_SEQUENCES * runner->npages;
	uint64_t seed = 1;

	if ((runner->pages = arena_alloc(&runner->arena, npages, sizeof(int32_t), err)) == NULL ||
		(runner->allowed = arena_alloc(&runner->arena, nwords, sizeof(uint64_t), err)) == NULL)
		return false;
	for (int i = 0; i < npages; i++)
		runner->pages[i] = npages - 1 - (i % runner->npages * TRIAL_SEQUENCES + i / runner->npages);
	for (int i = 0; i < nwords; i++)
		runner->allowed[i] = synthetic_bits(&seed) * UINT64_C(0x100000001);
	return true;
}

static bool
make_memory(Runner *runner, Side *side, InferError *err)
{
	for (int tier = 0; tier < KV_TIERS; tier++)
	{
		side->memory.page_stride[tier] = runner->layout.page_bytes[tier];
		side->memory.pages[tier] = arena_alloc(&runner->arena, TRIAL_SEQUENCES * runner->npages,
											   runner->layout.page_bytes[tier], err);
		if (side->memory.pages[tier] == NULL)
			return false;
	}
	side->states =
		arena_alloc(&runner->arena, TRIAL_SEQUENCES * runner->config->width, sizeof(float), err);
	return side->states != NULL;
}

static bool
make_backends(Runner *runner, Gpu *gpu, Pool *pool, InferError *err)
{
	const Trial *trial = runner->trial;
	const KvLayout *layout = &runner->layout;
	uint64_t npages = (uint64_t) TRIAL_SEQUENCES * runner->npages;
	BackendSetup setup = {
		.model = trial->model,
		.kernels = trial->kernels,
		.pool = pool,
		.layout = *layout,
		.memory = runner->sides[1].memory,
		.kv_capacity = npages * layout->page_bytes[KV_RECENT],
		.context_length = runner->npages * PAGE_TOKENS,
	};
	CudaPlan plan = {runner->config->nlayers - trial->cpu_layers, 0, trial->partial_bytes};

	for (int tier = 0; tier < kv_layout_tiers(layout); tier++)
		plan.kv_bytes += (trial->gpu_pages > 0 ? (uint64_t) trial->gpu_pages : npages) *
						 layout->page_bytes[tier] / layout->nlayers *
						 MIN_OF(plan.nlayers, layout->nlayers);
	runner->sides[0].backend = cpu_backend_create(trial->model, trial->kernels, pool, layout,
												  &runner->sides[0].memory, err);
	return runner->sides[0].backend != NULL &&
		   (runner->sides[1].backend = split_backend_create(&setup, gpu, &plan, err)) != NULL;
}

bool
trial_run(const Trial *trial, Gpu *gpu, Pool *pool, InferError *err)
{
	Runner *runner = infer_alloc(1, sizeof(Runner), err);
	bool passed;

	if (runner == NULL)
		return false;
	runner->trial = trial;
	runner->config = &trial->model->config;
	runner->layout = kv_layout(runner->config, trial->kv_type, trial->window);
	runner->npages = DIVIDE_UP(most_tokens(trial), PAGE_TOKENS);
	passed = make_tables(runner, err) && make_memory(runner, &runner->sides[0], err) &&
			 make_memory(runner, &runner->sides[1], err) && make_backends(runner, gpu, pool, err) &&
			 run_steps(runner, err);
	for (Side *side = runner->sides; side < runner->sides + 2; side++)
		if (side->backend != NULL)
			side->backend->ops->free(side->backend);
	arena_free(&runner->arena);
	infer_free(runner);
	return passed;
}
