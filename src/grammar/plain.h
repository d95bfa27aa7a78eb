/*
 * plain.h
 *		The plain tokens that a string can go on with.
 */
#ifndef INFER_GRAMMAR_PLAIN_H
#define INFER_GRAMMAR_PLAIN_H

#include "grammar/lexicon.h"
#include "grammar/string_set.h"

/* Everything that decides them. */
typedef struct Outlook
{
	const Strings *strings;
	int state;
	int length;
} Outlook;

/* Whether any plain text may follow, and the string may end after each character of it. */
extern bool is_free_text(const Automaton *automaton, int state);
/* Overwrites the mask. */
extern void find_plain_tokens(const Lexicon *lexicon, const Outlook *outlook, uint64_t *mask);

#endif
