/*
 * test_thought.c
 *		A model's thought comes before its answer, and is no part of it.
 */
#include "test/unit/script.h"

#define ASKS "{{ messages[-1].content }}:"
/* Like Qwen3's, DeepSeek-R1's and Granite's. */
#define MAY_THINK ASKS "{% if not enable_thinking %}<think></think>{% endif %}"
#define MUST_THINK ASKS "{{ '<think>\\n' }}"
#define RESPONDS "{# <think></think> <response></response> #}" ASKS

/* The first has "</think>" as a token, and the second spells it out. */
#define WITH_TOKEN "sentencepiece-gemma"
#define WITHOUT_TOKEN "tekken"

static WireRequest
thinking(const char *chat_template, int thought_tokens, int max_tokens)
{
	WireRequest request = script_request(chat_template, max_tokens);

	request.params.thought_tokens = thought_tokens;
	return request;
}

static void
expect_prompt(Script *script, const char *chat_template, int thought_tokens, const char *prompt)
{
	WireRequest request = thinking(chat_template, thought_tokens, 9);

	script_start(script, &request);
	assert_string_equal(script_spell(script), prompt);
}

static void
the_prompt_ends_inside_a_thought_only_if_asked(void **state)
{
	Script *script = script_open(state, WITHOUT_TOKEN);

	expect_prompt(script, MAY_THINK, 0, "hi:<think></think>");
	expect_prompt(script, MAY_THINK, 9, "hi:<think>\n");
	expect_prompt(script, MUST_THINK, 0, "hi:<think>\n\n</think>\n\n");
	expect_prompt(script, MUST_THINK, 9, "hi:<think>\n");
	expect_prompt(script, ASKS "<think></think>", 9, "hi:<think></think>");
	script_say(script, "so");
	assert_string_equal(script->sent, "so");
}

static void
a_row_cannot_close_the_thought(void **state)
{
	Script *script = script_open(state, WITHOUT_TOKEN);
	WireRequest request = thinking("{# </think> #}{{ messages[0].content }}", 9, 9);

	request.fields[WIRE_INPUT] = slice_of("</think>");
	script_start(script, &request);
	assert_string_equal(script_spell(script), "</think><think>\n");
}

static void
only_the_answer_is_sent(void **state)
{
	Script *script = script_open(state, WITH_TOKEN);
	WireRequest request = thinking(MAY_THINK, 99, 2);

	request.fields[WIRE_STOP] = (Slice){"no", 3};
	script_start(script, &request);
	script_say(script, "no, </ that is not it</think>");
	assert_string_equal(script->sent, "");
	script_say(script, " the the");
	assert_string_equal(script->sent, " the the");
	assert_string_equal(script_spell(script),
						"<s>hi:<think>\nno, </ that is not it</think>\n\n the the");
	assert_true(script->job->finished && script->job->usage.finish == WIRE_FINISH_LENGTH);
}

static void
a_schema_applies_after_the_thought(void **state)
{
	Script *script = script_open(state, WITHOUT_TOKEN);
	WireRequest request = thinking(MAY_THINK, 99, 20);

	request.fields[WIRE_SCHEMA] = slice_of("{\"enum\": [[true], [false]]}");
	script_start(script, &request);
	script_say(script, "two <</think");
	assert_false(script_allows(script, script_token(script, "x")));
	script_say(script, "f");
	assert_true(script->job->finished);
	assert_string_equal(script->sent, "[false]");
	assert_string_equal(script_spell(script), "hi:<think>\ntwo <</think>\n\n[false]");
}

static void
a_thought_that_does_not_close_is_closed(void **state)
{
	Script *script = script_open(state, WITH_TOKEN);
	WireRequest request = thinking(MAY_THINK, 2, 9);

	script_start(script, &request);
	script_say(script, " the the");
	assert_string_equal(script_spell(script), "<s>hi:<think>\n the the\n</think>\n\n");
	script_start(script, &request);
	script_say(script, "<|end|>so<|end|>");
	assert_string_equal(script_spell(script), "<s>hi:<think>\n\n</think>\n\nso<|end|>");
	assert_string_equal(script->sent, "so");
	assert_int_equal(script->job->usage.finish, WIRE_FINISH_STOP);
}

static void
response_tags_are_left_out(void **state)
{
	Script *script = script_open(state, WITHOUT_TOKEN);
	WireRequest request = thinking(RESPONDS, 99, 99);

	script_start(script, &request);
	script_say(script, "hm</think");
	script_say(script, "so</response>");
	assert_true(script->job->finished);
	assert_string_equal(script->sent, "so");
	assert_string_equal(script_spell(script), "hi:<think>hm</think><response>so</response>");
}

static void
thought_and_answer_share_the_context(void **state)
{
	Script *script = script_open(state, WITHOUT_TOKEN);
	WireRequest request = thinking(MAY_THINK, INT32_MAX, INT32_MAX);

	script_start(script, &request);
	while (!script->job->finished)
		script_say(script, "x");
	assert_int_equal(script->job->sequence.ntokens, SCRIPT_CONTEXT);
	assert_in_range(strlen(script->sent), SCRIPT_CONTEXT / 2 - 20, SCRIPT_CONTEXT / 2);
}

static void
a_model_that_cannot_think_says_so(void **state)
{
	Script *script = script_open(state, WITHOUT_TOKEN);
	WireRequest request = thinking(ASKS, 9, 9);
	InferError err;

	assert_false(script_try_start(script, &request, &err));
	expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "cannot think");
}

static bool
start_afresh(void *state, InferError *err)
{
	Script *script = state;
	WireRequest request = thinking(RESPONDS, 9, 9);
	bool ok;

	request.fields[WIRE_SYSTEM_PROMPT] = slice_of("be");
	ok = script_try_start(script, &request, err);
	if (ok)
		assert_string_equal(script_spell(script), "<s>be\n\nhi:<think>");
	job_free(script->job);
	script->job = NULL;
	prompter_free(&script->prompter);
	return ok;
}

static void
allocation_failures_are_clean(void **state)
{
	sweep_allocations(start_afresh, script_open(state, WITH_TOKEN));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		script_test(the_prompt_ends_inside_a_thought_only_if_asked),
		script_test(a_row_cannot_close_the_thought),
		script_test(only_the_answer_is_sent),
		script_test(a_schema_applies_after_the_thought),
		script_test(a_thought_that_does_not_close_is_closed),
		script_test(response_tags_are_left_out),
		script_test(thought_and_answer_share_the_context),
		script_test(a_model_that_cannot_think_says_so),
		script_test(allocation_failures_are_clean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
