/*
 * tokenizer.c
 *		Cuts special tokens out of a text, and hands the rest to the file's algorithm.
 */
#include "text/tokenizer.h"

#include "base/alloc.h"
#include "text/algorithm.h"
#include "text/character_class.h"
#include "text/literals.h"
#include "text/utf8.h"

struct Tokenizer
{
	TokenTable table;
	Literals literals;
	const TokenAlgorithm *algorithm;
	void *state;
};

static const TokenAlgorithm *const algorithms[] = {&byte_level_bpe, &sentencepiece,
												   &gemma4_sentencepiece, &wordpiece};

static bool
find_algorithm(Tokenizer *tokenizer, const Gguf *gguf, InferError *err)
{
	const char *key = "tokenizer.ggml.model";
	Slice name = {0};

	if (!gguf_require(gguf, key, err) || !gguf_get_string(gguf, key, &name, err))
		return false;
	for (size_t i = 0; i < COUNT_OF(algorithms); i++)
		if (slice_is(name, algorithms[i]->name))
		{
			tokenizer->algorithm = algorithms[i];
			return true;
		}
	infer_fail(err, INFER_ERR_UNSUPPORTED, "tokenizer \"%.*s\" is not supported", SLICE_ARGS(name));
	return infer_hint(err, "Use a model whose tokenizer is \"gpt2\" (byte-level BPE), \"llama\" or "
						   "\"gemma4\" (SentencePiece), or \"bert\" (WordPiece).");
}

/* The file may overrule the algorithm's custom. */
static bool
read_wish(const Gguf *gguf, const char *role, Token token, bool *wanted, InferError *err)
{
	char key[48];

	infer_set_text(key, sizeof key, "tokenizer.ggml.add_%s_token", role);
	if (!gguf_get_bool(gguf, key, wanted, err))
		return false;
	infer_set_text(key, sizeof key, "tokenizer.ggml.%s_token_id", role);
	return !*wanted || token != NO_TOKEN || gguf_require(gguf, key, err);
}

static bool
load_parts(Tokenizer *tokenizer, const Gguf *gguf, InferError *err)
{
	TokenTable *table = &tokenizer->table;
	Vocabulary *vocabulary = &table->vocabulary;

	return find_algorithm(tokenizer, gguf, err) &&
		   token_table_load(table, gguf, tokenizer->algorithm->spelling, err) &&
		   literals_load(&tokenizer->literals, gguf, table, err) &&
		   (tokenizer->state = tokenizer->algorithm->load(gguf, table, err)) != NULL &&
		   read_wish(gguf, "bos", vocabulary->bos, &vocabulary->wants_bos, err) &&
		   read_wish(gguf, "eos", vocabulary->eos, &vocabulary->wants_eos, err);
}

Tokenizer *
tokenizer_load(const Gguf *gguf, InferError *err)
{
	Tokenizer *tokenizer = infer_alloc(1, sizeof *tokenizer, err);

	if (tokenizer == NULL || load_parts(tokenizer, gguf, err))
		return tokenizer;
	tokenizer_free(tokenizer);
	return NULL;
}

void
tokenizer_free(Tokenizer *tokenizer)
{
	if (tokenizer == NULL)
		return;
	if (tokenizer->state != NULL)
		tokenizer->algorithm->release(tokenizer->state);
	literals_free(&tokenizer->literals);
	token_table_free(&tokenizer->table);
	infer_free(tokenizer);
}

const Vocabulary *
tokenizer_vocabulary(const Tokenizer *tokenizer)
{
	return &tokenizer->table.vocabulary;
}

static bool
is_space_at(Slice text, size_t *at)
{
	int32_t character = utf8_next(text, at);

	return character < 0x80 ? character == ' ' || (character >= '\t' && character <= '\r')
							: character_class(character) == CLASS_SPACE;
}

/* The offset of the first character from "at" on that is not white space. */
static size_t
skip_spaces(Slice text, size_t at)
{
	for (size_t next = at; at < text.len && is_space_at(text, &next);)
		at = next;
	return at;
}

static Slice
without_final_spaces(Slice text)
{
	size_t kept = 0;

	for (size_t at = 0; at < text.len;)
		if (!is_space_at(text, &at))
			kept = at;
	return (Slice){text.data, kept};
}

static bool
gets_space(SpacePrefix prefix, Slice part, bool is_first)
{
	if (prefix == PREFIX_NEVER || prefix == PREFIX_ALWAYS)
		return prefix == PREFIX_ALWAYS;
	return (is_first || prefix == PREFIX_UNSPACED) && part.data[0] != ' ' &&
		   !slice_starts_with(part, slice_of(SPACE_SIGN));
}

static bool
encode_valid(Tokenizer *tokenizer, Slice text, const char *trusted, SpacePrefix prefix,
			 ByteBuffer *tokens, InferError *err)
{
	for (size_t at = 0; at < text.len;)
	{
		size_t start = at;
		const Literal *literal = literals_find(&tokenizer->literals, text, trusted, &at);
		Slice before = {text.data + start, at - start};

		if (literal != NULL && literal->strips[false])
			before = without_final_spaces(before);
		if (before.len > 0 &&
			!tokenizer->algorithm->encode(tokenizer->state, before,
										  gets_space(prefix, before, start == 0), tokens, err))
			return false;
		if (literal == NULL)
			break;
		if (!buffer_append(tokens, &literal->token, sizeof(Token), err))
			return false;
		at += literal->text.len;
		if (literal->strips[true])
			at = skip_spaces(text, at);
	}
	return true;
}

static bool
encode(Tokenizer *tokenizer, Slice text, const char *trusted, SpacePrefix prefix,
	   ByteBuffer *tokens, InferError *err)
{
	size_t valid = utf8_valid_length(text);
	size_t old_len = tokens->len;

	if (valid < text.len)
	{
		infer_fail(err, INFER_ERR_INVALID_INPUT, "text is not valid UTF-8");
		return infer_detail(err, "Byte 0x%02x at offset %zu does not begin a character.",
							(uint8_t) text.data[valid], valid);
	}
	if (encode_valid(tokenizer, text, trusted, prefix, tokens, err))
		return true;
	tokens->len = old_len;
	return false;
}

bool
tokenizer_encode(Tokenizer *tokenizer, Slice text, const char *trusted, ByteBuffer *tokens,
				 InferError *err)
{
	return encode(tokenizer, text, trusted, tokenizer->table.space_prefix, tokens, err);
}

bool
tokenizer_continue(Tokenizer *tokenizer, Slice text, const char *trusted, ByteBuffer *tokens,
				   InferError *err)
{
	return encode(tokenizer, text, trusted, PREFIX_NEVER, tokens, err);
}

static bool
is_token(const Tokenizer *tokenizer, Token token)
{
	return token >= 0 && token < tokenizer->table.vocabulary.size;
}

Slice
tokenizer_piece(const Tokenizer *tokenizer, Token token)
{
	return is_token(tokenizer, token) ? token_table_piece(&tokenizer->table, token) : slice_of("");
}

bool
tokenizer_is_control(const Tokenizer *tokenizer, Token token)
{
	return !is_token(tokenizer, token) || tokenizer->table.roles[token] == TOKEN_CONTROL ||
		   tokenizer->table.roles[token] == TOKEN_UNUSED;
}

bool
tokenizer_is_ender(const Tokenizer *tokenizer, Token token)
{
	const Vocabulary *vocabulary = &tokenizer->table.vocabulary;

	for (int i = 0; i < vocabulary->nenders; i++)
		if (vocabulary->enders[i] == token)
			return true;
	return false;
}
