/*
 * test_tokenizer.c
 *		The tokenizer: SmolLM2's against Hugging Face's ids, and toy ones for rules and bad files.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "import/gguf_writer.h"
#include "test/unit/support.h"
#include "text/pretokenizer.h"
#include "text/tokenizer.h"

#define KEY(name) "tokenizer.ggml." name
#define TOKENS(...) (const Token[]){__VA_ARGS__}, COUNT_OF(((const Token[]){__VA_ARGS__}))

enum
{
	A,
	B,
	C,
	AB,
	BC,
	ABC,
	SPACE,
	BOS,
	EOS,
	END,
	CC,
	USER,
	LONG_USER,
	PAD,
	HTML,
	TOY_SIZE
};

/* No merge makes "abc" from "a" and "bc"; one would make the control token "cc". */
static const char *const toy_tokens[TOY_SIZE] = {"a",	"b",   "c",		"ab",  "bc",
												 "abc", "Ġ",   "<b>",	"<e>", "<|end|>",
												 "cc",	"<u>", "<u> é", "[0]", "</s>"};
static const int32_t toy_types[TOY_SIZE] = {1, 1, 1, 1, 1, 1, 1, 3, 1, 4, 3, 4, 4, 5, 1};
static const char *const toy_merges[] = {"b c", "a b", "ab c", "c c", "a zz"};

static Gguf smol_file;
static Tokenizer *smol;
static Arena arena;
static const Json *cases;

static int
set_up(void **state)
{
	const char *folder = getenv("INFER_TEST_MODELS");
	char path[4096];
	InferError err;

	assert_non_null(folder);
	infer_set_text(path, sizeof path, "%s/135m-q8_0.gguf", folder);
	assert_true(gguf_open(&smol_file, path, &err));
	smol = tokenizer_load(&smol_file, &err);
	cases = read_json_file("test/fixtures/tokens.json", &arena);
	return smol == NULL || cases->count == 0;
}

static int
tear_down(void **state)
{
	tokenizer_free(smol);
	gguf_close(&smol_file);
	arena_free(&arena);
	return 0;
}

static void
put_strings(GgufWriter *writer, const char *key, const char *const *strings, size_t count)
{
	Slice slices[TOY_SIZE];

	for (size_t i = 0; i < count; i++)
		slices[i] = slice_of(strings[i]);
	gguf_put_array(writer, key, GGUF_STRING, slices, count);
}

/* Adds the toy's keys, but for the one that is "left_out", to whatever the writer has. */
static ByteBuffer
write_toy(GgufWriter *writer, const char *left_out)
{
	Slice skip = slice_of(left_out);
	ByteBuffer file = {0};
	InferError err;

	if (!slice_is(skip, KEY("model")))
		gguf_put_string(writer, KEY("model"), slice_of("gpt2"));
	if (!slice_is(skip, KEY("pre")))
		gguf_put_string(writer, KEY("pre"), slice_of("gpt-2"));
	if (!slice_is(skip, KEY("tokens")))
		put_strings(writer, KEY("tokens"), toy_tokens, TOY_SIZE);
	if (!slice_is(skip, KEY("token_type")))
		gguf_put_array(writer, KEY("token_type"), GGUF_INT32, toy_types, TOY_SIZE);
	if (!slice_is(skip, KEY("merges")))
		put_strings(writer, KEY("merges"), toy_merges, COUNT_OF(toy_merges));
	if (!slice_is(skip, KEY("bos_token_id")))
		gguf_put_uint32(writer, KEY("bos_token_id"), BOS);
	if (!slice_is(skip, KEY("eos_token_id")))
		gguf_put_uint32(writer, KEY("eos_token_id"), EOS);
	assert_true(gguf_writer_finish(writer, &file, &err));
	gguf_writer_free(writer);
	*writer = (GgufWriter){0};
	return file;
}

