/*
 * test_partition.c
 *		Real models' work divides evenly among many threads, and no cut changes a bit.
 */
#include <math.h>

#include "model/cpu/state.h"
#include "test/kernels/levels.h"
#include "test/unit/random_model.h"
#include "test/unit/runner.h"

#define AMPLE_ROOM 100000

/* SmolLM2-135M, 360M and 1.7B, Qwen2.5-0.5B, Gemma 3 1B and Llama 3.1 8B. */
static const ModelConfig *const shapes[] = {
	&(ModelConfig){.width = 576, .ffn_width = 1536, .nheads = 9, .nkv_heads = 3, .head_size = 64},
	&(ModelConfig){.width = 960, .ffn_width = 2560, .nheads = 15, .nkv_heads = 5, .head_size = 64},
	&(ModelConfig){
		.width = 2048, .ffn_width = 8192, .nheads = 32, .nkv_heads = 32, .head_size = 64},
	&(ModelConfig){.width = 896, .ffn_width = 4864, .nheads = 14, .nkv_heads = 2, .head_size = 64},
	&(ModelConfig){.width = 1152, .ffn_width = 6912, .nheads = 4, .nkv_heads = 1, .head_size = 256},
	&(ModelConfig){
		.width = 4096, .ffn_width = 14336, .nheads = 32, .nkv_heads = 8, .head_size = 128},
};
static const int thread_counts[] = {2, 6, 16, 24, 48, 64};

static void
expect_cover(Cut cut, int nrows)
{
	assert_true(cut.count * cut.length >= nrows && (cut.count - 1) * cut.length < nrows);
}

static void
cuts_cover_the_rows_and_fit_the_buffers(void **state)
{
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++)
	{
		const ModelConfig *shape = shapes[round % COUNT_OF(shapes)];
		int nrows = 1 + (int) random_below(&seed, BATCH_CAPACITY);
		int nthreads = 1 + (int) random_below(&seed, POOL_MAX_THREADS);
		Cut spans = partition_product(1 + (int) random_below(&seed, 300), nrows, nthreads);
		Cut bands = partition_bands(shape, nrows, nthreads);

		expect_cover(spans, nrows);
		expect_cover(bands, nrows);
		expect_cover(partition_rows(nrows), nrows);
		assert_true(spans.length <= SPAN_TOKENS);
		assert_true(bands.length * shape->nheads / shape->nkv_heads <= BAND_QUERIES);
	}
}

/* Threads that each take the next task when they are free, as stealing has them do. */
typedef struct Simulation
{
	int nthreads;
	int64_t loads[POOL_MAX_THREADS];
	int64_t total;
	int64_t elapsed;
} Simulation;

static void
simulate_task(Simulation *simulation, int64_t cost)
{
	int64_t *least = simulation->loads;

	for (int i = 1; i < simulation->nthreads; i++)
		if (simulation->loads[i] < *least)
			least = &simulation->loads[i];
	*least += cost;
	simulation->total += cost;
}

static void
simulate_barrier(Simulation *simulation)
{
	int64_t longest = 0;

	for (int i = 0; i < simulation->nthreads; i++)
		longest = MAX_OF(longest, simulation->loads[i]);
	simulation->elapsed += longest;
	memset(simulation->loads, 0, sizeof simulation->loads);
}

static void
expect_busy(const Simulation *simulation, double least, const ModelConfig *shape, int nrows)
{
	double busy = (double) simulation->total / (double) simulation->elapsed / simulation->nthreads;

	if (busy < least)
		fail_msg("%d threads are %.0f%% busy with %d rows at width %d", simulation->nthreads,
				 100 * busy, nrows, shape->width);
}

static void
simulate_product(Simulation *simulation, int weight_rows, int64_t columns, int nrows)
{
	int npanels = weight_rows / PANEL_ROWS;
	Cut spans = partition_product(npanels, nrows, simulation->nthreads);

	for (int panel = 0; panel < npanels; panel++)
		for (int first = 0; first < nrows; first += spans.length)
			simulate_task(simulation, columns * MIN_OF(spans.length, nrows - first));
	simulate_barrier(simulation);
}

static void
a_layer_keeps_the_threads_busy(void **state)
{
	for (size_t model = 0; model < COUNT_OF(shapes); model++)
		for (size_t i = 0; i < COUNT_OF(thread_counts); i++)
			for (int nrows = 32; nrows <= BATCH_MAX_ROWS; nrows *= 2)
			{
				const ModelConfig *shape = shapes[model];
				Simulation simulation = {.nthreads = thread_counts[i]};
				int heads = shape->nheads + 2 * shape->nkv_heads;

				simulate_product(&simulation, heads * shape->head_size, shape->width, nrows);
				simulate_product(&simulation, shape->width,
								 (int64_t) shape->nheads * shape->head_size, nrows);
				simulate_product(&simulation, shape->ffn_width, 2 * (int64_t) shape->width, nrows);
				simulate_product(&simulation, shape->width, shape->ffn_width, nrows);
				expect_busy(&simulation, nrows >= 128 ? 0.8 : 0.7, shape, nrows);
			}
}

