/*
 * string_set.h
 *		Sets of strings: an automaton with bounds on length, or a list.
 *
 * A "word" is a string as it is spelled between JSON's quotes.  Lengths count characters.
 */
#ifndef INFER_GRAMMAR_STRING_SET_H
#define INFER_GRAMMAR_STRING_SET_H

#include "grammar/automaton.h"

/* Sorted by their bytes, and distinct. */
typedef struct Words
{
	const Slice *items;
	int count;
} Words;

/* What the automaton matches at these lengths, less the words; or, with none, just the words. */
typedef struct Strings
{
	const Automaton *automaton;
	int min;
	int max;
	Words words;
	/* Row k has, for each state, the length of its shortest match of at least k <= min. */
	const int32_t *shortest;
} Strings;

#define ALL_STRINGS ((Strings){.automaton = &any_characters, .max = UNBOUNDED})

/* False if the text has a character with no spelling. */
extern bool word_of(Build *build, Slice text, Slice *word);
/* Sorts them in place. */
extern Words words_of(Build *build, Slice *items, int count);
/* The index of the first word that is not before this one. */
extern int words_lower_bound(Words words, Slice word);
extern bool words_hold(Words words, Slice word);

extern bool strings_hold(Build *build, const Strings *strings, Slice word);
/* Narrows *into.  False if it is then plainly empty. */
extern bool strings_intersect(Build *build, Strings *into, const Strings *other);
/* Readies a set for matching, and returns the length of its shortest string, or UNBOUNDED. */
extern int strings_prepare(Build *build, Strings *strings);
/* How many strings a prepared set has, or "enough" if that is fewer. */
extern int strings_count(Build *build, const Strings *strings, int enough);

/* The fewest characters that end a string of this length in this state, or UNBOUNDED. */
static inline int
strings_distance(const Strings *strings, int state, int length)
{
	int lacking = MAX_OF(strings->min - length, 0);
	int distance = strings->shortest[(size_t) lacking * strings->automaton->nstates + state];

	return distance <= strings->max - length ? distance : UNBOUNDED;
}

#endif
