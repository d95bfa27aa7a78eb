/*
 * test_source.c
 *		What hf:// sources mean, and what models are called.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "import/source.h"

static void
parses_sources(void **state)
{
	static const char *const cases[][4] = {
		{"hf://Owner/Repo-1.5_B", "Owner/Repo-1.5_B", "main", ""},
		{"hf://o/r/", "o/r", "main", ""},
		{"hf://o/r@v1.0", "o/r", "v1.0", ""},
		{"hf://o/r/m.Q8_0.gguf", "o/r", "main", "m.Q8_0.gguf"},
		{"hf://o/r@abc123/sub/M.GGUF", "o/r", "abc123", "sub/M.GGUF"},
		{"hf://o/r@refs/pr/7", "o/r", "refs%2Fpr%2F7", ""},
		{"hf://o/r@refs/pr/7/m.gguf", "o/r", "refs%2Fpr%2F7", "m.gguf"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		HubSource source;
		InferError err;

		assert_true(source_parse_hub(cases[i][0], &source, &err));
		assert_string_equal(source.repository, cases[i][1]);
		assert_string_equal(source.revision, cases[i][2]);
		assert_string_equal(source.file, cases[i][3]);
	}
}

static void
assert_refused(const char *text)
{
	HubSource source;
	InferError err;

	if (source_parse_hub(text, &source, &err))
		fail_msg("accepted %s", text);
	assert_int_equal(err.code, INFER_ERR_INVALID_ARGUMENT);
}

static void
refuses_sources(void **state)
{
	static const char *const cases[] = {
		"hf://",
		"hf://gpt2",
		"hf://o/",
		"hf:///r",
		"hf://o//r",
		"hf://../r",
		"hf://o/..",
		"hf://o@v/r",
		"hf://o/r@",
		"hf://o/r@..",
		"hf://o/r@a@b",
		"hf://o/r@refs/pr",
		"hf://o/r@refs/../x",
		"hf://o/r?x=1",
		"hf://o/r#x",
		"hf://o/r r",
		"hf://o/r\n",
		"hf://o:80/r",
		"hf://o/r/../m.gguf",
		"hf://o/r/%2e%2e/m.gguf",
		"hf://o/r//m.gguf",
		"hf://o/r/a\\m.gguf",
		"hf://o/r/m.gguf/",
		"hf://o/r/m.gguf@v",
		"hf://o/r/.gguf",
		"hf://o/r/m.safetensors",
		"https://o/r",
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_refused(cases[i]);
}

/* A part that is too long must not be cut into the name of something else. */
static void
refuses_long_parts(void **state)
{
	char text[2000];

	infer_set_text(text, sizeof text, "hf://%0150d/%0150d", 0, 0);
	assert_refused(text);
	infer_set_text(text, sizeof text, "hf://o/r@%0300d", 0);
	assert_refused(text);
	infer_set_text(text, sizeof text, "hf://o/r/%0190d/%0190d.gguf/%0190d.gguf", 0, 0, 0);
	assert_refused(text);
}

static void
makes_stems(void **state)
{
	static const char *const cases[][2] = {
		{"/models/Tiny-1.5B", "Tiny-1.5B"},
		{"tiny/.//", "tiny"},
		{"a/my  model (2).GGUF", "my_model_2_"},
		{"/hub/models--owner--name/snapshots/0a1b/", "name"},
		{"/hub/models--owner--name/snapshots/0a1b/q4.gguf", "q4"},
		{"/data/snapshots/monday", "monday"},
		{".-hidden", "hidden"},
		{"\xe6\xa8\xa1\xe5\x9e\x8b", "model"},
		{"/", "model"},
		{"", "model"},
	};
	char path[1000];
	char stem[STEM_SIZE];

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		source_stem(cases[i][0], stem);
		assert_string_equal(stem, cases[i][1]);
	}
	infer_set_text(path, sizeof path, "%0900d", 0);
	source_stem(path, stem);
	assert_int_equal(strlen(stem), STEM_SIZE - 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parses_sources),
		cmocka_unit_test(refuses_sources),
		cmocka_unit_test(refuses_long_parts),
		cmocka_unit_test(makes_stems),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
