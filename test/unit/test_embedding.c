/*
 * test_embedding.c
 *		Embeddings and nearest labels have the same bits however their jobs are scheduled.
 *
 * test_families.c compares the states with transformers', and test/t/embeddings.pl the vectors.
 */
#include "test/unit/rig.h"

#define TEXTS 40
#define LONGEST 200
#define CLIENTS 3
#define LABELS "[\"red\", \"green\", \"blue\"]"
#define EXAMPLES \
	"[{\"input\": \"a ripe tomato\", \"output\": \"red\"}," \
	" {\"input\": \"the grass on the other side of the fence, in spring\", \"output\": " \
	"\"green\"}," \
	" {\"input\": \"sky\", \"output\": \"blue\"}, {\"input\": \"sea\", \"output\": \"blue\"}]"

static const char *const families[] = {"bert", "bert-from-tensorflow", "qwen3-embedding"};

/* Texts of many lengths.  Each pair begins alike, for the prefix cache. */
static WireRequest
request_for(WireRequestKind kind, int number)
{
	static char text[LONGEST];
	WireRequest request = {.params.kind = kind};

	random_text(number / 2, text, sizeof text);
	request.fields[WIRE_INPUT] = (Slice){text, 1 + (size_t) number * 37 % LONGEST};
	if (kind != WIRE_EMBED)
	{
		request.fields[WIRE_LABELS] = slice_of(LABELS);
		request.fields[WIRE_EXAMPLES] = slice_of(EXAMPLES);
	}
	return request;
}

static void
submit_all(Rig *rig, WireRequestKind kind)
{
	for (int i = 0; i < TEXTS; i++)
	{
		WireRequest request = request_for(kind, i);

		rig_submit(rig, i, i % CLIENTS, &request);
	}
}

/* The jobs from "first" on give in a crowd what they give alone. */
static void
compare_with_lone_jobs(Rig *crowd, const char *family, WireRequestKind kind, int first)
{
	EngineOptions options = rig_options();
	Rig *alone = rig_open_family(family, &options);

	while (rig_step(crowd))
		;
	for (int i = first; i < TEXTS; i++)
	{
		WireRequest request = request_for(kind, i);
		const Outcome *expected;

		request.params.flags |= WIRE_NO_PREFIX_CACHE;
		expected = rig_run(alone, i, &request);
		assert_true(expected->nbytes > 0);
		assert_int_equal(crowd->outcomes[i].nbytes, expected->nbytes);
		assert_memory_equal(crowd->outcomes[i].bytes, expected->bytes, expected->nbytes);
	}
	rig_close(alone);
	rig_close(crowd);
}

static Rig *
open_crowd(const char *family, WireRequestKind kind, int step_tokens)
{
	EngineOptions options = rig_options();
	Rig *rig;

	options.threads = 2;
	options.step_tokens = step_tokens;
	rig = rig_open_family(family, &options);
	submit_all(rig, kind);
	return rig;
}

static void
batches_change_no_bit(void **state)
{
	for (size_t i = 0; i < COUNT_OF(families); i++)
		for (int step_tokens = 50; step_tokens <= 250; step_tokens += 200)
		{
			compare_with_lone_jobs(open_crowd(families[i], WIRE_EMBED, step_tokens), families[i],
								   WIRE_EMBED, 0);
			compare_with_lone_jobs(open_crowd(families[i], WIRE_SCORES, step_tokens), families[i],
								   WIRE_SCORES, 0);
		}
}

static void
preemption_changes_no_bit(void **state)
{
	for (size_t i = 0; i < COUNT_OF(families); i++)
	{
		Rig *rig = open_crowd(families[i], WIRE_SCORES, 50);
		WireShare whole = {.kv_limit = rig_options().kv_cache_size};

		for (int step = 0; step < 20; step++)
		{
			rig_step(rig);
			engine_set_share(rig->engine, &(WireShare){0});
			engine_set_share(rig->engine, &whole);
		}
		assert_true(engine_status(rig->engine).counters.preemptions > 0);
		compare_with_lone_jobs(rig, families[i], WIRE_SCORES, 0);
	}
}

static void
samples_of_cancelled_jobs_go_to_others(void **state)
{
	Rig *rig = open_crowd("bert", WIRE_SCORES, 4);

	rig_step(rig);
	for (int i = 0; i < TEXTS / 2; i++)
		engine_cancel(rig->engine, i);
	compare_with_lone_jobs(rig, "bert", WIRE_SCORES, TEXTS / 2);
}

static void
a_long_input_is_not_starved_by_short_ones(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open_family("bert", &options);
	WireRequest request = request_for(WIRE_EMBED, 0);

	for (int i = 1; i < RIG_JOBS; i++)
		rig_submit(rig, i, 0, &request);
	request = request_for(WIRE_EMBED, 5);
	assert_true((int) request.fields[WIRE_INPUT].len > options.step_tokens);
	rig_submit(rig, 0, 1, &request);
	rig_step(rig);
	rig_step(rig);
	assert_true(rig->outcomes[0].finished);
	assert_false(rig->outcomes[RIG_JOBS - 1].finished);
	rig_close(rig);
}

static bool
run_to_the_end(void *rig, InferError *err)
{
	while (rig_step(rig))
		;
	return ((Rig *) rig)->outcomes[TEXTS - 1].finished;
}

static void
steps_allocate_nothing(void **state)
{
	static const WireRequestKind kinds[] = {WIRE_EMBED, WIRE_SCORES};

	for (size_t i = 0; i < COUNT_OF(families) * COUNT_OF(kinds); i++)
	{
		Rig *rig = open_crowd(families[i / COUNT_OF(kinds)], kinds[i % COUNT_OF(kinds)], 50);

		assert_int_equal(count_allocations(run_to_the_end, rig), 0);
		rig_close(rig);
	}
}

/* The tokenizer would refuse the last byte, if it got that far. */
static void
only_the_start_of_a_long_text_is_read(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open_family("bert", &options);
	WireRequest request = {.params.kind = WIRE_EMBED};
	ByteBuffer text = {0};
	InferError err;

	append_repeated(&text, "déjà vu ", 10000);
	append_repeated(&text, "\xff", 1);
	request.fields[WIRE_INPUT] = buffer_slice(&text);
	assert_false(rig_try_submit(rig, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_LIMIT, "too long");
	request.params.flags |= WIRE_TRUNCATE;
	rig_run(rig, 1, &request);
	request.fields[WIRE_INPUT].len = 1000;
	rig_run(rig, 2, &request);
	assert_true(rig->outcomes[1].nbytes > 0);
	assert_memory_equal(rig->outcomes[1].bytes, rig->outcomes[2].bytes, rig->outcomes[1].nbytes);
	buffer_free(&text);
	rig_close(rig);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(batches_change_no_bit),
		cmocka_unit_test(preemption_changes_no_bit),
		cmocka_unit_test(samples_of_cancelled_jobs_go_to_others),
		cmocka_unit_test(a_long_input_is_not_starved_by_short_ones),
		cmocka_unit_test(steps_allocate_nothing),
		cmocka_unit_test(only_the_start_of_a_long_text_is_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
