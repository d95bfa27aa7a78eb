/*
 * stand_in.h
 *		Tokens that end a value, and what to write when the grammar wants it ended otherwise.
 *
 * A model does not know which key is the last.  It ends a string with `",` where only `"}` is
 * valid, and all but never thinks of that token.  If the mask merely forbade `",`, the best token
 * left would be one that goes on inside the string, or adds a digit to a number.
 */
#ifndef INFER_GRAMMAR_STAND_IN_H
#define INFER_GRAMMAR_STAND_IN_H

#include "grammar/lexicon.h"

#define MAX_STAND_INS 5

typedef struct Closer
{
	Token token;
	int count;
	Token stand_ins[MAX_STAND_INS]; /* the best first */
} Closer;

/* In the order of their tokens. */
typedef struct Closers
{
	Closer *items;
	int count;
} Closers;

typedef enum OpenValue
{
	OPEN_STRING,
	OPEN_NUMBER,
	OPEN_VALUES
} OpenValue;

/* They lie in the lexicon's arena. */
extern bool closers_build(Closers closers[OPEN_VALUES], Lexicon *lexicon, InferError *err);
/* Adds each closer for which the mask has a stand-in. */
extern void closers_allow(const Closers *closers, uint64_t *mask);
/* NULL if the token is no closer. */
extern const Closer *closers_find(const Closers *closers, Token token);

#endif
