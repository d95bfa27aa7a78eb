/*
 * test_matcher.c
 *		A matcher's masks, forced text, endings and items.
 */
#include "grammar/ending.h"
#include "grammar/lexicon.h"
#include "test/unit/grammar_rig.h"

#define PERSON \
	"{\"type\": \"object\", \"additionalProperties\": false, \"required\": [\"name\", \"age\"], " \
	"\"properties\": {\"name\": {\"type\": \"string\"}, \"age\": {\"type\": \"integer\", " \
	"\"minimum\": 18}}}"

/* A mask takes short cuts through the vocabulary; a commit reads every byte. */
static void
expect_mask_of_commits(GrammarRig *rig, Matcher *matcher, const char *grammar)
{
	int allowed = 0;

	matcher_mask(matcher, rig->mask);
	matcher_save(matcher);
	for (Token token = 0; token < rig->ntokens; token++)
	{
		bool committed = matcher_commit(matcher, token);

		if (committed != mask_allows(rig->mask, token))
			fail_msg("%s: token %d", grammar, token);
		if (committed)
			matcher_restore(matcher);
		allowed += committed;
	}
	assert_true(allowed > 0);
}

static void
masks_hold_just_the_tokens_that_commit(void **state)
{
	static const char *const cases[][2] = {
		/* A schema, and a text after each character of which the mask is checked. */
		{"true", "{\"a\": [1, \"\\n\"], \"a"},
		{"{\"maxLength\": 3, \"minLength\": 2}", "\"abc"},
		{"{\"pattern\": \"^[a-z]{2,6}$\"}", "\"abcdef"},
		{"{\"pattern\": \"^[A-Z][a-z]*( [A-Za-z]{1,4})?$\"}", "\"Ab cd"},
		{"{\"pattern\": \"ing\", \"maxLength\": 6}", "\"abin"},
		{"{\"pattern\": \"^(..)*$\", \"minLength\": 3, \"maxLength\": 7}", "\"abcde"},
		{"{\"pattern\": \"^[^e\\\\u00e9]*$\"}", "\"a"},
		{"{\"pattern\": \"^[\\\\p{L} ]{0,4}$\"}", "\"ab"},
		{"{\"format\": \"hostname\"}", "\"ab-"},
		{"{\"format\": \"uri\"}", "\"a:/%2"},
		{"{\"anyOf\": [{\"enum\": [\"a b\"]}, {\"pattern\": \"^\\\\w+$\"}]}", "\"a b"},
		{"{\"propertyNames\": {\"pattern\": \"^[ab]{1,2}$\"}}",
		 "{\"aa\": 1, \"ab\": 1, \"a\": 1, \""},
		{"{\"items\": {\"type\": \"string\", \"maxLength\": 1}, \"uniqueItems\": true}",
		 "[\"a\", \""},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		Matcher *matcher = must_match(*state, GRAMMAR_JSON_SCHEMA, cases[i][0], 100);

		for (const char *at = cases[i][1]; *at != '\0'; at++)
		{
			assert_true(feed_text(*state, matcher, (Slice){at, 1}));
			expect_mask_of_commits(*state, matcher, cases[i][0]);
		}
		matcher_free(matcher);
	}
}

/* Commits the tokens, and compares their text. */
static void
expect_tokens(GrammarRig *rig, Matcher *matcher, int (*find)(Matcher *, const Token **),
			  const char *expected)
{
	const Token *tokens;
	int count = find(matcher, &tokens);
	char text[200] = "";

	for (int i = 0; i < count; i++)
	{
		Slice piece = tokenizer_piece(rig->tokenizer, tokens[i]);

		assert_true(matcher_commit(matcher, tokens[i]));
		strncat(text, piece.data, piece.len);
	}
	assert_string_equal(text, expected);
}

