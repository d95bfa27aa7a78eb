/*
 * test_tokenizer_kinds.c
 *		Small tokenizers of each kind, from their folders to the ids that their makers give.
 */
#include <stdio.h>

#include "import/sentencepiece_model.h"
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

/* Cutting a key short hides it, and keeps the keys in order. */
static GgufValue *
hide_key(Gguf *gguf, const char *key)
{
	GgufValue *value = (GgufValue *) gguf_find(gguf, key);

	assert_non_null(value);
	value->key.len--;
	return value;
}

static void
reload_and_compare(Fixture *fixture)
{
	InferError err;

	tokenizer_free(fixture->tokenizer);
	assert_non_null(fixture->tokenizer = tokenizer_load(&fixture->gguf, &err));
	ids_equal_their_makers_in(fixture);
}

static void
compare_by_scores(Fixture *fixture)
{
	hide_key(&fixture->gguf, "tokenizer.ggml.merges");
	reload_and_compare(fixture);
}

/* Other engines go by the scores that we write. */
static void
scores_stand_in_for_merges(void **state)
{
	with_fixture("sentencepiece-gemma", compare_by_scores);
}

static void
strip_by_architecture(Fixture *fixture)
{
	static const char phi3[] = "\4\0\0\0\0\0\0\0phi3";
	Gguf *gguf = &fixture->gguf;
	GgufValue *first = &gguf->values[0];
	Slice text = slice_of("<|end|>\n the<s> the");
	ByteBuffer recorded = {0};
	InferError err;

	assert_true(tokenizer_encode(fixture->tokenizer, text, text.data, &recorded, &err));
	hide_key(gguf, "tokenizer.infer.rstrip_token_ids");
	for (int is_phi3 = false; is_phi3 <= true; is_phi3++)
	{
		if (is_phi3)
			*first = (GgufValue){slice_of("general.architecture"), GGUF_STRING, false, 1, phi3};
		tokenizer_free(fixture->tokenizer);
		fixture->tokenizer = tokenizer_load(gguf, &err);
		fixture->tokens.len = 0;
		assert_true(tokenizer_encode(fixture->tokenizer, text, text.data, &fixture->tokens, &err));
		assert_int_equal(slice_equal(buffer_slice(&fixture->tokens), buffer_slice(&recorded)),
						 is_phi3);
	}
	buffer_free(&recorded);
}

static void
phi3_strips_though_its_file_does_not_say_so(void **state)
{
	with_fixture("sentencepiece-phi3", strip_by_architecture);
}

static void
spell_runs(Fixture *fixture)
{
	static const char *const runs[] = {"t", " ", "\n", "中", "😀", "the ", "<|end|"};
	bool drops_text = tokenizer_vocabulary(fixture->tokenizer)->drops_text;
	InferError err;

	for (size_t i = 0; i < COUNT_OF(runs); i++)
	{
		ByteBuffer text = {0};
		ByteBuffer spelled = {0};

		append_repeated(&text, runs[i], 200000 / strlen(runs[i]));
		fixture->tokens.len = 0;
		assert_true(tokenizer_continue(fixture->tokenizer, buffer_slice(&text), text.data,
									   &fixture->tokens, &err));
		for (size_t k = 0; k < fixture->tokens.len / sizeof(Token); k++)
		{
			Slice piece = tokenizer_piece(fixture->tokenizer, ((Token *) fixture->tokens.data)[k]);

			assert_true(buffer_append(&spelled, piece.data, piece.len, &err));
		}
		assert_true(drops_text || slice_equal(buffer_slice(&spelled), buffer_slice(&text)));
		buffer_free(&text);
		buffer_free(&spelled);
	}
}

/* Quadratic time on any of these would outlast the test's time limit. */
static void
long_runs_come_back_whole(void **state)
{
	with_fixture("sentencepiece", spell_runs);
	with_fixture("gpt-4o", spell_runs);
	with_fixture("bert-uncased", spell_runs);
}

static bool
check_piece(void *state, int id, const SentencePiece *piece)
{
	const Slice *model = state;

	assert_true(piece->text.data >= model->data &&
				piece->text.data + piece->text.len <= model->data + model->len);
	assert_in_range(piece->type, 1, 6);
	return true;
}

static bool
read_model(const char *bytes, size_t len, InferError *err)
{
	Slice model = {bytes, len};

	return sentencepiece_model_read(model, check_piece, &model, &(bool){false}, err);
}

static void
damaged_sentencepiece_models_fail_cleanly(void **state)
{
	static char bytes[1 << 16];
	FILE *file = fopen(FIXTURES "/sentencepiece/tokenizer.model", "rb");
	size_t len = file != NULL ? fread(bytes, 1, sizeof bytes, file) : 0;
	uint64_t seed = 1;
	int outcomes[2] = {0};
	InferError err;

	assert_true(file != NULL && fclose(file) == 0 && read_model(bytes, len, &err));
	assert_false(read_model(bytes, len / 2, &err));
	expect_error(&err, INFER_ERR_CORRUPT, "not a whole SentencePiece model");
	for (int round = 0; len > 0 && round < 2000; round++)
	{
		size_t at = random_below(&seed, len);
		char original = bytes[at];

		bytes[at] = (char) random_below(&seed, 256);
		outcomes[read_model(bytes, len, &err)]++;
		bytes[at] = original;
	}
	assert_true(outcomes[false] > 100 && outcomes[true] > 100);
}

static void
foreign_sentencepiece_models_are_named(void **state)
{
	static const char *const cases[][2] = {
		{"\x12\x02\x18\x01", "model_type unigram"},
		{"\x12\x02\x18\x02", "without byte_fallback"},
		{"\x12\x05\x18\x02\x98\x02\x01", "remove_extra_whitespaces"},
		{"\x12\x05\x18\x02\x98\x02\x01\x1a\x03\x12\x01x", "a normalization rule"},
	};
	InferError err;

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		assert_false(read_model(cases[i][0], strlen(cases[i][0]), &err));
		expect_error(&err, INFER_ERR_UNSUPPORTED, cases[i][1]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_equal_their_makers),
		cmocka_unit_test(texts_are_framed_alike),
		cmocka_unit_test(scores_stand_in_for_merges),
		cmocka_unit_test(phi3_strips_though_its_file_does_not_say_so),
		cmocka_unit_test(long_runs_come_back_whole),
		cmocka_unit_test(damaged_sentencepiece_models_fail_cleanly),
		cmocka_unit_test(foreign_sentencepiece_models_are_named),
		cmocka_unit_test(warm_encoding_allocates_nothing),
		cmocka_unit_test(allocation_failures_are_clean),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
