/*
 * regex.h
 *		Regular expressions in the syntax of ECMA-262, as trees and as automata.
 */
#ifndef INFER_GRAMMAR_REGEX_H
#define INFER_GRAMMAR_REGEX_H

#include "grammar/automaton.h"

/* Sorted ranges that do not touch. */
typedef VECTOR(CharRange) CharSet;

typedef enum RegexKind
{
	REGEX_SET,
	REGEX_SEQUENCE,
	REGEX_CHOICE,
	REGEX_REPEAT,
	REGEX_BEGIN,
	REGEX_END,
	REGEX_AHEAD,
	REGEX_NOT_AHEAD
} RegexKind;

typedef struct Regex
{
	RegexKind kind;
	CharSet set;
	VECTOR(struct Regex *) parts;
	int min; /* of a repeat */
	int max;
} Regex;

extern Regex *regex_parse(Build *build, Slice pattern);
/* The strings that match whole, or else that hold a match.  NULL if there is none. */
extern const Automaton *regex_compile(Build *build, Slice pattern, bool whole);

/* These take ranges in any order. */
extern CharSet charset_tidy(CharSet set);
extern CharSet charset_invert(Build *build, CharSet set);
/* Adds what \d, \s or \w matches. */
extern void charset_add_shorthand(Build *build, CharSet *set, char letter);
/* Adds what \p{name} matches.  False if the name is not that of a general category. */
extern bool charset_add_property(Build *build, CharSet *set, Slice name);

#endif
