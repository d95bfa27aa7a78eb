/*
 * merges.c
 *		Ranks pairs of tokens, and joins them.
 */
#include "text/merges.h"

#include <math.h>

#include "base/alloc.h"
#include "text/rank_tree.h"

/* Enough for a word of 2 kB, so that a short text never has to wait for memory. */
#define USUAL_SCRATCH_BYTES (16 << 10)

typedef struct Merge
{
	Token left;
	Token right;
	Token result;
} Merge;

static uint64_t
hash_pair(const Merges *merges, Token left, Token right)
{
	const uint64_t odd = 0x9E3779B97F4A7C15;
	uint64_t hash = (((uint64_t) left << 32 | (uint32_t) right) ^ merges->table->seed) * odd;

	return (hash ^ hash >> 32) * odd;
}

/* The slot that holds this pair, or the empty one where it belongs. */
static uint32_t *
find_slot(const Merges *merges, Token left, Token right)
{
	uint64_t hash = hash_pair(merges, left, right);

	for (size_t i = hash >> 32;; i++)
	{
		uint32_t *slot = &merges->slots[i & merges->slot_mask];

		if (*slot == 0 ||
			(slot_may_match(*slot, hash) && merges->list[slot_entry(*slot)].left == left &&
			 merges->list[slot_entry(*slot)].right == right))
			return slot;
	}
}

/* A merge that involves anything but ordinary tokens is left out: it might make a control token. */
static bool
add_merge(Merges *merges, size_t rank, Slice line, TokenSpelling spelling, InferError *err)
{
	const char *space = memchr(line.data, ' ', line.len);
	Merge *merge = &merges->list[rank];
	TokenRole role = TOKEN_ORDINARY;
	char bytes[MAX_PIECE_BYTES + 1];
	size_t split;
	size_t left;
	size_t right;

	if (space == NULL || line.len > sizeof bytes)
		return gguf_corrupt(err, "Merge %zu is not two tokens with a space between them.", rank);
	split = (size_t) (space - line.data);
	if (!spelling((Slice){line.data, split}, &role, bytes, &left) ||
		!spelling((Slice){space + 1, line.len - split - 1}, &role, bytes + left, &right) ||
		role != TOKEN_ORDINARY)
		return true;
	merge->left = token_table_find(merges->table, (Slice){bytes, left});
	merge->right = token_table_find(merges->table, (Slice){bytes + left, right});
	merge->result = token_table_find(merges->table, (Slice){bytes, left + right});
	if (merge->left != NO_TOKEN && merge->right != NO_TOKEN && merge->result != NO_TOKEN)
		*find_slot(merges, merge->left, merge->right) =
			slot_for(hash_pair(merges, merge->left, merge->right), (int32_t) rank);
	return true;
}

static bool
start_merges(Merges *merges, const TokenTable *table, InferError *err)
{
	merges->table = table;
	merges->stays_whole = infer_alloc(table->vocabulary.size, sizeof(bool), err);
	return merges->stays_whole != NULL &&
		   buffer_reserve(&merges->scratch, USUAL_SCRATCH_BYTES, err);
}

bool
merges_load_list(Merges *merges, const Gguf *gguf, const TokenTable *table, TokenSpelling spelling,
				 InferError *err)
{
	const GgufValue *lines = token_strings(gguf, MERGES_KEY, err);
	const char *cursor;

	if (lines == NULL || !start_merges(merges, table, err))
		return false;
	merges->slot_mask = hash_mask_for(lines->count);
	if ((merges->list = infer_alloc(lines->count + 1, sizeof(Merge), err)) == NULL ||
		(merges->slots = infer_alloc(merges->slot_mask + 1, sizeof(uint32_t), err)) == NULL)
		return false;
	cursor = lines->items;
	for (size_t rank = 0; rank < lines->count; rank++)
		if (!add_merge(merges, rank, gguf_next_string(&cursor), spelling, err))
			return false;
	return true;
}

/* The bits of a float's magnitude are in the order of its value, and stay below NO_RANK. */
static int32_t
rank_of_score(float score)
{
	float magnitude = fabsf(score);
	int32_t bits;

	memcpy(&bits, &magnitude, sizeof bits);
	return score > 0 ? -bits : bits;
}

