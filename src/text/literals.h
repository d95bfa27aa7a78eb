/*
 * literals.h
 *		Finds control and user-defined tokens, which are cut out of a text before all else.
 */
#ifndef INFER_LITERALS_H
#define INFER_LITERALS_H

#include "text/token_table.h"

typedef struct Literal
{
	Slice text;
	Token token;
	bool needs_trust;
	bool strips[2]; /* whether it swallows the white space before it, and after it */
} Literal;

typedef struct Literals
{
	Literal *sorted; /* by text */
	size_t count;
	bool starts[2][256]; /* whether a literal can start at [an untrusted or a trusted][byte] */
} Literals;

/* The set starts zeroed, and points into the table. */
extern bool literals_load(Literals *literals, const Gguf *gguf, const TokenTable *table,
						  InferError *err);
extern void literals_free(Literals *literals);

/*
 * The leftmost literal from *at on, and the longest of those there; *at moves to its start.
 * If there is none, NULL, with *at at the end.  "trusted" is as for tokenizer_encode().
 */
extern const Literal *literals_find(const Literals *literals, Slice text, const char *trusted,
									size_t *at);

#endif
