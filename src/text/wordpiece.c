/*
 * wordpiece.c
 *		BERT's WordPiece: text is normalized into words, and each is cut longest piece first.
 *
 * In the table, a piece that begins a word starts with a space.
 */
#include "base/alloc.h"
#include "text/algorithm.h"
#include "text/bert_character.h"
#include "text/spelling.h"
#include "text/utf8.h"

/* The one capital whose lower case is two characters: an "i" and this dot. */
#define DOTTED_CAPITAL_I 0x130
#define DOT_ABOVE 0x307

/* Most text is in the alphabets below this, whose lookups are done once. */
#define COMMON_CHARACTERS 0x800

typedef struct WordPiece
{
	const TokenTable *table;
	Token unknown;
	bool lowercase;
	bool strip_accents;
	uint8_t common_flags[COMMON_CHARACTERS];
	int32_t common_lowercase[COMMON_CHARACTERS];
} WordPiece;

/* The word being gathered, and where its tokens go. */
typedef struct Word
{
	const WordPiece *wordpiece;
	ByteBuffer *tokens;
	InferError *err;
	size_t ncharacters; /* those past the longest word are counted, and not kept */
	size_t len;
	char bytes[1 + 4 * WORDPIECE_LONGEST_WORD];
} Word;

/* A user-defined token is matched as it stands in the text, so it has no use for the mark. */
static bool
spelling(Slice spelled, TokenRole *role, char *bytes, size_t *len)
{
	size_t mark = spelled.len > SPACE_SIGN_BYTES && slice_starts_with(spelled, slice_of(SPACE_SIGN))
					  ? SPACE_SIGN_BYTES
					  : 0;

	if (*role != TOKEN_ORDINARY && *role != TOKEN_USER_DEFINED)
		return false;
	*len = 0;
	if (mark > 0 && *role == TOKEN_ORDINARY)
		bytes[(*len)++] = ' ';
	memcpy(bytes + *len, spelled.data + mark, spelled.len - mark);
	*len += spelled.len - mark;
	return true;
}

/* Files differ in the keys under which they name [CLS] and [SEP]. */
static bool
read_settings(WordPiece *self, const Gguf *gguf, TokenTable *table, InferError *err)
{
	const char *unknown_key = "tokenizer.ggml.unknown_token_id";
	Vocabulary *vocabulary = &table->vocabulary;

	self->lowercase = true;
	if (!gguf_get_bool(gguf, "tokenizer.ggml.normalizer.lowercase", &self->lowercase, err))
		return false;
	self->strip_accents = self->lowercase;
	return gguf_get_bool(gguf, "tokenizer.ggml.normalizer.strip_accents", &self->strip_accents,
						 err) &&
		   gguf_require(gguf, unknown_key, err) &&
		   token_table_read_id(table, gguf, unknown_key, &self->unknown, err) &&
		   token_table_read_id(table, gguf, "tokenizer.ggml.cls_token_id", &vocabulary->bos, err) &&
		   token_table_read_id(table, gguf, "tokenizer.ggml.seperator_token_id", &vocabulary->eos,
							   err);
}

static void *
wordpiece_load(const Gguf *gguf, TokenTable *table, InferError *err)
{
	WordPiece *self = infer_alloc(1, sizeof *self, err);
	Vocabulary *vocabulary = &table->vocabulary;

	if (self == NULL || !read_settings(self, gguf, table, err))
	{
		infer_free(self);
		return NULL;
	}
	self->table = table;
	for (int32_t character = 0; character < COMMON_CHARACTERS; character++)
	{
		self->common_flags[character] = bert_flags(character);
		self->common_lowercase[character] = bert_lowercase(character);
	}
	vocabulary->wants_bos = vocabulary->wants_eos = true;
	vocabulary->adds_space = vocabulary->drops_text = true;
	return self;
}

