/*
 * automaton.c
 *		Trims automata and combines them.
 */
#include "grammar/automaton.h"

#define ONES_8 1, 1, 1, 1, 1, 1, 1, 1
#define ONES_40 ONES_8, ONES_8, ONES_8, ONES_8, ONES_8

const Automaton any_characters = {
	.alphabet = {.nclasses = 2,
				 .nspans = 4,
				 .starts = (const int32_t[]){0, 1, 0xD800, 0xE000, MAX_CHARACTER + 1},
				 .classes = (const uint16_t[]){0, 1, 0, 1},
				 .samples = (const int32_t[]){0, 'a'},
				 .ascii = {0, 1, 1, 1, 1, 1, 1, 1, ONES_40, ONES_40, ONES_40}},
	.nstates = 2,
	.next = (const uint16_t[]){DEAD, DEAD, DEAD, START},
	.shortest = (const int32_t[]){UNBOUNDED, 0},
	.endless = (const bool[]){false, true},
	.always_endless = true,
};

void
alphabet_complete(Build *build, Alphabet *alphabet)
{
	static const CharRange preferred[] = {
		{'a', 'z'}, {'0', '9'}, {'A', 'Z'}, {'#', '['}, {' ', '~'}, {0xA1, MAX_CHARACTER},
		{1, 0xA0},
	};
	int32_t *samples = KEEP(build, int32_t, alphabet->nclasses);

	for (int character = 0, span = 0; character < 128; character++)
	{
		span += character == alphabet->starts[span + 1];
		alphabet->ascii[character] = alphabet->classes[span];
	}
	for (const CharRange *range = preferred; range < preferred + COUNT_OF(preferred); range++)
		for (int span = alphabet_span(alphabet, range->first);
			 alphabet->starts[span] <= range->last; span++)
			if (samples[alphabet->classes[span]] == 0)
				samples[alphabet->classes[span]] = MAX_OF(alphabet->starts[span], range->first);
	alphabet->samples = samples;
}

/* The moves of an automaton, reversed: those into state s come from sources[first[s]] on. */
typedef struct Sources
{
	int32_t *first;
	uint16_t *sources;
} Sources;

static Sources
find_sources(Build *build, const uint16_t *next, int nstates, int nclasses)
{
	Sources into = {SCRATCH(build, int32_t, nstates + 1), NULL};

	build_spend(build, 2 * (int64_t) nstates * nclasses);
	for (int move = 0; move < nstates * nclasses; move++)
		into.first[next[move]] += next[move] != DEAD;
	for (int state = 1; state <= nstates; state++)
		into.first[state] += into.first[state - 1];
	into.sources = SCRATCH(build, uint16_t, into.first[nstates]);
	for (int state = START; state < nstates; state++)
		for (int move = state * nclasses; move < (state + 1) * nclasses; move++)
			if (next[move] != DEAD)
				into.sources[--into.first[next[move]]] = state;
	return into;
}

static const int32_t *
find_shortest(Build *build, Sources into, int nstates, const bool *accepts)
{
	int32_t *shortest = KEEP(build, int32_t, nstates);
	uint16_t *queue = SCRATCH(build, uint16_t, nstates);
	int queued = 0;

	for (int state = 0; state < nstates; state++)
	{
		shortest[state] = accepts[state] ? 0 : UNBOUNDED;
		if (accepts[state])
			queue[queued++] = state;
	}
	for (int done = 0; done < queued; done++)
		for (int i = into.first[queue[done]]; i < into.first[queue[done] + 1]; i++)
			if (shortest[into.sources[i]] == UNBOUNDED)
			{
				shortest[into.sources[i]] = shortest[queue[done]] + 1;
				queue[queued++] = into.sources[i];
			}
	return shortest;
}

/* Peels off the states whose every move leads to a peeled one.  The rest can reach a cycle. */
static void
find_endless(Build *build, Automaton *automaton, Sources into)
{
	bool *endless = KEEP(build, bool, automaton->nstates);
	int32_t *moves = SCRATCH(build, int32_t, automaton->nstates);
	uint16_t *queue = SCRATCH(build, uint16_t, automaton->nstates);
	int queued = 0;

	for (int state = START; state < automaton->nstates; state++)
	{
		for (int i = 1; i < automaton->alphabet.nclasses; i++)
			moves[state] += automaton_row(automaton, state)[i] != DEAD;
		if (moves[state] == 0 && automaton->shortest[state] == 0)
			queue[queued++] = state;
	}
	for (int done = 0; done < queued; done++)
		for (int i = into.first[queue[done]]; i < into.first[queue[done] + 1]; i++)
			if (--moves[into.sources[i]] == 0)
				queue[queued++] = into.sources[i];
	for (int state = START; state < automaton->nstates; state++)
		endless[state] = moves[state] > 0;
	automaton->endless = endless;
	automaton->always_endless = queued == 0;
}

