/*
 * merges.h
 *		Joins neighboring tokens in a word until no pair is left: the best pair first, and the
 *		leftmost of equals.
 *
 * Pairs are ranked by a list, as in Hugging Face's BPE, or by the score of the token that they
 * spell, as in SentencePiece.
 */
#ifndef INFER_MERGES_H
#define INFER_MERGES_H

#include "text/token_table.h"

#define MERGES_KEY "tokenizer.ggml.merges"

typedef struct Merges
{
	const TokenTable *table;
	struct Merge *list; /* by rank */
	uint32_t *slots;	/* of the list, by hash of the pair */
	size_t slot_mask;
	int32_t *score_ranks; /* for each token, in place of the list */
	/* Whether a word that spells this token is known to end as it.  Learned as words go by. */
	bool *stays_whole;
	ByteBuffer scratch;
} Merges;

/*
 * Writes the tokens that a word starts as, and returns how many cells they cover.  There is a cell
 * for each byte.
 */
typedef size_t (*CellFiller)(const void *state, Slice word, Token *cells);

/*
 * For a token of two bytes or more.  It lies in its first cell, and the second and the last hold
 * its width, negated, so that a walk in either direction needs no look at the vocabulary.
 */
static inline void
cover_cells(Token *cells, size_t width, Token token)
{
	cells[0] = token;
	cells[1] = cells[width - 1] = -(Token) width;
}

/* The Merges start zeroed, and must be freed even if loading fails. */
extern bool merges_load_list(Merges *merges, const Gguf *gguf, const TokenTable *table,
							 TokenSpelling spelling, InferError *err);
extern bool merges_load_scores(Merges *merges, const Gguf *gguf, const TokenTable *table,
							   InferError *err);
extern void merges_free(Merges *merges);

/* Appends the word's tokens. */
extern bool merges_encode(Merges *merges, Slice text, CellFiller fill, const void *state,
						  ByteBuffer *tokens, InferError *err);

#endif
