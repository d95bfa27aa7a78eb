/*
 * mask.h
 *		The tokens that the machine would read from a state.
 */
#ifndef INFER_GRAMMAR_MASK_H
#define INFER_GRAMMAR_MASK_H

#include "grammar/machine.h"
#include "grammar/plain.h"

#define MEMO_COUNT 4

typedef struct Masker
{
	const Lexicon *lexicon;
	const Machine *machine;
	uint64_t *memory; /* MEMO_COUNT + 1 masks */
	Outlook memos[MEMO_COUNT];
	int oldest;
} Masker;

/* Leaves out the tokens that end generation. */
extern void find_mask(Masker *masker, const State *state, uint64_t *mask);
/* The same, where a space at the start of a token is not read. */
extern void find_mask_past_space(const Masker *masker, const State *state, uint64_t *mask);
/* Whether some token that starts with a text goes on past it, from the state after the text. */
extern bool can_extend(const Masker *masker, const State *state, Slice text);

#endif
