/*
 * test_engine.c
 *		An engine on the emulated GPU gives the CPU's answers, however little memory it has.
 */
#include <stdio.h>
#include <stdlib.h>

#include "model/cuda/gpu.h"
#include "test/cuda/emulator/emulator.h"
#include "test/unit/rig.h"

#define NJOBS 14
#define PROMPT_BYTES 330
#define COMMON_BYTES 45

static EngineOptions
gpu_options(int gpu_layers, const char *settings)
{
	EngineOptions options = rig_options();

	setenv(EMULATOR_VARIABLE, settings, 1);
	options.device = "cuda";
	options.gpu_layers = gpu_layers;
	return options;
}

static InferError
refusal_of(const EngineOptions *options)
{
	InferError err;
	Gguf gguf;

	open_random_model(&small_model, &gguf);
	assert_null(engine_create(&gguf, options, &err));
	gguf_close(&gguf);
	assert_int_equal(emulator_counts.held, 0);
	return err;
}

/* As the error for too little says. */
static int
least_megabytes(EngineOptions options)
{
	InferError err;

	setenv(EMULATOR_VARIABLE, "memory=64", 1);
	err = refusal_of(&options);
	expect_error(&err, INFER_ERR_OUT_OF_MEMORY, "0 of its 2 layers would fit");
	return (int) strtol(err.detail + strlen("That takes "), NULL, 10);
}

static void
set_memory(int megabytes)
{
	char settings[32];

	(void) snprintf(settings, sizeof settings, "memory=%d", megabytes);
	setenv(EMULATOR_VARIABLE, settings, 1);
}

/* The emulator reads them when it is waited for. */
static void
change_settings(const Rig *rig, const char *settings)
{
	setenv(EMULATOR_VARIABLE, settings, 1);
	assert_true(gpu_wait(engine_info(rig->engine)->device->gpu));
}

/* Long prompts arrive together.  Then the first ones come again, long since cold. */
static void
run_workload(Rig *rig)
{
	static char prompts[NJOBS][PROMPT_BYTES];

	for (int id = 0; id < NJOBS + 2; id++)
	{
		char *prompt = prompts[id % NJOBS];
		WireRequest request = rig_request((Slice){prompt, PROMPT_BYTES - id}, 3);

		random_text(id % NJOBS + 1, prompt, PROMPT_BYTES);
		random_text(0, prompt, COMMON_BYTES);
		request.params.sampling.temperature = (float) (id % 2);
		rig_submit(rig, id, id % 3, &request);
		while (id >= NJOBS - 1 && rig_step(rig))
			;
	}
}

static void
expect_same_outcomes(const Rig *found, const Rig *expected, int count)
{
	for (int id = 0; id < count; id++)
	{
		assert_true(found->outcomes[id].finished);
		assert_string_equal(found->outcomes[id].failure.message, "");
		assert_memory_equal(found->outcomes[id].output, expected->outcomes[id].output,
							sizeof found->outcomes[id].output);
	}
}

static void
check_overflow(const char *kv_type)
{
	EngineOptions options = gpu_options(2, "");
	Rig *gpu;
	Rig *cpu;
	int64_t bytes_down;

	options.kv_type = kv_type;
	options.kv_recent_window = 64;
	set_memory(least_megabytes(options));
	gpu = rig_open(&options);
	options.device = "cpu";
	cpu = rig_open(&options);
	bytes_down = emulator_counts.bytes_down;
	run_workload(gpu);
	run_workload(cpu);
	expect_same_outcomes(gpu, cpu, NJOBS + 2);
	assert_in_range(gpu->outcomes[NJOBS].usage.cached_tokens, 256, PROMPT_BYTES);
	assert_true(emulator_counts.bytes_down - bytes_down > 100 << 10);
	rig_close(gpu);
	rig_close(cpu);
}

static void
cold_pages_overflow_and_come_back(void **state)
{
	check_overflow("f16");
}

static void
the_same_for_a_quantized_cache(void **state)
{
	check_overflow("q8_0");
}

static void
a_decode_step_is_one_graph_and_one_wait(void **state)
{
	EngineOptions options = gpu_options(GPU_LAYERS_THAT_FIT, "");
	WireRequest request = rig_request(slice_of("Once"), 20);
	Rig *rig = rig_open(&options);
	EmulatorCounts before;

	assert_int_equal(engine_info(rig->engine)->device->gpu_layers, 2);
	for (int id = 0; id < 3; id++)
		rig_submit(rig, id, id, &request);
	for (int step = 0; step < 5; step++)
		rig_step(rig);
	before = emulator_counts;
	for (int step = 0; step < 10; step++)
		assert_true(rig_step(rig));
	assert_int_equal(emulator_counts.waits - before.waits, 10);
	assert_int_equal(emulator_counts.graph_launches - before.graph_launches, 10);
	assert_int_equal(emulator_counts.launches, before.launches);
	assert_int_equal(emulator_counts.allocations, before.allocations);
	assert_int_equal(emulator_counts.bytes_down - before.bytes_down, 10 * 3 * sizeof(Token));
	rig_close(rig);
}

