/*
 * test_structured.c
 *		How a structured answer begins and ends, on a model that knows nothing of JSON.
 */
#include "test/unit/rig.h"

#define PAIR \
	"{\"type\": \"object\", \"additionalProperties\": false, \"required\": [\"first\", " \
	"\"second\"]," \
	" \"properties\": {\"first\": {\"type\": \"boolean\"}, \"second\": {\"type\": \"boolean\"}}}"
#define LONG_LIST "{\"type\": \"array\", \"minItems\": 9, \"items\": {\"type\": \"string\"}}"

static int
open_rig(void **state)
{
	EngineOptions options = rig_options();

	*state = rig_open(&options);
	return 0;
}

static int
close_rig(void **state)
{
	rig_close(*state);
	return 0;
}

static WireRequest
constrained(WireField field, const char *grammar, int max_tokens, uint32_t flags)
{
	WireRequest request = rig_request(slice_of("prompt"), max_tokens);

	request.params.flags = WIRE_RAW | flags;
	request.params.sampling.temperature = 2;
	request.fields[field] = slice_of(grammar);
	return request;
}

static const Json *
parse(const char *text, size_t len, Arena *arena)
{
	InferError err;

	return json_parse((Slice){text, len}, "the answer", arena, &err);
}

static void
forced_text_takes_no_steps(void **state)
{
	Rig *rig = *state;
	WireRequest request = constrained(WIRE_SCHEMA, PAIR, 100, 0);
	const Outcome *outcome = rig_run(rig, 0, &request);
	Arena arena = {0};

	assert_int_equal(parse(outcome->bytes, outcome->nbytes, &arena)->count, 2);
	assert_int_equal(outcome->usage.finish, WIRE_FINISH_STOP);
	assert_true(engine_status(rig->engine).counters.steps < outcome->nbytes / 2);
	arena_free(&arena);
}

static void
an_answer_without_a_choice_needs_no_model(void **state)
{
	WireRequest request = constrained(WIRE_REGEX, "(ab){150}", 300, 0);
	const Outcome *outcome = rig_run(*state, 0, &request);

	assert_int_equal(outcome->nbytes, 300);
	assert_memory_equal(outcome->bytes + 296, "abab", 4);
	assert_int_equal(outcome->usage.finish, WIRE_FINISH_STOP);
}

static void
a_cut_answer_fails_or_is_closed(void **state)
{
	for (int seed = 0; seed < 20; seed++)
	{
		WireRequest request = constrained(WIRE_SCHEMA, LONG_LIST, 40 + seed, 0);
		const Outcome *outcome;
		Arena arena = {0};

		request.params.sampling.seed = seed;
		expect_error(&rig_run(*state, 0, &request)->failure, INFER_ERR_CUT_SHORT, "cut short");
		request.params.flags |= WIRE_CLOSE;
		outcome = rig_run(*state, 0, &request);
		assert_string_equal(outcome->failure.message, "");
		assert_int_equal(outcome->usage.finish, WIRE_FINISH_LENGTH);
		assert_true(outcome->usage.output_tokens <= 40 + seed);
		assert_true(parse(outcome->bytes, outcome->nbytes, &arena)->count >= 9);
		arena_free(&arena);
	}
}

static void
a_match_that_could_go_on_is_not_whole(void **state)
{
	WireRequest request = constrained(WIRE_REGEX, "[0-9]{3,}", 3, 0);

	expect_error(&rig_run(*state, 0, &request)->failure, INFER_ERR_CUT_SHORT, "cut short");
}

static void
items_come_one_by_one(void **state)
{
	size_t total = 0;

	for (int seed = 0; seed < 20; seed++)
	{
		WireRequest request = constrained(WIRE_SCHEMA, PAIR, 300, WIRE_ITEMS | WIRE_CLOSE);
		const char *next;
		Arena arena = {0};

		request.params.sampling.seed = seed;
		next = rig_run(*state, 0, &request)->bytes;
		for (const char *end; (end = strchr(next, WIRE_ITEM_END)) != NULL; next = end + 1, total++)
			assert_int_equal(parse(next, end - next, &arena)->count, 2);
		assert_string_equal(next, "");
		arena_free(&arena);
	}
	assert_true(total > 5);
}

/* Those of a cut answer are the first of the whole answer's, with nothing made up. */
static void
closing_drops_the_item_that_was_cut(void **state)
{
	int cut = 0;

	for (int seed = 0; seed < 20; seed++)
	{
		WireRequest request = constrained(WIRE_SCHEMA, PAIR, 300, WIRE_ITEMS | WIRE_CLOSE);
		const Outcome *outcome;
		char whole[400];

		request.params.sampling.seed = seed;
		infer_set_text(whole, sizeof whole, "%s", rig_run(*state, 0, &request)->bytes);
		request.params.sampling.max_tokens = 20 + 3 * seed;
		outcome = rig_run(*state, 0, &request);
		assert_string_equal(outcome->failure.message, "");
		assert_true(slice_starts_with(slice_of(whole), slice_of(outcome->bytes)));
		cut += outcome->usage.finish == WIRE_FINISH_LENGTH;
	}
	assert_true(cut > 2);
}

static void
too_few_tokens_are_the_fault_of_the_call_or_the_row(void **state)
{
	WireRequest request = constrained(WIRE_SCHEMA, PAIR, 10, 0);
	char text[RANDOM_CONTEXT - 10];
	InferError err;

	assert_false(rig_try_submit(*state, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "max_tokens");
	random_text(1, text, sizeof text);
	request.fields[WIRE_INPUT] = (Slice){text, sizeof text};
	request.params.sampling.max_tokens = 100;
	assert_false(rig_try_submit(*state, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_LIMIT, "too long");
}

static void
options_that_would_break_the_form_are_refused(void **state)
{
	WireRequest request = constrained(WIRE_SCHEMA, PAIR, 100, WIRE_IGNORE_EOS);
	InferError err;

	assert_false(rig_try_submit(*state, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "ignore_eos");
	request.fields[WIRE_STOP] = (Slice){"}", 2};
	assert_false(rig_try_submit(*state, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "stop");
	request.fields[WIRE_REGEX] = slice_of("a");
	assert_false(rig_try_submit(*state, 0, 0, &request, &err));
	expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "regex");
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, open_rig, close_rig)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(forced_text_takes_no_steps),
		RIG_TEST(an_answer_without_a_choice_needs_no_model),
		RIG_TEST(a_cut_answer_fails_or_is_closed),
		RIG_TEST(a_match_that_could_go_on_is_not_whole),
		RIG_TEST(items_come_one_by_one),
		RIG_TEST(closing_drops_the_item_that_was_cut),
		RIG_TEST(too_few_tokens_are_the_fault_of_the_call_or_the_row),
		RIG_TEST(options_that_would_break_the_form_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