/* Removes the longest piece from the front of the text. */
static Token
take_piece(const TokenTable *table, Slice *text)
{
	for (size_t len = MIN_OF(text->len, (size_t) table->vocabulary.longest_piece); len > 0; len--)
	{
		Token token;

		if ((len == text->len || !utf8_is_continuation(text->data[len])) &&
			(token = token_table_find(table, (Slice){text->data, len})) != NO_TOKEN)
		{
			*text = (Slice){text->data + len, text->len - len};
			return token;
		}
	}
	return NO_TOKEN;
}

/* Returns the number of tokens.  If any part of a word is unknown, all of it is. */
static size_t
cut_word(const Word *word, Token *tokens)
{
	Slice rest = {word->bytes, word->len};
	size_t count = 0;

	if (word->ncharacters <= WORDPIECE_LONGEST_WORD)
		while ((tokens[count++] = take_piece(word->wordpiece->table, &rest)) != NO_TOKEN)
			if (rest.len == 0)
				return count;
	tokens[0] = word->wordpiece->unknown;
	return 1;
}

static bool
end_word(Word *word)
{
	ByteBuffer *tokens = word->tokens;

	if (word->ncharacters == 0)
		return true;
	if (!buffer_reserve(tokens, word->len * sizeof(Token), word->err))
		return false;
	tokens->len += cut_word(word, (Token *) (tokens->data + tokens->len)) * sizeof(Token);
	word->ncharacters = 0;
	word->len = 1;
	return true;
}

static void
extend_word(Word *word, int32_t character)
{
	if (++word->ncharacters > WORDPIECE_LONGEST_WORD)
		return;
	if (character < 0x80)
		word->bytes[word->len++] = (char) character;
	else
		word->len += utf8proc_encode_char(character, (uint8_t *) word->bytes + word->len);
}

static uint8_t
flags_of(const WordPiece *self, int32_t character)
{
	return character < COMMON_CHARACTERS ? self->common_flags[character] : bert_flags(character);
}

static int32_t
lowercase_of(const WordPiece *self, int32_t character)
{
	return character < COMMON_CHARACTERS ? self->common_lowercase[character]
										 : bert_lowercase(character);
}

/* For a character that is no space, and need not be decomposed. */
static bool
add_part(Word *word, int32_t character, uint8_t flags)
{
	const WordPiece *self = word->wordpiece;
	bool stands_alone = (flags & (BERT_PUNCTUATION | BERT_IDEOGRAPH)) != 0;

	if (self->strip_accents && (flags & BERT_ACCENT) != 0)
		return true;
	if (stands_alone && !end_word(word))
		return false;
	extend_word(word, self->lowercase ? lowercase_of(self, character) : character);
	if (self->lowercase && character == DOTTED_CAPITAL_I)
		extend_word(word, DOT_ABOVE);
	return !stands_alone || end_word(word);
}

static bool
add_character(Word *word, int32_t character)
{
	const WordPiece *self = word->wordpiece;
	uint8_t flags = flags_of(self, character);
	int32_t parts[BERT_MAX_PARTS];
	int nparts;

	if ((flags & (BERT_DROPPED | BERT_SPACE)) != 0)
		return flags == BERT_DROPPED || end_word(word);
	if (!self->strip_accents || (flags & BERT_DECOMPOSES) == 0)
		return add_part(word, character, flags);
	nparts = bert_decompose(character, parts);
	for (int i = 0; i < nparts; i++)
		if (!add_part(word, parts[i], flags_of(self, parts[i]) | (flags & BERT_IDEOGRAPH)))
			return false;
	return true;
}

static bool
wordpiece_encode(void *state, Slice text, bool after_space, ByteBuffer *tokens, InferError *err)
{
	Word word = {state, tokens, err, .len = 1, .bytes = " "};

	for (size_t at = 0; at < text.len;)
		if (!add_character(&word, utf8_next(text, &at)))
			return false;
	return end_word(&word);
}

const TokenAlgorithm wordpiece = {
	.name = "bert",
	.spelling = spelling,
	.load = wordpiece_load,
	.release = infer_free,
	.encode = wordpiece_encode,
};
