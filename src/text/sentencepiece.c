/*
 * sentencepiece.c
 *		SentencePiece's BPE: text starts as characters, or as the bytes of those that have no token.
 *
 * It has no rule for words.  But no merge can cross between two bytes that no token has side by
 * side, so the text is cut there, which gives the same tokens from short words.
 */
#include "base/alloc.h"
#include "text/algorithm.h"
#include "text/merges.h"
#include "text/utf8.h"

typedef struct SentencePiece
{
	/* What a byte starts as: an ASCII character's own token, or else the fallback. */
	Token byte_tokens[256];
	uint64_t joinable[256][256 / 64]; /* whether a token has the first byte before the second */
	Merges merges;
	ByteBuffer text;
} SentencePiece;

/* Returns the new length, which is never more. */
static size_t
copy_with_spaces(Slice text, char *out)
{
	size_t len = 0;

	for (size_t at = 0; at < text.len; len++)
	{
		bool is_sign =
			text.data[at] == SPACE_SIGN[0] &&
			slice_starts_with((Slice){text.data + at, text.len - at}, slice_of(SPACE_SIGN));

		out[len] = (char) (is_sign ? ' ' : text.data[at]);
		at += is_sign ? SPACE_SIGN_BYTES : 1;
	}
	return len;
}

static bool
unspell(Slice spelled, TokenRole *role, char *bytes, size_t *len)
{
	int byte = spelled_byte(spelled);

	if (*role == TOKEN_ORDINARY && byte >= 0)
	{
		*role = TOKEN_BYTE;
		bytes[0] = (char) byte;
		*len = 1;
		return true;
	}
	/* No text gives an ordinary token that is spelled with a true space. */
	if (*role == TOKEN_ORDINARY ? memchr(spelled.data, ' ', spelled.len) != NULL
								: *role != TOKEN_USER_DEFINED)
		return false;
	*len = copy_with_spaces(spelled, bytes);
	return true;
}

static void
note_neighbors(SentencePiece *self, Slice piece)
{
	const uint8_t *bytes = (const uint8_t *) piece.data;

	for (size_t i = 1; i < piece.len; i++)
		self->joinable[bytes[i - 1]][bytes[i] / 64] |= 1ULL << bytes[i] % 64;
}

static bool
may_join(const SentencePiece *self, uint8_t left, uint8_t right)
{
	return (self->joinable[left][right / 64] >> right % 64 & 1) != 0;
}

static bool
survey_tokens(SentencePiece *self, const TokenTable *table, InferError *err)
{
	for (int byte = 0; byte < 256; byte++)
		self->byte_tokens[byte] = token_table_find(table, (Slice){&(char){(char) byte}, 1});
	for (Token token = 0; token < table->vocabulary.size; token++)
	{
		Slice piece = token_table_piece(table, token);

		if (table->roles[token] == TOKEN_ORDINARY)
			note_neighbors(self, piece);
		/* A user-defined one is cut out before we see it, so it needs no fallback. */
		else if ((table->roles[token] == TOKEN_BYTE || table->roles[token] == TOKEN_USER_DEFINED) &&
				 piece.len == 1 && self->byte_tokens[(uint8_t) piece.data[0]] == NO_TOKEN)
			self->byte_tokens[(uint8_t) piece.data[0]] = token;
	}
	for (int byte = 0; byte < 256; byte++)
		if (self->byte_tokens[byte] == NO_TOKEN)
		{
			infer_fail(err, INFER_ERR_UNSUPPORTED,
					   "SentencePiece without byte fallback is not supported");
			return infer_detail(err, "The vocabulary has no token \"<0x%02X>\".", byte);
		}
	return true;
}

static bool
read_space_prefix(TokenTable *table, const Gguf *gguf, bool adds_space, InferError *err)
{
	int prefix = PREFIX_ALWAYS;

	if (!gguf_get_bool(gguf, "tokenizer.ggml.add_space_prefix", &adds_space, err) ||
		!gguf_get_int(gguf, SPACE_PREFIX_KEY, PREFIX_ALWAYS, PREFIX_FIRST, &prefix, err))
		return false;
	table->space_prefix = adds_space ? (SpacePrefix) prefix : PREFIX_NEVER;
	table->vocabulary.adds_space = adds_space;
	return true;
}

static void
release(void *state)
{
	SentencePiece *self = state;

	merges_free(&self->merges);
	buffer_free(&self->text);
	infer_free(self);
}

/* A file that has merges was made from a tokenizer.json, and its scores may mean nothing. */
static void *
load(const Gguf *gguf, TokenTable *table, bool adds_space, InferError *err)
{
	SentencePiece *self = infer_alloc(1, sizeof *self, err);

	if (self == NULL)
		return NULL;
	table->vocabulary.wants_bos = true;
	if (survey_tokens(self, table, err) && read_space_prefix(table, gguf, adds_space, err) &&
		(gguf_find(gguf, MERGES_KEY) != NULL
			 ? merges_load_list(&self->merges, gguf, table, unspell, err)
			 : merges_load_scores(&self->merges, gguf, table, err)))
		return self;
	release(self);
	return NULL;
}

static void *
load_llama(const Gguf *gguf, TokenTable *table, InferError *err)
{
	return load(gguf, table, true, err);
}

static void *
load_gemma4(const Gguf *gguf, TokenTable *table, InferError *err)
{
	return load(gguf, table, false, err);
}

static size_t
fill_cells(const void *state, Slice word, Token *cells)
{
	const SentencePiece *self = state;

	for (size_t at = 0, end; at < word.len; at = end)
	{
		Token token;

		cells[at] = self->byte_tokens[(uint8_t) word.data[at]];
		for (end = at + 1; end < word.len && utf8_is_continuation(word.data[end]); end++)
			cells[end] = self->byte_tokens[(uint8_t) word.data[end]];
		if (end - at > 1 &&
			(token = token_table_find(self->merges.table, (Slice){word.data + at, end - at})) !=
				NO_TOKEN)
			cover_cells(cells + at, end - at, token);
	}
	return word.len;
}

static bool
encode_words(SentencePiece *self, Slice text, ByteBuffer *tokens, InferError *err)
{
	for (size_t start = 0, end; start < text.len; start = end)
	{
		end = start + 1;
		while (end < text.len && (may_join(self, text.data[end - 1], text.data[end]) ||
								  utf8_is_continuation(text.data[end])))
			end++;
		if (!merges_encode(&self->merges, (Slice){text.data + start, end - start}, fill_cells, self,
						   tokens, err))
			return false;
	}
	return true;
}

static bool
encode(void *state, Slice text, bool after_space, ByteBuffer *tokens, InferError *err)
{
	SentencePiece *self = state;
	bool ok = buffer_reserve(&self->text, 1 + text.len, err);

	if (ok)
	{
		char *copy = self->text.data;

		copy[0] = ' ';
		ok = encode_words(self,
						  (Slice){copy, after_space + copy_with_spaces(text, copy + after_space)},
						  tokens, err);
	}
	scratch_trim(&self->text);
	scratch_trim(&self->merges.scratch);
	return ok;
}

const TokenAlgorithm sentencepiece = {
	.name = "llama",
	.spelling = unspell,
	.load = load_llama,
	.release = release,
	.encode = encode,
};

const TokenAlgorithm gemma4_sentencepiece = {
	.name = "gemma4",
	.spelling = unspell,
	.load = load_gemma4,
	.release = release,
	.encode = encode,
};