/* Returns the GPU's allocations for the draft model. */
static int64_t
check_drafts(int gpu_layers)
{
	EngineOptions options = gpu_options(gpu_layers, "");
	WireRequest request = rig_request(slice_of("A draft is only a guess, and a guess is"), 30);
	WireCounters found;
	WireCounters expected;
	int64_t allocations;
	Rig *gpu;
	Rig *cpu;

	options.draft_tokens = 3;
	gpu = rig_open(&options);
	allocations = emulator_counts.allocations;
	rig_add_draft_model(gpu);
	allocations = emulator_counts.allocations - allocations;
	options.device = "cpu";
	cpu = rig_open(&options);
	rig_add_draft_model(cpu);
	request.params.sampling.temperature = 0.7f;
	request.params.sampling.repeat_penalty = 1.2f;
	request.params.flags |= WIRE_SPECULATE;
	for (int id = 0; id < 2; id++)
	{
		request.fields[WIRE_INPUT].len -= id;
		rig_run(cpu, id, &request);
		rig_run(gpu, id, &request);
	}
	expect_same_outcomes(gpu, cpu, 2);
	found = engine_status(gpu->engine).counters;
	expected = engine_status(cpu->engine).counters;
	assert_in_range(found.accepted_tokens, 1, found.draft_tokens - 1);
	assert_int_equal(found.accepted_tokens, expected.accepted_tokens);
	rig_close(gpu);
	rig_close(cpu);
	assert_int_equal(emulator_counts.held, 0);
	return allocations;
}

static void
a_draft_model_joins_only_a_whole_model_on_the_gpu(void **state)
{
	assert_int_equal(check_drafts(1), 0);
	assert_true(check_drafts(2) > 0);
}

static void
a_draft_model_that_cannot_load_harms_no_job(void **state)
{
	static const char *const troubles[] = {"memory=64", "fail=cuMemAlloc error=2",
										   "fail=cuMemcpyHtoDAsync", "fail=cuMemGetInfo"};
	EngineOptions options = gpu_options(2, "");
	WireRequest request = rig_request(slice_of("Once"), 1);
	Rig *rig = rig_open(&options);
	InferError err;

	for (size_t i = 0; i < COUNT_OF(troubles); i++)
	{
		int64_t held = emulator_counts.held;

		change_settings(rig, troubles[i]);
		assert_false(engine_add_draft_model(rig->engine, &rig->gguf, &err));
		assert_int_equal(err.code, i < 2 ? INFER_ERR_OUT_OF_MEMORY : INFER_ERR_DEVICE_FAULT);
		assert_int_equal(emulator_counts.held, held);
		change_settings(rig, "");
	}
	assert_int_equal(rig_run(rig, 0, &request)->usage.output_tokens, 1);
	rig_close(rig);
}

static void
a_load_outlasts_a_rival_for_memory(void **state)
{
	EngineOptions options = gpu_options(2, "");
	Rig *rig = rig_open(&options);
	char settings[64];

	/* The last of the load's allocations fails. */
	(void) snprintf(settings, sizeof settings, "fail=cuMemAlloc error=2 once=1 after=%d",
					(int) emulator_counts.device_allocations - 1);
	rig_close(rig);
	options = gpu_options(2, settings);
	rig = rig_open(&options);
	assert_string_not_equal(emulator_counts.injected, "");
	assert_int_equal(engine_info(rig->engine)->device->gpu_layers, 2);
	rig_close(rig);
}

static void
steps_go_on_without_memory_for_a_graph(void **state)
{
	EngineOptions options = gpu_options(2, "fail=cuGraphInstantiate error=2");
	WireRequest request = rig_request(slice_of("Once"), 6);
	Rig *gpu = rig_open(&options);
	Rig *cpu;

	options.device = "cpu";
	cpu = rig_open(&options);
	rig_run(gpu, 0, &request);
	rig_run(cpu, 0, &request);
	expect_same_outcomes(gpu, cpu, 1);
	assert_string_not_equal(emulator_counts.injected, "");
	assert_int_equal(emulator_counts.graph_launches, 0);
	rig_close(gpu);
	rig_close(cpu);
}

static void
a_fault_fails_the_jobs_and_the_engine(void **state)
{
	EngineOptions options = gpu_options(2, "");
	WireRequest request = rig_request(slice_of("Once"), 20);
	Rig *rig = rig_open(&options);
	InferError err;

	setenv(EMULATOR_VARIABLE, "fail=cuGraphLaunch", 1);
	expect_error(&rig_run(rig, 0, &request)->failure, INFER_ERR_DEVICE_FAULT, "cuGraphLaunch");
	assert_false(engine_check_device(rig->engine, &err));
	assert_false(rig_try_submit(rig, 1, 0, &request, &err));
	rig_close(rig);
	assert_int_equal(emulator_counts.held, 0);
}

static void
an_unknown_device(void **state)
{
	static const char *const names[] = {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:1000"};
	EngineOptions options = rig_options();

	for (size_t i = 0; i < COUNT_OF(names); i++)
	{
		InferError err;

		options.device = names[i];
		err = refusal_of(&options);
		expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "unknown device");
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cold_pages_overflow_and_come_back),
		cmocka_unit_test(the_same_for_a_quantized_cache),
		cmocka_unit_test(a_decode_step_is_one_graph_and_one_wait),
		cmocka_unit_test(a_draft_model_joins_only_a_whole_model_on_the_gpu),
		cmocka_unit_test(a_draft_model_that_cannot_load_harms_no_job),
		cmocka_unit_test(a_load_outlasts_a_rival_for_memory),
		cmocka_unit_test(steps_go_on_without_memory_for_a_graph),
		cmocka_unit_test(a_fault_fails_the_jobs_and_the_engine),
		cmocka_unit_test(an_unknown_device),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
