/*
 * bpe.c
 *		Byte-level BPE: each word starts as bytes, and neighbors merge in the order of a list.
 */
#include "base/alloc.h"
#include "text/algorithm.h"
#include "text/merges.h"
#include "text/pretokenizer.h"
#include "text/utf8.h"

typedef struct Bpe
{
	Pretokenizer *pretokenizer;
	Token byte_tokens[256]; /* NO_TOKEN for a byte that the vocabulary lacks */
	Merges merges;
} Bpe;

/*
 * Printable Latin-1 characters stand for their own byte.  The 68 other bytes are written, in
 * order, as the characters from U+0100 on.  Returns -1 for any other character.
 */
static int
byte_for(int32_t character)
{
	int32_t nth = character - 0x100;

	if (nth < 0)
		return (character > ' ' && character < 0x7F) || (character > 0xA0 && character != 0xAD)
				   ? character
				   : -1;
	if (nth <= ' ')
		return nth;
	if (nth < 67)
		return 0x7F + nth - (' ' + 1);
	return nth == 67 ? 0xAD : -1;
}

static bool
unspell(Slice spelled, TokenRole *role, char *bytes, size_t *len)
{
	if (*role != TOKEN_ORDINARY)
		return false;
	*len = 0;
	for (size_t at = 0; at < spelled.len;)
	{
		int byte = byte_for(utf8_next(spelled, &at));

		if (byte < 0)
			return false;
		bytes[(*len)++] = (char) byte;
	}
	return true;
}

static void
bpe_release(void *state)
{
	Bpe *bpe = state;

	pretokenizer_free(bpe->pretokenizer);
	merges_free(&bpe->merges);
	infer_free(bpe);
}

static void *
bpe_load(const Gguf *gguf, TokenTable *table, InferError *err)
{
	const PretokenizerRule *rule = pretokenizer_rule(gguf, err);
	Bpe *bpe = rule != NULL ? infer_alloc(1, sizeof *bpe, err) : NULL;

	if (bpe == NULL)
		return NULL;
	if ((bpe->pretokenizer = pretokenizer_create(rule, err)) == NULL ||
		!merges_load_list(&bpe->merges, gguf, table, unspell, err))
	{
		bpe_release(bpe);
		return NULL;
	}
	for (int byte = 0; byte < 256; byte++)
		bpe->byte_tokens[byte] = token_table_find(table, (Slice){&(char){(char) byte}, 1});
	memset(bpe->merges.stays_whole, rule->ignore_merges, table->vocabulary.size);
	table->vocabulary.wants_bos = rule->wants_bos;
	return bpe;
}

/* As in Hugging Face's tokenizers, a byte with no token vanishes and its neighbors meet. */
static size_t
fill_cells(const void *state, Slice word, Token *cells)
{
	const Bpe *bpe = state;
	size_t count = 0;

	for (size_t i = 0; i < word.len; i++)
	{
		cells[count] = bpe->byte_tokens[(uint8_t) word.data[i]];
		count += cells[count] != NO_TOKEN;
	}
	return count;
}

static bool
encode_word(void *state, Slice word, ByteBuffer *tokens, InferError *err)
{
	return merges_encode(&((Bpe *) state)->merges, word, fill_cells, state, tokens, err);
}

static bool
bpe_encode(void *state, Slice text, bool after_space, ByteBuffer *tokens, InferError *err)
{
	Bpe *bpe = state;
	bool ok = pretokenizer_split(bpe->pretokenizer, text, encode_word, bpe, tokens, err);

	scratch_trim(&bpe->merges.scratch);
	return ok;
}

const TokenAlgorithm byte_level_bpe = {
	.name = "gpt2",
	.spelling = unspell,
	.load = bpe_load,
	.release = bpe_release,
	.encode = bpe_encode,
};
