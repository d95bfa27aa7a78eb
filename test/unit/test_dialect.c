/*
 * test_dialect.c
 *		Prompts and answers suit each family's tokenizer and template.
 */
#include "test/unit/script.h"

#define EACH_MESSAGE(body) "{% for m in messages %}" body "{% endfor %}"
#define TURN "{{ m.role[0] }}:{{ m.content }}<|end|>"
#define LIKE_LLAMA2 "{{ bos_token }}[INST] {{ messages[-1].content }} [/INST]"

#define ADDS_SPACE "sentencepiece-phi3"
#define ADDS_NONE "sentencepiece-gemma"

static void
expect_prompt(Script *script, const WireRequest *request, const char *prompt)
{
	script_start(script, request);
	assert_string_equal(script_spell(script), prompt);
}

static void
a_prompt_has_one_bos(void **state)
{
	Script *script = script_open(state, ADDS_NONE);
	WireRequest request = script_request("{{ bos_token }}{{ messages[0].content }}", 9);

	expect_prompt(script, &request, "<s>hi");
	request = script_request("{{ messages[0].content }}", 9);
	expect_prompt(script, &request, "<s>hi");
	request.fields[WIRE_INPUT] = slice_of("<s>hi");
	expect_prompt(script, &request, "<s><s>hi");
	assert_int_not_equal(script->job->sequence.tokens[0], script->job->sequence.tokens[1]);
	request.params.flags |= WIRE_RAW;
	expect_prompt(script, &request, "<s>hi");
}

static void
a_system_prompt_reaches_any_model(void **state)
{
	static const char *const cases[][2] = {
		{EACH_MESSAGE(TURN), "<s>s:be<|end|>u:hi<|end|>"},
		{EACH_MESSAGE("{% if m.role != 'system' %}" TURN "{% endif %}"), "<s>u:be\n\nhi<|end|>"},
		{EACH_MESSAGE("{{ raise_exception('no') if m.role == 'system' }}" TURN),
		 "<s>u:be\n\nhi<|end|>"},
	};
	Script *script = script_open(state, ADDS_NONE);

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		WireRequest request = script_request(cases[i][0], 9);

		request.fields[WIRE_SYSTEM_PROMPT] = slice_of("be");
		expect_prompt(script, &request, cases[i][1]);
	}
}

static void
the_date_is_fixed_unless_given(void **state)
{
	Script *script = script_open(state, "tekken");
	WireRequest request = script_request("{{ strftime_now('%A %F') }} {{ date_string }}", 9);

	expect_prompt(script, &request, "Friday 2024-07-26 ");
	request.params.date = 20280229;
	expect_prompt(script, &request, "Tuesday 2028-02-29 29 Feb 2028");
}

static void
expect_answer(Script *script, const WireRequest *request, const char *said, const char *sent)
{
	script_start(script, request);
	script_say(script, said);
	assert_string_equal(script->sent, sent);
}

static void
the_space_before_an_answer_is_not_text(void **state)
{
	Script *script = script_open(state, ADDS_SPACE);
	WireRequest request = script_request(LIKE_LLAMA2, 9);

	expect_answer(script, &request, " the the", "the the");
	expect_answer(script, &request, "  the", " the");
	request.fields[WIRE_STOP] = (Slice){" the", 5};
	expect_answer(script, &request, " the the", "the");
	assert_true(script->job->finished);

	request = script_request("", 9);
	request.params.flags |= WIRE_RAW;
	expect_answer(script, &request, " the", " the");
	request.fields[WIRE_INPUT] = slice_of("hi<|end|>");
	expect_answer(script, &request, " the", "the");
}

static void
a_grammar_lets_that_space_pass(void **state)
{
	Script *script = script_open(state, ADDS_SPACE);
	WireRequest request = script_request(LIKE_LLAMA2, 20);

	request.fields[WIRE_REGEX] = slice_of("(the|7)( the)?!");
	script_start(script, &request);
	assert_true(script_allows(script, script_token(script, "7")));
	assert_false(script_allows(script, script_token(script, " a")));
	expect_answer(script, &request, " the!", "the!");
	expect_answer(script, &request, " 7!", "7!");

	request.fields[WIRE_REGEX] = slice_of("the model");
	expect_prompt(script, &request, "<s> [INST] hi [/INST] the model");
	assert_string_equal(script->sent, "the model");
	request.fields[WIRE_REGEX] = slice_of(" the");
	expect_answer(script, &request, "", " the");
	assert_true(script->job->finished);
}

/* Whatever the masks allow, the answer is one that the pattern matches. */
static void
masks_hold_from_the_first_token(void **state)
{
	Script *script = script_open(state, ADDS_SPACE);
	WireRequest request = script_request(LIKE_LLAMA2, 20);
	int size = tokenizer_vocabulary(script->info.tokenizer)->size;
	uint64_t seed = 1;

	request.fields[WIRE_REGEX] = slice_of("(t| [aé])[a-z ]{2}!");
	for (int round = 0; round < 300; round++)
	{
		const char *rest;

		script_start(script, &request);
		while (!script->job->finished)
		{
			Token token = (Token) random_below(&seed, size);

			if (script_allows(script, token))
				script_pick(script, token);
		}
		rest = script->sent + (script->sent[0] == 't' ? 1 : script->sent[1] == 'a' ? 2 : 3);
		assert_true(script->sent[0] == 't' || script->sent[0] == ' ');
		assert_int_equal(strspn(rest, "abcdefghijklmnopqrstuvwxyz "), 2);
		assert_string_equal(rest + 2, "!");
	}
}

static void
labels_follow_their_lead_in_and_end_the_turn(void **state)
{
	Script *script = script_open(state, ADDS_SPACE);
	WireRequest request = script_request(EACH_MESSAGE(TURN) "a:", 9);
	const LabelTree *tree;

	request.params.kind = WIRE_CLASSIFY;
	request.fields[WIRE_LABELS] = slice_of("[\"the\"]");
	script_start(script, &request);
	assert_true(slice_ends_with(slice_of(script_spell(script)), slice_of("<|end|> a: Label:")));
	tree = (const LabelTree *) script->prompter.label_cache.entries[0].set;
	assert_int_equal(tree->nnodes, 3);
	assert_int_equal(tree->tokens[1], script_token(script, " the"));
	assert_int_equal(tree->tokens[2], script_token(script, "<|end|>"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		script_test(a_prompt_has_one_bos),
		script_test(a_system_prompt_reaches_any_model),
		script_test(the_date_is_fixed_unless_given),
		script_test(the_space_before_an_answer_is_not_text),
		script_test(a_grammar_lets_that_space_pass),
		script_test(masks_hold_from_the_first_token),
		script_test(labels_follow_their_lead_in_and_end_the_turn),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
