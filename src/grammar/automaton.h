/*
 * automaton.h
 *		Deterministic automata over characters, from which every state but DEAD can reach a match.
 */
#ifndef INFER_GRAMMAR_AUTOMATON_H
#define INFER_GRAMMAR_AUTOMATON_H

#include "grammar/build.h"
#include "grammar/spelling.h"

#define DEAD 0
#define START 1
#define MAX_STATES 30000

/* Sorts the characters into classes that are treated alike.  Class 0 has no spelling. */
typedef struct Alphabet
{
	int nclasses;
	int nspans;
	const int32_t *starts;	 /* of each span of characters, and then the end of the last */
	const uint16_t *classes; /* of each span */
	const int32_t *samples;	 /* a presentable character of each class */
	uint16_t ascii[128];
} Alphabet;

typedef struct Automaton
{
	Alphabet alphabet;
	int nstates;
	const uint16_t *next;	 /* a row of classes for each state */
	const int32_t *shortest; /* the characters from each state to a match: 0 if it is one */
	const bool *endless;	 /* whether a state has infinitely many ways to a match */
	bool always_endless;
} Automaton;

/* Fills in what follows from nclasses, nspans, starts and classes. */
extern void alphabet_complete(Build *build, Alphabet *alphabet);
/* Takes any table of moves whose state 0 is DEAD.  NULL if nothing matches. */
extern const Automaton *automaton_create(Build *build, const Alphabet *alphabet, int nstates,
										 const uint16_t *next, const bool *accepts);

/* In these, NULL is the automaton that matches nothing. */
extern const Automaton *automaton_intersect(Build *build, const Automaton *a, const Automaton *b);
extern const Automaton *automaton_subtract(Build *build, const Automaton *a, const Automaton *b);

extern const Automaton any_characters;

static inline int
alphabet_span(const Alphabet *alphabet, int32_t character)
{
	int low = 0;

	for (int high = alphabet->nspans; high - low > 1;)
	{
		int middle = (low + high) / 2;

		if (alphabet->starts[middle] <= character)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static inline const uint16_t *
automaton_row(const Automaton *automaton, int state)
{
	return automaton->next + (size_t) state * automaton->alphabet.nclasses;
}

static inline int
alphabet_class(const Alphabet *alphabet, int32_t character)
{
	return character < 128 ? alphabet->ascii[character]
						   : alphabet->classes[alphabet_span(alphabet, character)];
}

static inline int
automaton_step(const Automaton *automaton, int state, int32_t character)
{
	return automaton_row(automaton, state)[alphabet_class(&automaton->alphabet, character)];
}

#endif
