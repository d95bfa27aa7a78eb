/*
 * tokenizers.c
 *		Puts a tokenizer that may be of any shape to work.
 */
#include "test/fuzz/tokenizers.h"

#include "base/alloc.h"
#include "grammar/walk.h"
#include "test/fuzz/fuzz.h"
#include "text/utf8.h"

#define FOLDER(name) "test/fixtures/tokenizers/" name
#define SAMPLE " It's 1234567 naïve ÉTÉ\r\n\n  日本語 😀\t<s> [UNK] <|x|>  ▁é́ ##a "
#define SCHEMA \
	"{\"properties\": {\"a é\": {\"maxLength\": 3}}, \"required\": [\"a é\"], \"maxProperties\": " \
	"1}"
#define SAMPLED_PIECES 60

const char *const tokenizer_folders[] = {
	FOLDER("bert-uncased"),
	FOLDER("gpt-4o"),
	FOLDER("sentencepiece"),
	FOLDER("sentencepiece-first"),
	FOLDER("sentencepiece-gemma"),
	FOLDER("sentencepiece-phi3"),
	FOLDER("tekken"),
	NULL,
};

/* Its own pieces are what its merges and its special tokens answer to. */
static bool
write_text(const Tokenizer *tokenizer, uint64_t seed, ByteBuffer *text, InferError *err)
{
	int size = tokenizer_vocabulary(tokenizer)->size;
	bool ok = buffer_append(text, SAMPLE, strlen(SAMPLE), err);

	for (int i = 0; ok && i < SAMPLED_PIECES; i++)
	{
		int last = i % 4 == 0 ? MIN_OF(size, 8) : size;
		Slice piece = tokenizer_piece(tokenizer, size - 1 - (Token) random_below(&seed, last));

		ok = buffer_append(text, piece.data, utf8_valid_length(piece), err);
	}
	return ok;
}

static bool
encode(Tokenizer *tokenizer, uint64_t seed, InferError *err)
{
	ByteBuffer text = {0};
	ByteBuffer tokens = {0};
	bool ok = write_text(tokenizer, seed, &text, err) &&
			  tokenizer_encode(tokenizer, buffer_slice(&text), text.data, &tokens, err) &&
			  tokenizer_continue(tokenizer, buffer_slice(&text), NULL, &tokens, err);

	for (size_t i = 0; ok && i < tokens.len / sizeof(Token); i++)
		assert_in_range(((Token *) tokens.data)[i], 0, tokenizer_vocabulary(tokenizer)->size - 1);
	buffer_free(&text);
	buffer_free(&tokens);
	return ok;
}

static bool
write_answer(const Gguf *gguf, int size, uint64_t seed, InferError *err)
{
	uint64_t *mask = infer_alloc(MASK_WORDS(size), sizeof(uint64_t), err);
	GrammarCompiler *compiler = mask != NULL ? grammar_compiler_create(gguf, err) : NULL;
	Grammar *grammar = compiler != NULL
						   ? grammar_compile(compiler, GRAMMAR_JSON_SCHEMA, slice_of(SCHEMA), err)
						   : NULL;
	ByteBuffer text = {0};
	/* If the vocabulary lacks a byte, a token may have no ending.  Generation does not take it. */
	bool ok = grammar != NULL &&
			  (grammar_walk(grammar, seed, mask, &text, err) || err->code == INFER_ERR_TOO_COMPLEX);

	buffer_free(&text);
	grammar_release(grammar);
	grammar_compiler_free(compiler);
	infer_free(mask);
	return ok;
}

bool
exercise_tokenizer(const Gguf *gguf, InferError *err)
{
	uint64_t seed = fuzz_hash(gguf->file);
	Tokenizer *tokenizer = tokenizer_load(gguf, err);
	bool ok =
		tokenizer != NULL && encode(tokenizer, seed, err) &&
		(seed % 4 != 0 || write_answer(gguf, tokenizer_vocabulary(tokenizer)->size, seed, err));

	tokenizer_free(tokenizer);
	return ok;
}
