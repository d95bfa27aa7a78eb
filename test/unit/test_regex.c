/*
 * test_regex.c
 *		What a regular expression's masks accept, against PCRE2, and what is refused.
 */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "grammar/walk.h"
#include "test/unit/grammar_rig.h"

#define PICK(seed, choices) (choices)[random_below(seed, COUNT_OF(choices))]

/* Only what ECMA-262 and PCRE2 read alike. */
static void
append_random_regex(ByteBuffer *regex, uint64_t *seed, int depth)
{
	static const char *const atoms[] = {"a",   "b",	  "é",	 ".",		"[ab]",	  "[^a]", "[a-é]",
										"\\d", "\\W", "\\s", "\\p{Ll}", "\\P{L}", "\\n",  "\\x22"};
	static const char *const repeats[] = {"", "", "", "", "?", "*", "+", "{2}", "{0,2}", "+?"};

	for (size_t count = 1 + random_below(seed, 3); count > 0; count--)
	{
		if (depth > 0 && random_below(seed, 3) == 0)
		{
			append_repeated(regex, "(?:", 1);
			append_random_regex(regex, seed, depth - 1);
			append_repeated(regex, "|", random_below(seed, 2));
			append_random_regex(regex, seed, depth - 1);
			append_repeated(regex, ")", 1);
		}
		else
			append_repeated(regex, PICK(seed, atoms), 1);
		append_repeated(regex, PICK(seed, repeats), 1);
	}
}

/* By the matcher that does not backtrack. */
static bool
pcre2_accepts(const pcre2_code *code, const ByteBuffer *text)
{
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	int workspace[4000];
	int result = pcre2_dfa_match(code, (PCRE2_SPTR) (text->len > 0 ? text->data : ""), text->len, 0,
								 0, match, NULL, workspace, COUNT_OF(workspace));

	pcre2_match_data_free(match);
	assert_true(result >= PCRE2_ERROR_NOMATCH);
	return result >= 0;
}

static pcre2_code *
pcre2_of(const ByteBuffer *regex)
{
	ByteBuffer whole = {0};
	int error;
	PCRE2_SIZE offset;
	pcre2_code *code;
	InferError err;

	append_repeated(&whole, "\\A(?:", 1);
	assert_true(buffer_append(&whole, regex->data, regex->len, &err));
	append_repeated(&whole, ")\\z", 1);
	code = pcre2_compile((PCRE2_SPTR) whole.data, whole.len, PCRE2_UTF | PCRE2_NO_AUTO_POSSESS,
						 &error, &offset, NULL);
	assert_non_null(code);
	buffer_free(&whole);
	return code;
}

/* Returns how many of the random texts match. */
static int
compare_with_pcre2(GrammarRig *rig, Grammar *grammar, const ByteBuffer *regex, uint64_t *seed)
{
	static const char *const characters[] = {"a", "a", "b", "é", "1", " ", "\n", "\"", "Z"};
	pcre2_code *code = pcre2_of(regex);
	ByteBuffer text = {0};
	InferError err;
	int matches = 0;

	append_repeated(&text, "a", 1);
	for (int i = 0; i < 20; i++)
	{
		bool expected;

		text.len = 0;
		for (size_t count = random_below(seed, 5); count > 0; count--)
			append_repeated(&text, PICK(seed, characters), 1);
		matches += expected = pcre2_accepts(code, &text);
		if (grammar_accepts(rig, grammar, buffer_slice(&text)) != expected)
			fail_msg("%.*s on \"%.*s\"", (int) regex->len, regex->data, (int) text.len, text.data);
	}
	/* On rare characters, the two differ in \s and may differ in the version of \p{L}. */
	for (int i = 0; i < 3 && memchr(regex->data, 'L', regex->len) == NULL &&
					memchr(regex->data, 's', regex->len) == NULL;
		 i++)
	{
		text.len = 0;
		assert_true(grammar_walk(grammar, i, rig->mask, &text, &err));
		if (!pcre2_accepts(code, &text))
			fail_msg("%.*s gives \"%.*s\"", (int) regex->len, regex->data, (int) text.len,
					 text.data);
	}
	buffer_free(&text);
	pcre2_code_free(code);
	return matches;
}

