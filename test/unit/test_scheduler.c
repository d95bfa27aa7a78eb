/*
 * test_scheduler.c
 *		Who is served when, counted in steps.
 */
#include "test/unit/rig.h"

#define PAGE_BYTES in_system_pages(16384) /* of the small model, in F16 */
#define SCAN_JOBS 100
#define LATECOMER (RIG_JOBS - 1)

static void
submit(Rig *rig, int id, int client, int nprompt, int max_tokens, uint32_t flags)
{
	char text[RANDOM_CONTEXT];
	WireRequest request = rig_request((Slice){text, nprompt}, max_tokens);

	random_text(id, text, nprompt);
	request.params.flags |= flags;
	rig_submit(rig, id, client, &request);
}

static void
step_times(Rig *rig, int count)
{
	while (count-- > 0)
		assert_true(rig_step(rig));
}

static void
check_latecomer(uint64_t cache_size, int nscans, int nprompt, int max_tokens)
{
	EngineOptions options = rig_options();
	Rig *rig;

	options.kv_cache_size = cache_size;
	rig = rig_open(&options);
	for (int id = 0; id < nscans * SCAN_JOBS; id++)
		submit(rig, id, id / SCAN_JOBS, nprompt, max_tokens, 0);
	for (int round = 0; round < 4; round++)
	{
		uint64_t arrived;

		step_times(rig, 10);
		arrived = engine_status(rig->engine).counters.steps;
		submit(rig, LATECOMER, 99, 20, 4, WIRE_NO_PREFIX_CACHE);
		step_times(rig, 6);
		/* Each scan that the last step passed over has its turn first. */
		assert_in_range(rig->outcomes[LATECOMER].first_token_step, arrived + 1,
						arrived + MAX_OF(nscans, 2));
		assert_true(rig->outcomes[LATECOMER].finished);
	}
	rig_close(rig);
}

static void
a_short_call_starts_within_two_steps(void **state)
{
	check_latecomer(64 << 20, 1, 300, 2);
	check_latecomer(64 << 20, 1, 10, 200);
	check_latecomer(64 << 20, 3, 100, 50);
	check_latecomer(30 * PAGE_BYTES, 1, 60, 100);
}

static void
clients_decode_at_one_rate(void **state)
{
	EngineOptions options = rig_options();
	int totals[7] = {0};
	Rig *rig;

	options.step_tokens = 10;
	rig = rig_open(&options);
	for (int id = 0; id < 70; id++)
		submit(rig, id, id < 12 ? 1 + id / 2 : 0, 1, 390, 0);
	step_times(rig, 250);
	for (int id = 0; id < 70; id++)
		totals[id < 12 ? 1 + id / 2 : 0] += rig->outcomes[id].usage.output_tokens;
	for (int client = 1; client < 7; client++)
		assert_in_range(totals[client], totals[0] * 3 / 4, totals[0] * 4 / 3);
	rig_close(rig);
}

static void
long_prompts_go_in_small_chunks_beside_a_stream(void **state)
{
	EngineOptions options = rig_options();

	for (int streaming = 0; streaming <= 1; streaming++)
	{
		Rig *rig = rig_open(&options);

		submit(rig, 0, 0, 5, 100, streaming ? WIRE_STREAM : 0);
		step_times(rig, 1);
		submit(rig, 1, 1, 240, 1, 0);
		step_times(rig, 20);
		assert_int_equal(rig->outcomes[0].usage.output_tokens, 21);
		assert_int_equal(rig->outcomes[1].first_token_step, streaming ? 11 : 3);
		rig_close(rig);
	}
}

static void
small_jobs_do_not_keep_a_large_one_out(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig;

	options.kv_cache_size = 12 * PAGE_BYTES;
	rig = rig_open(&options);
	for (int id = 0; id < 300; id++)
	{
		submit(rig, id, id, 30, 8, 0);
		if (id == 10)
			submit(rig, LATECOMER, LATECOMER, 370, 5, 0);
		step_times(rig, 1);
	}
	assert_true(rig->outcomes[LATECOMER].finished);
	rig_close(rig);
}

static void
a_job_that_could_never_fit_is_refused(void **state)
{
	EngineOptions options = rig_options();
	WireRequest request = rig_request(slice_of("abcd"), 2 * PAGE_TOKENS - 3);
	InferError err;
	Rig *rig;

	options.kv_cache_size = 2 * PAGE_BYTES;
	rig = rig_open(&options);
	rig_run(rig, 0, &request);
	request.params.sampling.max_tokens++;
	assert_false(rig_try_submit(rig, 1, 0, &request, &err));
	expect_error(&err, INFER_ERR_CACHE_TOO_SMALL, "66 tokens");
	assert_non_null(strstr(err.hint, "infer.kv_cache_size"));
	rig_close(rig);
}

static void
a_cancelled_job_takes_no_more_steps(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);

	submit(rig, 0, 0, 300, 50, 0);
	submit(rig, 1, 1, 10, 50, 0);
	step_times(rig, 1);
	engine_cancel(rig->engine, 0);
	engine_cancel(rig->engine, 1);
	assert_false(rig_step(rig));
	assert_int_equal(engine_status(rig->engine).pages_active, 0);
	rig_close(rig);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_short_call_starts_within_two_steps),
		cmocka_unit_test(clients_decode_at_one_rate),
		cmocka_unit_test(long_prompts_go_in_small_chunks_beside_a_stream),
		cmocka_unit_test(small_jobs_do_not_keep_a_large_one_out),
		cmocka_unit_test(a_job_that_could_never_fit_is_refused),
		cmocka_unit_test(a_cancelled_job_takes_no_more_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
