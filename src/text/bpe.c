/*
 * bpe.c
 *		Byte-level BPE: each word starts as bytes, and neighbors merge in the order of a list.
 */
#include "base/alloc.h"
#include "text/algorithm.h"
#include "text/pretokenizer.h"
#include "text/rank_tree.h"
#include "text/utf8.h"

typedef struct Merge
{
	Token left;
	Token right;
	Token result;
} Merge;

typedef struct Bpe
{
	const TokenTable *table;
	Pretokenizer *pretokenizer;
	Token byte_tokens[256]; /* NO_TOKEN for a byte that the vocabulary lacks */
	Merge *merges;			/* by rank */
	uint32_t *slots;		/* open addressing by hash of the pair: a rank plus one, or 0 */
	size_t slot_mask;
	/* Whether a word that spells this token is known to end as it.  Learned as words go by. */
	bool *stays_whole;
	ByteBuffer scratch;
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
unspell(Slice spelled, char *bytes, size_t *len)
{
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

static bool
spelling(Slice spelled, TokenRole role, char *bytes, size_t *len)
{
	return role == TOKEN_ORDINARY && unspell(spelled, bytes, len);
}

/* The slot that holds this pair, or the empty one where it belongs. */
static uint32_t *
find_slot(const Bpe *bpe, Token left, Token right)
{
	const uint64_t odd = 0x9E3779B97F4A7C15;
	uint64_t hash = (((uint64_t) left << 32 | (uint32_t) right) ^ bpe->table->seed) * odd;

	for (size_t i = ((hash ^ hash >> 32) * odd) >> 32;; i++)
	{
		uint32_t *slot = &bpe->slots[i & bpe->slot_mask];

		if (*slot == 0 ||
			(bpe->merges[*slot - 1].left == left && bpe->merges[*slot - 1].right == right))
			return slot;
	}
}

static int32_t
rank_of(const Bpe *bpe, Token left, Token right)
{
	uint32_t slot = *find_slot(bpe, left, right);

	return slot != 0 ? (int32_t) slot - 1 : NO_RANK;
}

/* A merge that involves anything but ordinary tokens is left out: it might make a control token. */
static bool
add_merge(Bpe *bpe, size_t rank, Slice line, InferError *err)
{
	const char *space = memchr(line.data, ' ', line.len);
	Merge *merge = &bpe->merges[rank];
	char bytes[MAX_PIECE_BYTES + 1];
	size_t split;
	size_t left;
	size_t right;

	if (space == NULL || line.len > sizeof bytes)
		return gguf_corrupt(err, "Merge %zu is not two tokens with a space between them.", rank);
	split = (size_t) (space - line.data);
	if (!unspell((Slice){line.data, split}, bytes, &left) ||
		!unspell((Slice){space + 1, line.len - split - 1}, bytes + left, &right))
		return true;
	merge->left = token_table_find(bpe->table, (Slice){bytes, left});
	merge->right = token_table_find(bpe->table, (Slice){bytes + left, right});
	merge->result = token_table_find(bpe->table, (Slice){bytes, left + right});
	if (merge->left != NO_TOKEN && merge->right != NO_TOKEN && merge->result != NO_TOKEN)
		*find_slot(bpe, merge->left, merge->right) = (uint32_t) rank + 1;
	return true;
}

static bool
load_merges(Bpe *bpe, const Gguf *gguf, InferError *err)
{
	const GgufValue *lines = token_strings(gguf, "tokenizer.ggml.merges", err);
	const char *cursor;

	if (lines == NULL)
		return false;
	bpe->slot_mask = hash_mask_for(lines->count);
	if ((bpe->merges = infer_alloc(lines->count + 1, sizeof(Merge), err)) == NULL ||
		(bpe->slots = infer_alloc(bpe->slot_mask + 1, sizeof(uint32_t), err)) == NULL)
		return false;
	cursor = lines->items;
	for (size_t rank = 0; rank < lines->count; rank++)
		if (!add_merge(bpe, rank, gguf_next_string(&cursor), err))
			return false;
	return true;
}

static void
bpe_release(void *state)
{
	Bpe *bpe = state;

	pretokenizer_free(bpe->pretokenizer);
	infer_free(bpe->merges);
	infer_free(bpe->slots);
	infer_free(bpe->stays_whole);
	buffer_free(&bpe->scratch);
	infer_free(bpe);
}

static void *
bpe_load(const Gguf *gguf, TokenTable *table, InferError *err)
{
	const PretokenizerRule *rule = pretokenizer_rule(gguf, err);
	size_t size = (size_t) table->vocabulary.size;
	Bpe *bpe = rule != NULL ? infer_alloc(1, sizeof *bpe, err) : NULL;

	if (bpe == NULL)
		return NULL;
	bpe->table = table;
	if ((bpe->pretokenizer = pretokenizer_create(rule, err)) == NULL ||
		(bpe->stays_whole = infer_alloc(size, sizeof(bool), err)) == NULL ||
		!load_merges(bpe, gguf, err))
	{
		bpe_release(bpe);
		return NULL;
	}
	for (int byte = 0; byte < 256; byte++)
		bpe->byte_tokens[byte] = token_table_find(table, (Slice){&(char){(char) byte}, 1});
	memset(bpe->stays_whole, rule->ignore_merges, size);
	table->vocabulary.wants_bos = rule->wants_bos;
	return bpe;
}

static size_t
token_bytes(const Bpe *bpe, Token token)
{
	return token_table_piece(bpe->table, token).len;
}

/*
 * "cells" has a place for each byte.  A token is written in the first and the last place that it
 * covers, so that its neighbors can find it; the rank of a pair is kept at its first place.
 */
static void
apply_merges(const Bpe *bpe, Token *cells, size_t count, RankTree *ranks)
{
	size_t start;
	int32_t rank;

	for (size_t i = 0; i + 1 < count; i++)
		rank_tree_set(ranks, i, rank_of(bpe, cells[i], cells[i + 1]));
	while ((rank = rank_tree_lowest(ranks, &start)) != NO_RANK)
	{
		const Merge *merge = &bpe->merges[rank];
		size_t end = start + token_bytes(bpe, merge->result);

		cells[start] = cells[end - 1] = merge->result;
		rank_tree_set(ranks, start + token_bytes(bpe, merge->left), NO_RANK);
		rank_tree_set(ranks, start,
					  end < count ? rank_of(bpe, merge->result, cells[end]) : NO_RANK);
		if (start > 0)
			rank_tree_set(ranks, start - token_bytes(bpe, cells[start - 1]),
						  rank_of(bpe, cells[start - 1], merge->result));
	}
}

static bool
encode_word(void *state, Slice word, ByteBuffer *tokens, InferError *err)
{
	Bpe *bpe = state;
	Token whole = token_table_find(bpe->table, word);
	RankTree ranks;
	Token *cells;
	size_t ncells = 0;
	size_t ntokens = 0;

	if (whole != NO_TOKEN && bpe->stays_whole[whole])
		return buffer_append(tokens, &whole, sizeof whole, err);
	if (!buffer_reserve(tokens, word.len * sizeof(Token), err) ||
		!rank_tree_start(&ranks, word.len, &bpe->scratch, err))
		return false;

	/* As in Hugging Face's tokenizers, a byte with no token vanishes and its neighbors meet. */
	cells = (Token *) (tokens->data + tokens->len);
	for (size_t i = 0; i < word.len; i++)
	{
		cells[ncells] = bpe->byte_tokens[(uint8_t) word.data[i]];
		ncells += cells[ncells] != NO_TOKEN;
	}
	apply_merges(bpe, cells, ncells, &ranks);
	for (size_t i = 0; i < ncells; i += token_bytes(bpe, cells[i]))
		cells[ntokens++] = cells[i];
	tokens->len += ntokens * sizeof(Token);
	if (ntokens == 1 && cells[0] == whole)
		bpe->stays_whole[whole] = true;
	return true;
}

static bool
bpe_encode(void *state, Slice text, ByteBuffer *tokens, InferError *err)
{
	Bpe *bpe = state;
	bool ok = pretokenizer_split(bpe->pretokenizer, text, encode_word, bpe, tokens, err);

	scratch_trim(&bpe->scratch);
	return ok;
}

const TokenAlgorithm byte_level_bpe = {
	.name = "gpt2",
	.spelling = spelling,
	.load = bpe_load,
	.release = bpe_release,
	.encode = bpe_encode,
};
