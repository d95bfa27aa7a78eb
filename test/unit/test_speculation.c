/*
 * test_speculation.c
 *		Guesses save steps, and change nothing else.  test_invariance.c has them in crowds.
 */
#include <math.h>
#include <sys/mman.h>

#include "engine/draft/common_tokens.h"
#include "engine/job/kinds.h"
#include "test/unit/rig.h"

#define PEOPLE \
	"{\"type\": \"array\", \"minItems\": 3, \"items\": {\"type\": \"object\", " \
	"\"additionalProperties\": false, \"required\": [\"id\", \"ok\"], \"properties\": {\"id\": " \
	"{\"type\": \"string\", \"maxLength\": 4}, \"ok\": {\"type\": \"boolean\"}}}}"
#define DISTINCT \
	"{\"type\": \"array\", \"minItems\": 6, \"uniqueItems\": true, \"items\": {\"type\": " \
	"\"string\", \"pattern\": \"^[ab]{1,3}$\"}}"
#define MAY_THINK "{{ messages[0].content }}{% if not enable_thinking %}<think></think>{% endif %}"
#define SEEDS 12

typedef struct Pair
{
	Rig *plain;
	Rig *guessing;
} Pair;

static WireCounters
counters_of(const Rig *rig)
{
	return engine_status(rig->engine).counters;
}

static Pair
open_pair(EngineOptions options, int draft_tokens, bool with_model)
{
	Pair pair = {.plain = rig_open(&options)};

	options.draft_tokens = draft_tokens;
	pair.guessing = rig_open(&options);
	if (with_model)
		rig_add_draft_model(pair.guessing);
	return pair;
}

static void
close_pair(Pair pair)
{
	rig_close(pair.plain);
	rig_close(pair.guessing);
}

static const Outcome *
expect_same(Pair pair, WireRequest request)
{
	const Outcome *expected = rig_run(pair.plain, 0, &request);
	const Outcome *got;

	request.params.flags |= WIRE_SPECULATE;
	got = rig_run(pair.guessing, 0, &request);
	assert_memory_equal(got->output, expected->output, sizeof got->output);
	assert_memory_equal(got->bytes, expected->bytes, sizeof got->bytes);
	if ((request.params.flags & WIRE_STREAM) != 0)
		assert_int_equal(got->cuts, expected->cuts);
	assert_int_equal(got->usage.finish, expected->usage.finish);
	assert_int_equal(got->usage.output_tokens, expected->usage.output_tokens);
	assert_string_equal(got->failure.detail, expected->failure.detail);
	return got;
}

/* Some guesses were right, some wrong, and each right one saved a step. */
static void
expect_both_fates(Pair pair)
{
	WireCounters plain = counters_of(pair.plain);
	WireCounters guessing = counters_of(pair.guessing);

	assert_int_equal(plain.draft_tokens, 0);
	assert_true(guessing.accepted_tokens > 0 && guessing.accepted_tokens < guessing.draft_tokens);
	assert_true(guessing.steps + guessing.accepted_tokens / 2 <= plain.steps);
	assert_int_equal(guessing.output_tokens, plain.output_tokens);
}

/* Runs the request with many seeds and lengths, from each source of guesses, on two caches. */
static void
check_request(WireRequest request)
{
	int max_tokens = request.params.sampling.max_tokens;
	char prompt[60];

	for (int variant = 0; variant < 4; variant++)
	{
		EngineOptions options = rig_options();
		Pair pair;

		options.kv_type = variant < 2 ? "f16" : "q4_0";
		options.kv_recent_window = 96;
		pair = open_pair(options, variant < 2 ? 15 : 9, variant % 2 == 1);
		for (int seed = 0; seed < SEEDS; seed++)
		{
			random_text(seed, prompt, sizeof prompt);
			request.fields[WIRE_INPUT] = (Slice){prompt, sizeof prompt - seed};
			request.params.sampling.seed = seed;
			request.params.sampling.max_tokens = max_tokens - seed;
			expect_same(pair, request);
		}
		expect_both_fates(pair);
		close_pair(pair);
	}
}