static void
check_attention(const ModelConfig *shape, int nthreads, const int *tiles, int nrows, double least)
{
	Simulation simulation = {.nthreads = nthreads};
	Pieces pieces;

	partition_contexts(tiles, nrows, shape->nkv_heads, nthreads, AMPLE_ROOM, &pieces);
	for (int head = 0; head < shape->nkv_heads; head++)
		for (int row = 0; row < nrows; row++)
		{
			int count = pieces.first_piece[row + 1] - pieces.first_piece[row];

			for (int piece = 0; piece < count; piece++)
				simulate_task(&simulation, (tiles[row] + piece) / count);
		}
	simulate_barrier(&simulation);
	expect_busy(&simulation, least, shape, nrows);
}

static void
a_long_context_keeps_the_threads_busy(void **state)
{
	static const int tiles[] = {16384 / TILE_KEYS, 3, 9, 1, 5, 7, 2, 4};

	for (size_t model = 0; model < COUNT_OF(shapes); model++)
		for (size_t i = 0; i < COUNT_OF(thread_counts); i++)
		{
			check_attention(shapes[model], thread_counts[i], tiles, 1, 0.65);
			/* Here the whole rows come last, and may each double what a thread has done. */
			check_attention(shapes[model], thread_counts[i], tiles, COUNT_OF(tiles), 0.45);
		}
}

static void
contexts_are_cut_only_with_cause_and_room(void **state)
{
	static const int tiles[] = {200, 3, 100, 50};
	Pieces pieces;

	assert_false(partition_contexts(tiles, 4, 5, 2, AMPLE_ROOM, &pieces));
	assert_false(partition_contexts(tiles + 1, 1, 1, 64, AMPLE_ROOM, &pieces));
	assert_true(partition_contexts(tiles, 4, 1, 64, 299, &pieces));
	assert_memory_equal(pieces.first_partial, ((int[]){0, 200, 200, 200, 250}), 5 * sizeof(int));
}

/* Sizes reach down into the subnormals, where a product that is rounded first would show. */
static float
float_of_any_size(uint64_t *seed)
{
	return ldexpf(random_float(seed), -(int) random_below(seed, 160));
}

static void
a_merge_rounds_as_fmaf_does(void **state)
{
	Cpu cpu = {.config = shapes[0]};
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++)
	{
		int gap = (int) random_below(&seed, 129) - 64;
		Softmax softmax[2] = {{.exponent = 0}, {.exponent = (float) gap}};
		float outputs[3][64];

		for (int i = 0; i < 64; i++)
		{
			outputs[0][i] = float_of_any_size(&seed);
			outputs[1][i] = float_of_any_size(&seed);
			outputs[2][i] = fmaf(outputs[1][i], ldexpf(1, MIN_OF(gap, 0)),
								 outputs[0][i] * ldexpf(1, MIN_OF(-gap, 0)));
		}
		cpu_merge_partial(&cpu, (Partial){outputs[0], &softmax[0]},
						  (Partial){outputs[1], &softmax[1]});
		assert_memory_equal(outputs[0], outputs[2], sizeof outputs[0]);
	}
}

/* Sequence 0 goes on by "count" tokens.  Every other step, a short one comes before it. */
static const float *
step(Runner *runner, const Model *model, int position, int count)
{
	static Batch batch;

	batch.nrows = 0;
	batch.npicks = 1;
	if (position % 2 == 1)
		batch.rows[batch.nrows++] = runner_row(runner, 1, 5, 0);
	for (int at = position; at < position + count; at++)
		batch.rows[batch.nrows++] = runner_row(runner, 0, at * 7919 % RANDOM_VOCABULARY, at);
	batch.picks[0] = (Pick){.row = batch.nrows - 1};
	model_forward(model, runner->backend, &batch);
	return runner->backend->ops->logits(runner->backend, 0);
}

static void
compare_with_one_thread(const Model *model, const Kernels *kernels, KvType kv_type)
{
	Runner alone;
	Runner crowd;

	runner_open(&alone, model, kernels, 1, kv_type, 64, 0);
	runner_open(&crowd, model, kernels, 24, kv_type, 64, 1);
	for (int position = 0, i = 0; position < RANDOM_CONTEXT - 30; i++)
	{
		int count = position == 0 ? 200 : (int[]){1, 2, 1, 30}[i % 4];
		const float *expected = step(&alone, model, position, count);

		assert_true(isfinite(expected[0]) && expected[0] != expected[1]);
		assert_memory_equal(step(&crowd, model, position, count), expected,
							RANDOM_VOCABULARY * sizeof(float));
		position += count;
	}
	assert_true(((Cpu *) crowd.backend)->partials.softmax->sums[0] > 0); /* so some were cut */
	runner_close(&alone);
	runner_close(&crowd);
}

static void
shared_contexts_give_the_same_bits(void **state)
{
	Kernels levels[MAX_LEVELS];
	int nlevels = available_levels(levels);
	Gguf gguf;
	Model model;
	InferError err;

	open_random_model(&small_model, &gguf);
	assert_true(model_load(&model, &gguf, &err));
	model.layers[0].window = 230;
	for (int level = 0; level < nlevels; level++)
		compare_with_one_thread(&model, &levels[level], level % KV_TYPES);
	model_free(&model);
	gguf_close(&gguf);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cuts_cover_the_rows_and_fit_the_buffers),
		cmocka_unit_test(a_layer_keeps_the_threads_busy),
		cmocka_unit_test(a_long_context_keeps_the_threads_busy),
		cmocka_unit_test(contexts_are_cut_only_with_cause_and_room),
		cmocka_unit_test(a_merge_rounds_as_fmaf_does),
		cmocka_unit_test(shared_contexts_give_the_same_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
