/*
 * ngram.h
 *		Guesses a job's next token from what followed its last tokens before.
 */
#ifndef INFER_NGRAM_H
#define INFER_NGRAM_H

#include "text/tokenizer.h"

/* Longer matches are no more telling. */
#define NGRAM_LONGEST 16

typedef struct Match
{
	int distance; /* back from the next position to the token that is guessed; 0 for no match */
	int length;	  /* of the run of equal tokens before the two */
} Match;

/* Where a job has been copying from. */
typedef struct Passage
{
	int distance; /* 0 for nowhere */
	int misses;	  /* since the last right guess from there */
} Passage;

/* Both give only a token that the mask allows, if there is one. */

/* The longest match, and of those the latest. */
extern Match ngram_find(const Token *tokens, int ntokens, const uint64_t *allowed);
/* The longest near the passage, which after a changed token may have the length 0. */
extern Match ngram_find_in(Passage passage, const Token *tokens, int ntokens,
						   const uint64_t *allowed);

/* These tell it how a guess from each of those turned out. */
extern void passage_note_match(Passage *passage, Match match, bool right);
extern void passage_note_own(Passage *passage, Match match, bool right);

#endif