bool
merges_load_scores(Merges *merges, const Gguf *gguf, const TokenTable *table, InferError *err)
{
	const char *key = "tokenizer.ggml.scores";
	const GgufValue *scores = gguf_find(gguf, key);
	size_t size = (size_t) table->vocabulary.size;

	if (!gguf_require(gguf, key, err) || !start_merges(merges, table, err) ||
		(merges->score_ranks = infer_alloc(size, sizeof(int32_t), err)) == NULL)
		return false;
	for (size_t i = 0; i < size; i++)
	{
		double score;

		if (scores->count != size || !gguf_item_float(scores, i, &score) || isnan(score))
			return gguf_corrupt(err, "Key \"%s\" does not have a number for each token.", key);
		merges->score_ranks[i] = rank_of_score((float) score);
	}
	return true;
}

void
merges_free(Merges *merges)
{
	infer_free(merges->list);
	infer_free(merges->slots);
	infer_free(merges->score_ranks);
	infer_free(merges->stays_whole);
	buffer_free(&merges->scratch);
}

/* A word that is being merged.  The rank of a pair is kept at its first cell. */
typedef struct Word
{
	const Merges *merges;
	const char *text;
	Token *cells;
	size_t ncells;
	RankTree ranks;
} Word;

/* Of the token that starts at this cell. */
static size_t
width_at(const Word *word, size_t cell)
{
	return cell + 1 < word->ncells ? MAX_OF(-word->cells[cell + 1], 1) : 1;
}

static size_t
width_before(const Word *word, size_t cell)
{
	return MAX_OF(-word->cells[cell - 1], 1);
}

/* The token that a pair spells.  Its second token starts at "middle". */
static Token
spelled_by(const Word *word, size_t start, size_t middle)
{
	return token_table_find(word->merges->table,
							(Slice){word->text + start, middle + width_at(word, middle) - start});
}

static int32_t
rank_of(const Word *word, size_t start, size_t middle)
{
	const Merges *merges = word->merges;
	uint32_t slot;

	if (middle == word->ncells)
		return NO_RANK;
	if (merges->score_ranks != NULL)
	{
		Token joined = spelled_by(word, start, middle);

		return joined != NO_TOKEN ? merges->score_ranks[joined] : NO_RANK;
	}
	slot = *find_slot(merges, word->cells[start], word->cells[middle]);
	return slot != 0 ? slot_entry(slot) : NO_RANK;
}

static void
rank_pair(Word *word, size_t start, size_t middle)
{
	rank_tree_set(&word->ranks, start, rank_of(word, start, middle));
}

static void
merge_all(Word *word)
{
	const Merges *merges = word->merges;
	size_t start;
	int32_t rank;

	for (size_t at = 0, next; at < word->ncells; at = next)
	{
		next = at + width_at(word, at);
		rank_pair(word, at, next);
	}
	while ((rank = rank_tree_lowest(&word->ranks, &start)) != NO_RANK)
	{
		size_t middle = start + width_at(word, start);
		size_t end = middle + width_at(word, middle);

		cover_cells(word->cells + start, end - start,
					merges->score_ranks != NULL ? spelled_by(word, start, middle)
												: merges->list[rank].result);
		rank_tree_set(&word->ranks, middle, NO_RANK);
		rank_pair(word, start, end);
		if (start > 0)
			rank_pair(word, start - width_before(word, start), start);
	}
}

bool
merges_encode(Merges *merges, Slice text, CellFiller fill, const void *state, ByteBuffer *tokens,
			  InferError *err)
{
	Token whole = token_table_find(merges->table, text);
	Word word;
	size_t ntokens = 0;

	if (whole != NO_TOKEN && merges->stays_whole[whole])
		return buffer_append(tokens, &whole, sizeof whole, err);
	if (!buffer_reserve(tokens, text.len * sizeof(Token), err) ||
		!rank_tree_start(&word.ranks, text.len, &merges->scratch, err))
		return false;
	word.merges = merges;
	word.text = text.data;
	word.cells = (Token *) (tokens->data + tokens->len);
	word.ncells = fill(state, text, word.cells);
	merge_all(&word);
	for (size_t at = 0; at < word.ncells; at += width_at(&word, at))
		word.cells[ntokens++] = word.cells[at];
	tokens->len += ntokens * sizeof(Token);
	if (ntokens == 1 && word.cells[0] == whole)
		merges->stays_whole[whole] = true;
	return true;
}