static void
forced_text_stops_where_a_token_could_span_its_end(void **state)
{
	Matcher *matcher = must_match(*state, GRAMMAR_JSON_SCHEMA, PERSON, 100);

	/* The opening quote is forced too, but ` "(` is one token. */
	expect_tokens(*state, matcher, matcher_forced, "{\"name\":");
	assert_true(feed_text(*state, matcher, slice_of(" \"Ada")));
	expect_tokens(*state, matcher, matcher_forced, "");
	assert_true(feed_text(*state, matcher, slice_of("\",")));
	expect_tokens(*state, matcher, matcher_forced, " \"age\": ");
	assert_true(feed_text(*state, matcher, slice_of("36")));
	assert_false(matcher_may_end(matcher));
	assert_true(feed_text(*state, matcher, slice_of("}")));
	assert_true(matcher_must_end(matcher));
	matcher_free(matcher);
}

static void
an_ending_is_the_shortest(void **state)
{
	static const char *const cases[][3] = {
		{PERSON, "{\"name\": \"A", "\", \"age\": 18}"},
		{PERSON, "{\"name\": \"\", \"age\": 1", "8}"},
		{"{\"items\": {\"enum\": [\"long\", \"x\"]}, \"minItems\": 2}", "[\"l", "ong\", \"x\"]"},
		{"{\"items\": {\"enum\": [\"long\", \"x\"]}, \"minItems\": 2, \"uniqueItems\": true}",
		 "[\"x\"", ", \"long\"]"},
		{"{\"multipleOf\": 7, \"minimum\": 100}", "10", "5"},
		{"true", "[[{}, [tr", "ue]]]"},
		{"{\"minimum\": 1, \"maximum\": 9}", "5e-", "0"},
		/* Null goes before anything shorter. */
		{"{\"required\": [\"a\", \"b\"]}", "{", "\"a\": null, \"b\": null}"},
		{"{\"items\": {\"type\": [\"string\", \"array\", \"null\"]}}", "[[], ", "null]"},
		{"{\"anyOf\": [{\"items\": {\"const\": 1}}, {\"items\": {\"enum\": [1, null]}}]}", "[1, ",
		 "null]"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		Matcher *matcher = must_match(*state, GRAMMAR_JSON_SCHEMA, cases[i][0], 100);

		assert_true(feed_text(*state, matcher, slice_of(cases[i][1])));
		expect_tokens(*state, matcher, matcher_ending, cases[i][2]);
		assert_true(matcher_may_end(matcher));
		matcher_free(matcher);
	}
}

static int
ending_after(GrammarRig *rig, const char *schema, const char *start, int max_tokens)
{
	Matcher *matcher = must_match(rig, GRAMMAR_JSON_ITEMS, schema, max_tokens);
	const Token *tokens;
	int count;

	assert_true(feed_text(rig, matcher, slice_of(start)));
	count = matcher_ending(matcher, &tokens);
	for (int i = 0; i < count; i++)
		assert_true(matcher_commit(matcher, tokens[i]));
	assert_int_equal(matcher_may_end(matcher), count >= 0);
	matcher_free(matcher);
	return count;
}

static void
a_far_ending_is_not_a_dead_end(void **state)
{
	static const char *const cases[][2] = {
		{"{\"maxLength\": 1, \"minItems\": 30000}", "[4, ["},
		{"{\"minLength\": 30000}", "[4, \""},
		{"{\"properties\": {\"a\": {\"type\": \"string\", \"minLength\": 30000}}}", "[{\"a\":"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		assert_int_equal(ending_after(*state, cases[i][0], cases[i][1], 50), ENDING_TOO_LONG);
		assert_true(ending_after(*state, cases[i][0], cases[i][1], 100000) > 50);
	}
}

static Token
token_of(GrammarRig *rig, const char *piece)
{
	Token token = 0;

	while (!slice_is(tokenizer_piece(rig->tokenizer, token), piece))
		assert_true(++token < rig->ntokens);
	return token;
}

static void
every_budget_is_refused_or_closed_in_time(void **state)
{
	GrammarRig *rig = *state;
	Grammar *grammar = must_compile(rig, GRAMMAR_JSON_SCHEMA, PERSON);
	uint64_t seed = 1;
	int closed = 0;

	for (int budget = 0; budget < 40; budget++)
	{
		InferError err;
		Matcher *matcher = matcher_create(grammar, budget, &err);
		const Token *ending;
		Token token;
		int used = -1;

		if (matcher == NULL)
		{
			expect_error(&err, INFER_ERR_INVALID_ARGUMENT, "max_tokens is too small");
			assert_int_equal(closed, 0);
			continue;
		}
		do
		{
			used++;
			matcher_mask(matcher, rig->mask);
			for (token = (Token) random_below(&seed, rig->ntokens); !mask_allows(rig->mask, token);)
				token = (token + 1) % rig->ntokens;
		} while (matcher_commit_closable(matcher, token));
		assert_in_range(matcher_ending(matcher, &ending), 0, budget - used);
		closed++;
		matcher_free(matcher);
	}
	assert_in_range(closed, 20, 35);
	grammar_release(grammar);
}

static void
a_value_is_not_begun_only_to_be_closed(void **state)
{
	/* After "[", the piece, one token more and the ending, which is `"]` or "1" and "]". */
	static const struct
	{
		const char *piece;
		int needed;
	} cases[] = {{"\"", 4}, {"-", 5}, {"7", 3}};
	GrammarRig *rig = *state;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		for (int max_tokens = 2; max_tokens <= 5; max_tokens++)
		{
			Matcher *matcher = must_match(rig, GRAMMAR_JSON_SCHEMA, "true", max_tokens);

			assert_true(feed_text(rig, matcher, slice_of("[")));
			assert_int_equal(matcher_commit_closable(matcher, token_of(rig, cases[i].piece)),
							 max_tokens >= cases[i].needed);
			matcher_free(matcher);
		}
}

static void
an_ending_that_is_too_hard_to_find_is_refused(void **state)
{
	Grammar *grammar =
		must_compile(*state, GRAMMAR_JSON_SCHEMA,
					 "{\"type\": \"array\", \"minItems\": 64, \"uniqueItems\": true, "
					 "\"items\": {\"type\": \"string\", \"pattern\": \"^a{3000}[ab]{6}$\"}}");
	InferError err;

	assert_null(matcher_create(grammar, 100000, &err));
	expect_error(&err, INFER_ERR_TOO_COMPLEX, "too hard to find");
	grammar_release(grammar);
}

static void
items_are_handed_out_once_whole(void **state)
{
	static const char *const steps[][2] = {{"[{\"a\": \"]\\\"}", NULL},
										   {"\"}", "{\"a\": \"]\\\"}\"}"},
										   {", 12", NULL},
										   {", \"x", "12"},
										   {"\"]", "\"x\""}};
	Matcher *matcher = must_match(*state, GRAMMAR_JSON_ITEMS, "true", 100);
	Slice item;

	for (size_t i = 0; i < COUNT_OF(steps); i++)
	{
		assert_true(feed_text(*state, matcher, slice_of(steps[i][0])));
		if (steps[i][1] != NULL)
			assert_true(matcher_next_item(matcher, &item) && slice_is(item, steps[i][1]));
		assert_false(matcher_next_item(matcher, &item));
	}
	matcher_free(matcher);
}

static void
a_grammar_is_cached_and_outlives_the_cache(void **state)
{
	Grammar *first = must_compile(*state, GRAMMAR_REGEX, "true");
	Grammar *again = must_compile(*state, GRAMMAR_REGEX, "true");
	Grammar *schema = must_compile(*state, GRAMMAR_JSON_SCHEMA, "true");
	char text[20];

	assert_ptr_equal(first, again);
	assert_ptr_not_equal(first, schema);
	grammar_release(again);
	grammar_release(schema);
	for (int i = 0; i < 100; i++)
	{
		infer_set_text(text, sizeof text, "%d", i);
		grammar_release(must_compile(*state, GRAMMAR_REGEX, text));
	}
	again = must_compile(*state, GRAMMAR_REGEX, "true");
	assert_ptr_not_equal(first, again);
	assert_true(grammar_accepts(*state, first, slice_of("true")));
	grammar_release(first);
	grammar_release(again);
}

static void
expect_every_choice_to_commit(GrammarRig *rig, Matcher *matcher)
{
	matcher_save(matcher);
	for (Token token = 0; token < rig->ntokens; token++)
	{
		assert_int_equal(matcher_commit(matcher, matcher_stand_in(matcher, token)),
						 mask_allows(rig->mask, token));
		matcher_restore(matcher);
	}
}

static void
a_value_ends_where_the_model_ends_it(void **state)
{
	static const char *const last = "{\"properties\": {\"a\": true}, \"maxProperties\": 1}";
	static const char *const cases[][4] = {
		/* A schema, the text so far, the model's token, and what is written, if anything. */
		{last, "{\"a\": \"Avalon", "\",", "\"}"},
		{last, "{\"a\": \"Avalon", "\"},", "\"}"},
		{last, "{\"a\": \"Avalon", ".\",", ".\""},
		{last, "{\"a\": \"Avalon", ",", ","},
		{last, "{\"a\": 42", ",", "}"},
		{last, "{\"a\": 42.", ",", NULL},
		{PERSON, "{\"name\": \"Ada", "\"}", "\","},
		{PERSON, "{\"name\": \"Ada\", \"age\": 1", ",", NULL},
		{"{\"maxItems\": 1}", "[\"Ada", "\",", "\"]"},
		{"{\"minItems\": 2}", "[1", "]", ","},
		{"{\"minLength\": 4}", "\"Ada", "\",", NULL},
		{"{\"minLength\": 3}", "\"Ada", "\",", "\""},
		{"{\"maxItems\": 1}", "[\"Ada\\", "\",", "\","},
	};
	GrammarRig *rig = *state;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		Matcher *matcher = must_match(rig, GRAMMAR_JSON_SCHEMA, cases[i][0], 100);
		Token wanted = token_of(rig, cases[i][2]);

		assert_true(feed_text(rig, matcher, slice_of(cases[i][1])));
		matcher_choices(matcher, rig->mask);
		assert_int_equal(mask_allows(rig->mask, wanted), cases[i][3] != NULL);
		if (cases[i][3] != NULL)
			assert_int_equal(matcher_stand_in(matcher, wanted), token_of(rig, cases[i][3]));
		expect_every_choice_to_commit(rig, matcher);
		matcher_free(matcher);
	}
}

/* Each text differs, so that the cache cannot answer. */
static bool
compile_and_match(void *state, InferError *err)
{
	static int attempts;
	GrammarRig *rig = state;
	char text[400];
	Grammar *grammar;
	Matcher *matcher;

	infer_set_text(text, sizeof text,
				   "{\"title\": \"%09d\", \"oneOf\": [%s, {\"pattern\": \"a.{6}$\"}]}", attempts++,
				   PERSON);
	grammar = grammar_compile(rig->compiler, GRAMMAR_JSON_SCHEMA, slice_of(text), err);
	matcher = grammar != NULL ? matcher_create(grammar, 100, err) : NULL;
	grammar_release(grammar);
	if (matcher == NULL)
		return false;
	assert_false(matcher_may_end(matcher));
	matcher_free(matcher);
	return true;
}

static void
lack_of_memory_is_an_error(void **state)
{
	sweep_allocations(compile_and_match, *state);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(masks_hold_just_the_tokens_that_commit),
		cmocka_unit_test(forced_text_stops_where_a_token_could_span_its_end),
		cmocka_unit_test(an_ending_is_the_shortest),
		cmocka_unit_test(a_far_ending_is_not_a_dead_end),
		cmocka_unit_test(every_budget_is_refused_or_closed_in_time),
		cmocka_unit_test(a_value_is_not_begun_only_to_be_closed),
		cmocka_unit_test(an_ending_that_is_too_hard_to_find_is_refused),
		cmocka_unit_test(a_value_ends_where_the_model_ends_it),
		cmocka_unit_test(items_are_handed_out_once_whole),
		cmocka_unit_test(a_grammar_is_cached_and_outlives_the_cache),
		cmocka_unit_test(lack_of_memory_is_an_error),
	};

	return cmocka_run_group_tests(tests, grammar_rig_open, grammar_rig_close);
}