static WireRequest
constrained(WireField field, const char *grammar, uint32_t flags)
{
	WireRequest request = rig_request((Slice){0}, 110);

	request.params.flags = WIRE_RAW | flags;
	request.params.sampling.temperature = 0.7f;
	request.fields[field] = slice_of(grammar);
	return request;
}

static void
greedy_text(void **state)
{
	check_request(rig_request((Slice){0}, 100));
}

static void
sampled_text_with_penalties(void **state)
{
	WireRequest request = rig_request((Slice){0}, 0);

	request.params.sampling = (WireSampling){0, 0.8f, 20, 0.9f, 0.02f, 1.05f, 0.1f, 0.2f, 120};
	request.params.flags = WIRE_RAW | WIRE_STREAM;
	check_request(request);
}

static void
stop_strings_end_a_draft(void **state)
{
	WireRequest request = rig_request((Slice){0}, 60);
	Pair pair = open_pair(rig_options(), 15, true);
	int nstopped = 0;

	request.fields[WIRE_INPUT] = slice_of("stop");
	request.params.flags |= WIRE_STREAM;
	for (char stop[2] = "!"; stop[0] < '~'; stop[0]++)
	{
		request.fields[WIRE_STOP] = (Slice){stop, 2};
		nstopped += expect_same(pair, request)->usage.finish == WIRE_FINISH_STOP;
	}
	assert_true(nstopped > 5);
	expect_both_fates(pair);
	close_pair(pair);
}

static void
schemas_and_patterns(void **state)
{
	WireRequest penalized = constrained(WIRE_SCHEMA, PEOPLE, WIRE_CLOSE | WIRE_STREAM);

	penalized.params.sampling.frequency_penalty = 0.5f;
	check_request(penalized);
	check_request(constrained(WIRE_SCHEMA, PEOPLE, 0));
	check_request(constrained(WIRE_SCHEMA, DISTINCT, WIRE_CLOSE));
	check_request(constrained(WIRE_SCHEMA, "{\"enum\": [\"ab\", \"ac\", 1]}", WIRE_ITEMS));
	check_request(constrained(WIRE_REGEX, "([ab]{3}-[0-2]; ){9,}", WIRE_CLOSE | WIRE_STREAM));
}

static void
thoughts(void **state)
{
	WireRequest requests[] = {rig_request((Slice){0}, 40),
							  constrained(WIRE_SCHEMA, PEOPLE, WIRE_CLOSE)};

	for (size_t i = 0; i < COUNT_OF(requests); i++)
	{
		requests[i].params.flags &= ~WIRE_RAW;
		requests[i].params.flags |= WIRE_STREAM;
		requests[i].params.thought_tokens = 50;
		requests[i].fields[WIRE_TEMPLATE] = slice_of(MAY_THINK);
		check_request(requests[i]);
	}
}

static void
run_tokens(Rig *rig, const Token *tokens, int ntokens)
{
	WireRequest request = rig_request((Slice){0}, 10);
	JobSource source = {&request, engine_info(rig->engine)->tokenizer, tokens, .nprompt = ntokens};
	InferError err;

	rig->outcomes[0] = (Outcome){0};
	assert_true(engine_submit(rig->engine, text_job_create(&source, &err), &err));
	while (rig_step(rig))
		;
}

/* The next turn finds every token that was written, and nothing that was only guessed. */
static void
the_cache_holds_what_was_written(void **state)
{
	for (int length = 20; length < 70; length++)
	{
		Pair pair = open_pair(rig_options(), 15, true);
		WireRequest request = rig_request(slice_of("ab"), length);
		Token tokens[100] = {'a', 'b'};

		memcpy(tokens + 2, expect_same(pair, request)->output, length * sizeof(Token));
		run_tokens(pair.plain, tokens, 2 + length + 5);
		run_tokens(pair.guessing, tokens, 2 + length + 5);
		assert_int_equal(pair.guessing->outcomes[0].usage.cached_tokens, 2 + length - 1);
		assert_memory_equal(pair.guessing->outcomes[0].output, pair.plain->outcomes[0].output,
							10 * sizeof(Token));
		close_pair(pair);
	}
}