static void
random_expressions_match_as_in_pcre2(void **state)
{
	GrammarRig *rig = *state;
	uint64_t seed = 1;
	int matches = 0;

	for (int i = 0; i < 150; i++)
	{
		ByteBuffer regex = {0};
		InferError err;
		Grammar *grammar;

		append_random_regex(&regex, &seed, 1);
		grammar = grammar_compile(rig->compiler, GRAMMAR_REGEX, buffer_slice(&regex), &err);
		assert_non_null(grammar);
		matches += compare_with_pcre2(rig, grammar, &regex, &seed);
		grammar_release(grammar);
		buffer_free(&regex);
	}
	assert_true(matches > 100);
}

static void
the_dialect_is_ecma_262(void **state)
{
	static const char *const cases[][3] = {
		/* The expression, a text that matches it, and one that does not. */
		{"\\d", "7", "٧"},
		{"\\w", "_", "é"},
		{"\\s", "\xEF\xBB\xBF", "\xC2\x85"},
		{".", "😀", "\xE2\x80\xA8"},
		{"a$", "a", "a\n"},
		{"\\ud83d\\ude00\\u{e9}\\cJ", "😀é\n", "😀éJ"},
		{"[^]", "\n", ""},
		{"[\\w-.]+", "a-.", ","},
		{"a{,2}", "a{,2}", "aa"},
		{"(?<name>a)\\p{Co}", "a\xEF\x80\x80", "aa"},
		{"(?=.*\\d)(?!a)\\w+", "b1", "a1"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		Grammar *grammar = must_compile(*state, GRAMMAR_REGEX, cases[i][0]);

		if (!grammar_accepts(*state, grammar, slice_of(cases[i][1])) ||
			grammar_accepts(*state, grammar, slice_of(cases[i][2])))
			fail_msg("%s", cases[i][0]);
		grammar_release(grammar);
	}
}

static void
expect_refusals(GrammarRig *rig, InferErrorCode code, const char *const (*cases)[2])
{
	for (; (*cases)[0] != NULL; cases++)
	{
		InferError err;

		assert_null(grammar_compile(rig->compiler, GRAMMAR_REGEX, slice_of((*cases)[0]), &err));
		expect_error(&err, code, (*cases)[1]);
	}
}

static void
refusals_say_why(void **state)
{
	static const char *const broken[][2] = {{"(a", "not closed"},
											{"a)", "closes nothing"},
											{"[b-a]", "out of order"},
											{"a{2,1}", "out of order"},
											{"*", "nothing to repeat"},
											{"a\\", "backslash"},
											{"\\q", "unknown"},
											{"\\u12", "hexadecimal"},
											{"\xFF", "UTF-8"},
											{"[]", "no text"},
											{"\\0", "no text"},
											{"a^b", "no text"},
											{NULL}};
	static const char *const unsupported[][2] = {{"(a)\\1", "back reference"},
												 {"(?<=a)b", "lookbehind"},
												 {"a(?=b).", "lookahead"},
												 {"\\ba", "word boundary"},
												 {"(?i)a", "flags"},
												 {"a|b\\x04", "vocabulary"},
												 {"\\p{Greek}", "general category"},
												 {NULL}};
	static const char *const exploding[][2] = {
		{".*a.{30}", "too complex"}, {"((a{999}){999}){999}", "too complex"}, {NULL}};

	expect_refusals(*state, INFER_ERR_INVALID_ARGUMENT, broken);
	expect_refusals(*state, INFER_ERR_UNSUPPORTED, unsupported);
	expect_refusals(*state, INFER_ERR_TOO_COMPLEX, exploding);
}

static void
a_grammar_is_used_again_only_in_its_scope(void **state)
{
	static const uint64_t scopes[] = {1, 2, 1};
	GrammarRig *rig = *state;
	Grammar *grammars[COUNT_OF(scopes)];

	for (size_t i = 0; i < COUNT_OF(scopes); i++)
	{
		grammar_compiler_set_scope(rig->compiler, scopes[i]);
		grammars[i] = must_compile(rig, GRAMMAR_REGEX, "private");
	}
	assert_ptr_not_equal(grammars[0], grammars[1]);
	assert_ptr_equal(grammars[0], grammars[2]);
	for (size_t i = 0; i < COUNT_OF(scopes); i++)
		grammar_release(grammars[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_expressions_match_as_in_pcre2),
		cmocka_unit_test(the_dialect_is_ecma_262),
		cmocka_unit_test(refusals_say_why),
		cmocka_unit_test(a_grammar_is_used_again_only_in_its_scope),
	};

	return cmocka_run_group_tests(tests, grammar_rig_open, grammar_rig_close);
}