static bool
open_bytes(Gguf *gguf, const ByteBuffer *file)
{
	int fd = memfd_create("toy", 0);
	InferError err;
	bool ok;

	assert_int_equal(write(fd, file->data, file->len), file->len);
	ok = gguf_open_fd(gguf, fd, &err);
	close(fd);
	return ok;
}

static Gguf
open_toy(GgufWriter *writer, const char *left_out)
{
	ByteBuffer file = write_toy(writer, left_out);
	Gguf gguf;

	assert_true(open_bytes(&gguf, &file));
	buffer_free(&file);
	return gguf;
}

static Gguf
open_toy_with_rule(const char *rule)
{
	GgufWriter writer = {0};

	gguf_put_string(&writer, KEY("pre"), slice_of(rule));
	return open_toy(&writer, KEY("pre"));
}

/* "mask" has a "T" for each trusted byte, or is NULL. */
static void
expect_tokens(Tokenizer *tokenizer, const char *text, const char *mask, const Token *expected,
			  size_t count)
{
	char trusted[64] = {0};
	ByteBuffer tokens = {0};
	InferError err;

	for (size_t i = 0; mask != NULL && mask[i] != '\0'; i++)
		trusted[i] = (char) (mask[i] == 'T');
	assert_true(tokenizer_encode(tokenizer, slice_of(text), mask ? trusted : NULL, &tokens, &err));
	assert_int_equal(tokens.len, count * sizeof(Token));
	assert_memory_equal(tokens.data, expected, tokens.len);
	buffer_free(&tokens);
}

/* Empties the buffer. */
static void
expect_numbers(ByteBuffer *actual, const Json *expected, const char *text)
{
	if (!take_equal_numbers(actual, expected))
		fail_msg("differs from Hugging Face on \"%s\"", text);
}

/* The second round meets words that the tokenizer remembers. */
static void
ids_equal_hugging_faces(void **state)
{
	ByteBuffer tokens = {0};
	ByteBuffer trusted = {0};
	InferError err;

	append_repeated(&trusted, "T", 4096);
	for (size_t i = 0; i < 2 * cases->count; i++)
	{
		const Json *item = &cases->items[i % cases->count];
		Slice text = json_get(item, "text")->text;

		assert_true(tokenizer_encode(smol, text, NULL, &tokens, &err));
		expect_numbers(&tokens, json_get(item, "untrusted"), text.data);
		assert_true(tokenizer_encode(smol, text, trusted.data, &tokens, &err));
		expect_numbers(&tokens, json_get(item, "trusted"), text.data);
	}
	buffer_free(&trusted);
}

static bool
record_length(void *state, Slice word, ByteBuffer *lengths, InferError *err)
{
	return buffer_append(lengths, &(int32_t){(int32_t) word.len}, sizeof(int32_t), err);
}

static void
words_equal_hugging_faces(void **state)
{
	const Json *rules = json_get(&cases->items[0], "word_bytes");
	ByteBuffer lengths = {0};
	InferError err;

	for (size_t r = 0; r < rules->count; r++)
	{
		const char *name = rules->items[r].key.data;
		Gguf gguf = open_toy_with_rule(name);
		Pretokenizer *splitter = pretokenizer_create(pretokenizer_rule(&gguf, &err), &err);

		for (size_t i = 0; i < cases->count; i++)
		{
			Slice text = json_get(&cases->items[i], "text")->text;

			assert_true(pretokenizer_split(splitter, text, record_length, NULL, &lengths, &err));
			expect_numbers(&lengths, json_get(json_get(&cases->items[i], "word_bytes"), name),
						   text.data);
		}
		pretokenizer_free(splitter);
		gguf_close(&gguf);
	}
}