/* Any slip in its cache, noise, penalties or masks would show as a wrong guess. */
static void
a_twin_is_always_right(void **state)
{
	WireRequest request = rig_request(slice_of("twin"), 0);
	Pair pair = open_pair(rig_options(), 4, false);
	WireCounters counters;
	InferError err;

	assert_true(engine_add_draft_model(pair.guessing->engine, &pair.plain->gguf, &err));
	request.params.sampling = (WireSampling){7, 3, 0, 1, 0, 1.2f, 0.5f, 0.5f, 201};
	expect_same(pair, request);
	counters = counters_of(pair.guessing);
	assert_int_equal(counters.accepted_tokens, counters.draft_tokens);
	assert_int_equal(counters.steps, 41);
	engine_drop_draft_model(pair.guessing->engine);
	close_pair(pair);
}

static void
another_vocabulary_is_refused(void **state)
{
	Pair pair = open_pair(rig_options(), 4, false);
	RandomModel shape = small_model;
	InferError err;

	shape.spare_token = "<|other|>";
	open_random_model(&shape, &pair.guessing->draft);
	assert_false(engine_add_draft_model(pair.guessing->engine, &pair.guessing->draft, &err));
	expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "token 258 differs");
	expect_same(pair, rig_request(slice_of("on"), 30));
	close_pair(pair);
}

/* Two models whose vocabularies go on for so many tokens more. */
static Pair
open_uneven_pair(int target_extra, int draft_extra, bool are_text)
{
	EngineOptions options = rig_options();
	RandomModel shape = small_model;
	Pair pair;

	shape.extra_tokens_are_text = are_text;
	shape.nextra_tokens = target_extra;
	pair.plain = rig_open_shape(&shape, &options);
	options.draft_tokens = 4;
	pair.guessing = rig_open_shape(&shape, &options);
	shape.nextra_tokens = draft_extra;
	open_random_model(&shape, &pair.guessing->draft);
	return pair;
}

/* The longer of these models picks padding most of the time, which the other has no row for. */
static void
padding_may_differ(void **state)
{
	static const int extras[][2] = {{RANDOM_MOST_EXTRA_TOKENS, 0}, {0, RANDOM_MOST_EXTRA_TOKENS}};
	WireRequest requests[] = {rig_request((Slice){0}, 80),
							  constrained(WIRE_REGEX, "[a-c]{60}", WIRE_CLOSE)};
	InferError err;

	for (size_t i = 0; i < COUNT_OF(extras); i++)
	{
		Pair pair = open_uneven_pair(extras[i][0], extras[i][1], false);

		assert_true(engine_add_draft_model(pair.guessing->engine, &pair.guessing->draft, &err));
		for (WireRequest *request = requests; request < requests + COUNT_OF(requests); request++)
		{
			request->fields[WIRE_INPUT] = slice_of("pad");
			request->params.sampling.repeat_penalty = 1.1f;
			expect_same(pair, *request);
		}
		assert_true(counters_of(pair.guessing).accepted_tokens > 0);
		assert_true(engine_check_draft_model(pair.guessing->engine, &err));
		close_pair(pair);
	}
}