const Automaton *
automaton_create(Build *build, const Alphabet *alphabet, int nstates, const uint16_t *next,
				 const bool *accepts)
{
	Automaton *automaton = KEEP(build, Automaton, 1);
	Sources into = find_sources(build, next, nstates, alphabet->nclasses);
	const int32_t *shortest = find_shortest(build, into, nstates, accepts);
	uint16_t *trimmed = KEEP(build, uint16_t, (size_t) nstates * alphabet->nclasses);

	if (shortest[START] == UNBOUNDED)
		return NULL;
	for (int move = 0; move < nstates * alphabet->nclasses; move++)
		trimmed[move] = shortest[next[move]] < UNBOUNDED ? next[move] : DEAD;
	*automaton = (Automaton){*alphabet, nstates, trimmed, shortest, NULL, false};
	find_endless(build, automaton, into);
	return automaton;
}

/* A class for each pair of classes that share a character.  "pairs" lists them. */
static Alphabet
merge_alphabets(Build *build, const Alphabet *a, const Alphabet *b, Numbering *pairs)
{
	int32_t *starts = KEEP(build, int32_t, a->nspans + b->nspans);
	uint16_t *classes = KEEP(build, uint16_t, a->nspans + b->nspans);
	Alphabet merged = {.starts = starts, .classes = classes};
	int i = 0;
	int j = 0;

	do
	{
		int32_t end = MIN_OF(a->starts[i + 1], b->starts[j + 1]);

		classes[merged.nspans] =
			number_list(build, pairs, (int32_t[]){a->classes[i], b->classes[j]}, 2);
		starts[++merged.nspans] = end;
		i += a->starts[i + 1] == end;
		j += b->starts[j + 1] == end;
	} while (i < a->nspans);
	merged.nclasses = pairs->lists.count;
	if (merged.nclasses > UINT16_MAX)
		build_too_complex(build);
	alphabet_complete(build, &merged);
	return merged;
}

/* What a matches, and b does too or does not. */
static const Automaton *
combine(Build *build, const Automaton *a, const Automaton *b, bool b_matches)
{
	Numbering classes = {0};
	Numbering states = {0};
	Alphabet alphabet = merge_alphabets(build, &a->alphabet, &b->alphabet, &classes);
	VECTOR(uint16_t) next = {SCRATCH(build, uint16_t, alphabet.nclasses), 0, alphabet.nclasses};
	VECTOR(bool) accepts = {0};

	number_list(build, &states, (int32_t[]){DEAD, DEAD}, 2);
	number_list(build, &states, (int32_t[]){START, START}, 2);
	for (int state = 0; state < states.lists.count; state++)
	{
		const int32_t *from = states.lists.items[state].values;

		PUSH(build, accepts, a->shortest[from[0]] == 0 && (b->shortest[from[1]] == 0) == b_matches);
		for (int i = 0; i < alphabet.nclasses; i++)
		{
			const int32_t *pair = classes.lists.items[i].values;
			int32_t to[] = {automaton_row(a, from[0])[pair[0]], automaton_row(b, from[1])[pair[1]]};
			bool dead = to[0] == DEAD || (b_matches && to[1] == DEAD);

			PUSH(build, next, dead ? DEAD : number_list(build, &states, to, 2));
		}
		if (states.lists.count > MAX_STATES)
			build_too_complex(build);
	}
	return automaton_create(build, &alphabet, accepts.count, next.items, accepts.items);
}

const Automaton *
automaton_intersect(Build *build, const Automaton *a, const Automaton *b)
{
	if (a == NULL || b == NULL)
		return NULL;
	if (a == &any_characters || a == b)
		return b;
	return b == &any_characters ? a : combine(build, a, b, true);
}

const Automaton *
automaton_subtract(Build *build, const Automaton *a, const Automaton *b)
{
	if (a == NULL || a == b || b == &any_characters)
		return NULL;
	return b == NULL ? a : combine(build, a, b, false);
}