/* Quadratic time on any of these would outlast the test's time limit. */
static void
long_runs_come_back_whole(void **state)
{
	static const char *const pieces[] = {"a", " ", "\n", "7", "=", "中", " \n", "<|im_end|"};
	InferError err;

	for (size_t i = 0; i < COUNT_OF(pieces); i++)
	{
		ByteBuffer text = {0};
		ByteBuffer tokens = {0};
		size_t at = 0;

		append_repeated(&text, pieces[i], 500000 / strlen(pieces[i]));
		assert_true(tokenizer_encode(smol, buffer_slice(&text), text.data, &tokens, &err));
		for (size_t k = 0; k < tokens.len / sizeof(Token); k++)
		{
			Slice piece = tokenizer_piece(smol, ((Token *) tokens.data)[k]);

			assert_true(
				slice_starts_with((Slice){buffer_slice(&text).data + at, text.len - at}, piece));
			at += piece.len;
		}
		assert_int_equal(at, text.len);
		buffer_free(&text);
		buffer_free(&tokens);
	}
}

static void
invalid_utf8_is_refused(void **state)
{
	static const char *const texts[] = {
		"a\x80", "a\xc3", "a\xc0\xaf", "a\xed\xa0\x80", "a\xf4\x90\x80\x80", "a\xe4\xb8z"};
	ByteBuffer tokens = {0};
	InferError err;

	for (size_t i = 0; i < COUNT_OF(texts); i++)
	{
		assert_false(tokenizer_encode(smol, slice_of(texts[i]), NULL, &tokens, &err));
		expect_error(&err, INFER_ERR_INVALID_INPUT, "offset 1 ");
		assert_int_equal(tokens.len, 0);
	}
}

static void
control_tokens_need_every_byte_trusted(void **state)
{
	Gguf gguf = open_toy_with_rule("gpt-2");
	InferError err;
	Tokenizer *toy = tokenizer_load(&gguf, &err);

	expect_tokens(toy, "a<b>", ".TTT", TOKENS(A, BOS));
	expect_tokens(toy, "a<b>", "T.TT", TOKENS(A, B));
	expect_tokens(toy, "a<b>", "TT.T", TOKENS(A, B));
	expect_tokens(toy, "a<b>", "TTT.", TOKENS(A, B));
	expect_tokens(toy, "cc", "TT", TOKENS(CC));
	expect_tokens(toy, "cc", NULL, TOKENS(C, C));
	expect_tokens(toy, "a<e><|end|>", NULL, TOKENS(A));
	expect_tokens(toy, "<e><|end|>[0]", "TTTTTTTTTTTTT", TOKENS(EOS, END));
	expect_tokens(toy, "<u> é<u> a", NULL, TOKENS(LONG_USER, USER, SPACE, A));
	tokenizer_free(toy);
	gguf_close(&gguf);
}

static void
vocabulary_has_its_roles(void **state)
{
	Gguf gguf = open_toy_with_rule("gpt-2");
	InferError err;
	Tokenizer *toy = tokenizer_load(&gguf, &err);
	const Vocabulary *vocabulary = tokenizer_vocabulary(toy);

	assert_int_equal(vocabulary->size, TOY_SIZE);
	assert_int_equal(vocabulary->longest_piece, strlen("<|end|>"));
	assert_true(vocabulary->bos == BOS && vocabulary->eos == EOS && !vocabulary->wants_bos);
	assert_int_equal(vocabulary->nenders, 2);
	assert_true(vocabulary->enders[0] == EOS && vocabulary->enders[1] == END);
	for (Token token = 0; token < TOY_SIZE; token++)
		assert_int_equal(tokenizer_is_control(toy, token),
						 (token >= BOS && token <= CC) || token == PAD);
	assert_true(slice_is(tokenizer_piece(toy, SPACE), " "));
	assert_true(slice_is(tokenizer_piece(toy, LONG_USER), "<u> é"));
	assert_int_equal(tokenizer_piece(toy, TOY_SIZE).len + tokenizer_piece(toy, NO_TOKEN).len, 0);
	expect_tokens(toy, "abc", NULL, TOKENS(A, BC));
	expect_tokens(toy, "abc", NULL, TOKENS(A, BC));
	tokenizer_free(toy);
	gguf_close(&gguf);
}