/* Each would be an index past the end of a table, and no answer would show it. */
static void
a_draft_model_is_spared_tokens_that_it_lacks(void **state)
{
	static const SeenToken seen[] = {{3, 0}, {9, 1}, {10, 1}, {4, 1}, {12, 1}};
	static const int32_t banned[] = {9, 11};
	static Batch batch = {
		.nrows = 3,
		.npicks = 2,
		.rows = {{.token = 9}, {.token = 10}, {.token = 2}},
		.picks = {{.seen = seen, .nseen = 2, .banned = banned, .nbanned = 2},
				  {.seen = seen, .nseen = 5, .banned = banned, .nbanned = 1}},
	};

	common_tokens_confine(&batch, 10);
	assert_int_equal(batch.rows[0].token, 9);
	assert_in_range(batch.rows[1].token, 0, 9);
	assert_int_equal(batch.rows[2].token, 2);
	for (int i = 0; i < batch.npicks; i++)
	{
		assert_int_equal(batch.picks[i].nseen, 2);
		assert_int_equal(batch.picks[i].nbanned, 1);
	}
}

static void
further_tokens_of_text_are_refused(void **state)
{
	for (int extra = 0; extra < 2; extra++)
	{
		Pair pair = open_uneven_pair(extra, 1 - extra, true);
		InferError err;

		assert_false(engine_add_draft_model(pair.guessing->engine, &pair.guessing->draft, &err));
		expect_error(&err, INFER_ERR_INVALID_ARGUMENT,
					 extra > 0 ? "259 tokens, not 260" : "260 tokens, not 259");
		close_pair(pair);
	}
}

static void
a_damaged_draft_model_fails_no_job(void **state)
{
	Pair pair = open_pair(rig_options(), 4, true);
	const Gguf *draft = &pair.guessing->draft;
	const GgufTensor *head = gguf_find_tensor(draft, "output.weight");
	InferError err;

	expect_same(pair, rig_request(slice_of("before"), 30));
	assert_true(engine_check_draft_model(pair.guessing->engine, &err));
	assert_int_equal(mprotect((void *) draft->file.data, draft->file.len, PROT_READ | PROT_WRITE),
					 0);
	memset((void *) head->data, 0xff, head->bytes);
	expect_same(pair, rig_request(slice_of("during"), 30));
	assert_false(engine_check_draft_model(pair.guessing->engine, &err));
	expect_error(&err, INFER_ERR_CORRUPT, "not a number");
	engine_drop_draft_model(pair.guessing->engine);
	expect_same(pair, rig_request(slice_of("after"), 30));
	close_pair(pair);
}

static void
its_pages_count_and_go_back(void **state)
{
	Pair pair = open_pair(rig_options(), 4, true);
	Engine *engine = pair.guessing->engine;

	expect_same(pair, rig_request(slice_of("pages"), 100));
	assert_true(engine_status(engine).kv_held > engine_status(pair.plain->engine).kv_held);
	engine_set_share(engine, &(WireShare){.kv_limit = 64 << 20, .cold_after_ms = 1});
	while (isfinite(engine_release_cold(engine)))
		;
	assert_int_equal(engine_status(engine).kv_held, 0);
	close_pair(pair);
}

static bool
add_and_drop(void *state, InferError *err)
{
	Rig *rig = state;
	bool added = engine_add_draft_model(rig->engine, &rig->gguf, err);

	engine_drop_draft_model(rig->engine);
	return added;
}

static void
any_allocation_may_fail(void **state)
{
	EngineOptions options = rig_options();
	Rig *rig = rig_open(&options);

	sweep_allocations(add_and_drop, rig);
	rig_close(rig);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(greedy_text),
		cmocka_unit_test(sampled_text_with_penalties),
		cmocka_unit_test(stop_strings_end_a_draft),
		cmocka_unit_test(schemas_and_patterns),
		cmocka_unit_test(thoughts),
		cmocka_unit_test(the_cache_holds_what_was_written),
		cmocka_unit_test(a_twin_is_always_right),
		cmocka_unit_test(another_vocabulary_is_refused),
		cmocka_unit_test(padding_may_differ),
		cmocka_unit_test(a_draft_model_is_spared_tokens_that_it_lacks),
		cmocka_unit_test(further_tokens_of_text_are_refused),
		cmocka_unit_test(a_damaged_draft_model_fails_no_job),
		cmocka_unit_test(its_pages_count_and_go_back),
		cmocka_unit_test(any_allocation_may_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
