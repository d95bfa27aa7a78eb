/*
 * test_tokenizer_kinds.c
 *		Small tokenizers of each kind, from their folders to the ids that their makers give.
 */
#include "import/tokenizer_file.h"
#include "test/unit/support.h"
#include "text/tokenizer.h"

#define FIXTURES "test/fixtures/tokenizers"

static const char *const folders[] = {
	"bert-uncased",
	"bert-cased",
	"bert-accents",
	"tekken",
	"gpt-4o",
	"sentencepiece",
	"sentencepiece-phi3",
	"sentencepiece-gemma",
	"sentencepiece-first",
	"sentencepiece-always",
};

typedef struct Fixture
{
	const char *name;
	Arena arena;
	const Json *texts;
	const Json *ids;
	Gguf gguf;
	Tokenizer *tokenizer;
	ByteBuffer tokens;
} Fixture;

static void
with_fixture(const char *name, void (*check)(Fixture *fixture))
{
	Fixture fixture = {.name = name};
	char path[256];
	InferError err;

	infer_set_text(path, sizeof path, FIXTURES "/%s", name);
	if (!tokenizer_file_open(&fixture.gguf, path, &err) ||
		(fixture.tokenizer = tokenizer_load(&fixture.gguf, &err)) == NULL)
		fail_msg("%s: %s. %s", name, err.message, err.detail);
	infer_set_text(path, sizeof path, FIXTURES "/%s/ids.json", name);
	fixture.ids = read_json_file(path, &fixture.arena);
	fixture.texts = read_json_file(FIXTURES "/texts.json", &fixture.arena);
	check(&fixture);
	buffer_free(&fixture.tokens);
	tokenizer_free(fixture.tokenizer);
	gguf_close(&fixture.gguf);
	arena_free(&fixture.arena);
}

#define TEST_OF_EACH_FOLDER(name) \
	static void name##_in(Fixture *fixture); \
	static void name(void **state) \
	{ \
		for (size_t i = 0; i < COUNT_OF(folders); i++) \
			with_fixture(folders[i], name##_in); \
	} \
	static void name##_in(Fixture *fixture)

static void
expect_ids(Fixture *fixture, const Json *expected, const char *text)
{
	if (!take_equal_numbers(&fixture->tokens, expected))
		fail_msg("%s differs from its maker on \"%s\"", fixture->name, text);
}

TEST_OF_EACH_FOLDER(ids_equal_their_makers)
{
	const Json *untrusted = json_get(fixture->ids, "untrusted");
	const Json *trusted = json_get(fixture->ids, "trusted");
	char all_trusted[4096];
	InferError err;

	memset(all_trusted, true, sizeof all_trusted);
	assert_true(fixture->texts->count > 0);
	for (size_t i = 0; i < fixture->texts->count; i++)
	{
		Slice text = fixture->texts->items[i].text;

		assert_true(tokenizer_encode(fixture->tokenizer, text, NULL, &fixture->tokens, &err));
		expect_ids(fixture, &untrusted->items[i], text.data);
		if (trusted == NULL)
			continue;
		assert_true(
			tokenizer_encode(fixture->tokenizer, text, all_trusted, &fixture->tokens, &err));
		expect_ids(fixture, &trusted->items[i], text.data);
	}
}

TEST_OF_EACH_FOLDER(texts_are_framed_alike)
{
	const Vocabulary *vocabulary = tokenizer_vocabulary(fixture->tokenizer);
	InferError err;

	if (vocabulary->wants_bos)
		assert_true(buffer_append(&fixture->tokens, &vocabulary->bos, sizeof(Token), &err));
	if (vocabulary->wants_eos)
		assert_true(buffer_append(&fixture->tokens, &vocabulary->eos, sizeof(Token), &err));
	expect_ids(fixture, json_get(fixture->ids, "empty"), "");
}

static bool
encode_texts(void *state, InferError *err)
{
	Fixture *fixture = state;

	fixture->tokens.len = 0;
	for (size_t i = 0; i < fixture->texts->count; i++)
		if (!tokenizer_encode(fixture->tokenizer, fixture->texts->items[i].text, NULL,
							  &fixture->tokens, err))
			return false;
	return true;
}

TEST_OF_EACH_FOLDER(warm_encoding_allocates_nothing)
{
	assert_true(count_allocations(encode_texts, fixture) > 0);
	assert_int_equal(count_allocations(encode_texts, fixture), 0);
}

static bool
load_and_encode(void *state, InferError *err)
{
	const Fixture *original = state;
	Fixture fixture = {.texts = original->texts, .tokenizer = tokenizer_load(&original->gguf, err)};
	bool ok = fixture.tokenizer != NULL && encode_texts(&fixture, err);

	buffer_free(&fixture.tokens);
	tokenizer_free(fixture.tokenizer);
	return ok;
}

TEST_OF_EACH_FOLDER(allocation_failures_are_clean)
{
	sweep_allocations(load_and_encode, fixture);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_equal_their_makers),
		cmocka_unit_test(texts_are_framed_alike),
		cmocka_unit_test(warm_encoding_allocates_nothing),
		cmocka_unit_test(allocation_failures_are_clean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