/* Gemma 3 has HTML's tags among its added tokens, and Phi-3 has Llama's markers. */
static void
an_added_closing_tag_ends_nothing(void **state)
{
	for (int begins_with_s = false; begins_with_s <= true; begins_with_s++)
	{
		GgufWriter writer = {0};
		int32_t types[TOY_SIZE];
		ByteBuffer file;
		InferError err;
		Tokenizer *toy;
		Gguf gguf;

		memcpy(types, toy_types, sizeof types);
		types[HTML] = types[USER];
		gguf_put_array(&writer, KEY("token_type"), GGUF_INT32, types, TOY_SIZE);
		file = write_toy(&writer, KEY("token_type"));
		if (begins_with_s)
			((char *) memmem(file.data, file.len, "<b>", 3))[1] = 's';
		assert_true(open_bytes(&gguf, &file));
		assert_non_null(toy = tokenizer_load(&gguf, &err));
		assert_int_equal(tokenizer_is_ender(toy, HTML), begins_with_s);
		assert_int_equal(tokenizer_is_control(toy, HTML), begins_with_s);
		tokenizer_free(toy);
		gguf_close(&gguf);
		buffer_free(&file);
	}
}

static void
llama_rule_ignores_merges_and_wants_bos(void **state)
{
	for (int overruled = 0; overruled <= 1; overruled++)
	{
		GgufWriter writer = {0};
		InferError err;
		Tokenizer *toy;
		Gguf gguf;

		gguf_put_string(&writer, KEY("pre"), slice_of("llama-bpe"));
		if (overruled)
			gguf_put_bool(&writer, KEY("add_bos_token"), false);
		gguf = open_toy(&writer, KEY("pre"));
		toy = tokenizer_load(&gguf, &err);
		assert_int_equal(tokenizer_vocabulary(toy)->wants_bos, !overruled);
		expect_tokens(toy, "abc abc", NULL, TOKENS(ABC, SPACE, A, BC));
		expect_tokens(toy, "cc", NULL, TOKENS(C, C));
		tokenizer_free(toy);
		gguf_close(&gguf);
	}
}

static void
expect_refusal(GgufWriter *writer, const char *key, InferErrorCode code, const char *words)
{
	Gguf gguf = open_toy(writer, key);
	InferError err;

	assert_null(tokenizer_load(&gguf, &err));
	expect_error(&err, code, words);
	gguf_close(&gguf);
}

static void
bad_keys_are_named(void **state)
{
	static const char *const keys[] = {
		KEY("model"),		 KEY("tokens"),		  KEY("merges"),
		KEY("pre"),			 KEY("token_type"),	  KEY("bos_token_id"),
		KEY("eos_token_id"), KEY("eot_token_id"), KEY("add_bos_token")};
	const int32_t bad_types[TOY_SIZE] = {1, 7};
	GgufWriter writer = {0};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
	{
		gguf_put_uint32(&writer, keys[i], TOY_SIZE);
		expect_refusal(&writer, keys[i], INFER_ERR_CORRUPT, keys[i]);
		gguf_put_array(&writer, keys[i], GGUF_INT32, bad_types, TOY_SIZE);
		expect_refusal(&writer, keys[i], INFER_ERR_CORRUPT, keys[i]);
		if (i < 3)
			expect_refusal(&writer, keys[i], INFER_ERR_CORRUPT, "is missing");
	}
	expect_refusal(&writer, KEY("pre"), INFER_ERR_UNSUPPORTED, KEY("pre"));
	gguf_put_string(&writer, KEY("pre"), slice_of("falcon"));
	expect_refusal(&writer, KEY("pre"), INFER_ERR_UNSUPPORTED, "\"falcon\"");
	gguf_put_string(&writer, KEY("model"), slice_of("t5"));
	expect_refusal(&writer, KEY("model"), INFER_ERR_UNSUPPORTED, "\"t5\"");
	gguf_put_string(&writer, KEY("model"), slice_of("llama"));
	expect_refusal(&writer, KEY("model"), INFER_ERR_UNSUPPORTED, "without byte fallback");
	put_strings(&writer, KEY("merges"), toy_tokens, 1);
	expect_refusal(&writer, KEY("merges"), INFER_ERR_CORRUPT, "Merge 0");
	put_strings(&writer, KEY("tokens"), toy_tokens, 0);
	expect_refusal(&writer, KEY("tokens"), INFER_ERR_CORRUPT, "empty");
	gguf_put_bool(&writer, KEY("add_bos_token"), true);
	expect_refusal(&writer, KEY("bos_token_id"), INFER_ERR_CORRUPT, KEY("bos_token_id"));
}

static bool
load_and_encode(void *gguf, InferError *err)
{
	Slice text = slice_of("abc<b>ab ccabcabcabcabcabcabcabcabcabcabc 12 é<u> é<e>");
	Tokenizer *tokenizer = tokenizer_load(gguf, err);
	ByteBuffer tokens = {0};
	bool ok = tokenizer != NULL && tokenizer_encode(tokenizer, text, text.data, &tokens, err);

	assert_int_equal(tokens.len > 0, ok);
	for (size_t i = 0; i < tokens.len / sizeof(Token); i++)
		assert_in_range(((Token *) tokens.data)[i], 0, TOY_SIZE - 1);
	buffer_free(&tokens);
	tokenizer_free(tokenizer);
	return ok;
}

static void
damaged_files_load_or_fail_cleanly(void **state)
{
	ByteBuffer file = write_toy(&(GgufWriter){0}, "");
	uint64_t seed = 1;
	int outcomes[2] = {0};

	for (int round = 0; round < 3000; round++)
	{
		size_t at = random_below(&seed, file.len);
		char original = file.data[at];
		InferError err;
		Gguf gguf;

		file.data[at] = (char) random_below(&seed, round % 2 ? 256 : 8);
		if (open_bytes(&gguf, &file))
			outcomes[load_and_encode(&gguf, &err)]++;
		gguf_close(&gguf);
		file.data[at] = original;
	}
	assert_true(outcomes[false] > 100 && outcomes[true] > 100);
	buffer_free(&file);
}

static void
allocation_failures_are_clean(void **state)
{
	Gguf gguf = open_toy_with_rule("smollm");

	sweep_allocations(load_and_encode, &gguf);
	gguf_close(&gguf);
}

static bool
encode_sentence(void *tokens, InferError *err)
{
	((ByteBuffer *) tokens)->len = 0;
	return tokenizer_encode(smol, slice_of("Zwölf unpronounceable words."), NULL, tokens, err);
}

static void
warm_encoding_allocates_nothing(void **state)
{
	ByteBuffer tokens = {0};

	assert_true(count_allocations(encode_sentence, &tokens) > 0);
	assert_int_equal(count_allocations(encode_sentence, &tokens), 0);
	buffer_free(&tokens);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ids_equal_hugging_faces),
		cmocka_unit_test(words_equal_hugging_faces),
		cmocka_unit_test(long_runs_come_back_whole),
		cmocka_unit_test(invalid_utf8_is_refused),
		cmocka_unit_test(control_tokens_need_every_byte_trusted),
		cmocka_unit_test(vocabulary_has_its_roles),
		cmocka_unit_test(an_added_closing_tag_ends_nothing),
		cmocka_unit_test(llama_rule_ignores_merges_and_wants_bos),
		cmocka_unit_test(bad_keys_are_named),
		cmocka_unit_test(damaged_files_load_or_fail_cleanly),
		cmocka_unit_test(allocation_failures_are_clean),
		cmocka_unit_test(warm_encoding_allocates_nothing),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
