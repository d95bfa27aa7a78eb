/*
 * string_set.c
 *		Sets of strings: an automaton with bounds on length, or a list.
 */
#include "grammar/string_set.h"

#include <stdlib.h>

#include "text/utf8.h"

bool
word_of(Build *build, Slice text, Slice *word)
{
	size_t len = 0;
	char spelling[MAX_SPELLING];
	char *spelled;

	build_spend(build, (int64_t) text.len);
	for (size_t at = 0; at < text.len;)
	{
		int32_t character = utf8_next(text, &at);

		if (character <= 0)
			return false;
		len +=
			character < 128 && is_plain(character) ? 1 : spell_character(character, true, spelling);
	}
	*word = text;
	if (len == text.len)
		return true;
	spelled = KEEP(build, char, len);
	*word = (Slice){spelled, len};
	for (size_t at = 0; at < text.len;)
		spelled += spell_character(utf8_next(text, &at), true, spelled);
	return true;
}

static int
compare_words(const void *a, const void *b)
{
	return slice_compare(*(const Slice *) a, *(const Slice *) b);
}

Words
words_of(Build *build, Slice *items, int count)
{
	Words words = {items, 0};

	build_spend(build, 40 * (int64_t) count);
	if (count > 1)
		qsort(items, count, sizeof(Slice), compare_words);
	for (int i = 0; i < count; i++)
		if (i == 0 || !slice_equal(items[i], items[words.count - 1]))
			items[words.count++] = items[i];
	return words;
}

int
words_lower_bound(Words words, Slice word)
{
	int low = 0;

	for (int high = words.count; low < high;)
	{
		int middle = (low + high) / 2;

		if (slice_compare(words.items[middle], word) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool
words_hold(Words words, Slice word)
{
	int at = words_lower_bound(words, word);

	return at < words.count && slice_equal(words.items[at], word);
}

static bool
matches(Build *build, const Strings *strings, Slice word)
{
	int state = START;
	int length = 0;

	build_spend(build, (int64_t) word.len);
	for (size_t at = 0; at < word.len && state != DEAD; length++)
		state = automaton_step(strings->automaton, state, next_spelled(word, &at));
	return strings->automaton->shortest[state] == 0 && length >= strings->min &&
		   length <= strings->max;
}

bool
strings_hold(Build *build, const Strings *strings, Slice word)
{
	build_spend(build, 20);
	if (strings->automaton == NULL)
		return words_hold(strings->words, word);
	return matches(build, strings, word) && !words_hold(strings->words, word);
}

static Strings
words_within(Build *build, Words words, const Strings *strings)
{
	Slice *kept = KEEP(build, Slice, words.count);
	int count = 0;

	for (int i = 0; i < words.count; i++)
		if (strings_hold(build, strings, words.items[i]))
			kept[count++] = words.items[i];
	return (Strings){.words = {kept, count}};
}

static Words
unite_words(Build *build, Words a, Words b)
{
	Slice *both;

	if (a.count == 0 || b.count == 0)
		return a.count == 0 ? b : a;
	both = KEEP(build, Slice, a.count + b.count);
	memcpy(both, a.items, a.count * sizeof(Slice));
	memcpy(both + a.count, b.items, b.count * sizeof(Slice));
	return words_of(build, both, a.count + b.count);
}

bool
strings_intersect(Build *build, Strings *into, const Strings *other)
{
	if (into->automaton == NULL || other->automaton == NULL)
	{
		*into = into->automaton == NULL ? words_within(build, into->words, other)
										: words_within(build, other->words, into);
		return into->words.count > 0;
	}
	*into = (Strings){
		.automaton = automaton_intersect(build, into->automaton, other->automaton),
		.min = MAX_OF(into->min, other->min),
		.max = MIN_OF(into->max, other->max),
		.words = unite_words(build, into->words, other->words),
	};
	if (into->automaton != NULL && MAX_OF(into->min, into->automaton->shortest[START]) <= into->max)
		return true;
	*into = (Strings){0};
	return false;
}

static const int32_t *
tabulate_shortest(Build *build, const Automaton *automaton, int min)
{
	size_t nstates = automaton->nstates;
	int32_t *table;

	build_spend(build, (int64_t) min * automaton->nstates * automaton->alphabet.nclasses / 2);
	table = KEEP(build, int32_t, (min + 1) * nstates);
	memcpy(table, automaton->shortest, nstates * sizeof(int32_t));
	for (int32_t *row = table; row < table + min * nstates; row += nstates)
		for (int state = 0; state < automaton->nstates; state++)
		{
			const uint16_t *next = automaton_row(automaton, state);
			int32_t best = UNBOUNDED;

			for (int i = 1; i < automaton->alphabet.nclasses; i++)
				best = MIN_OF(best, row[next[i]] + 1);
			row[nstates + state] = best;
		}
	return table;
}

int
strings_prepare(Build *build, Strings *strings)
{
	const Automaton *automaton = strings->automaton;
	int shortest = UNBOUNDED;

	if (automaton == NULL)
	{
		build_spend(build, strings->words.count);
		for (int i = 0; i < strings->words.count; i++)
			shortest = MIN_OF(shortest, (int) strings->words.items[i].len);
		return shortest;
	}
	if (strings->min <= automaton->shortest[START])
		strings->min = 0;
	strings->shortest =
		strings->min > 0 ? tabulate_shortest(build, automaton, strings->min) : automaton->shortest;
	if (strings->words.count > 0 && strings_count(build, strings, 1) == 0)
		return UNBOUNDED;
	return strings_distance(strings, START, 0);
}

/* From the ways to each state with "length" characters, those with one more.  False if none. */
static bool
extend_ways(Build *build, const Strings *strings, int length, const int64_t *ways, int64_t *longer)
{
	const Automaton *automaton = strings->automaton;
	const Alphabet *alphabet = &automaton->alphabet;
	bool any = false;

	build_spend(build, automaton->nstates);
	memset(longer, 0, automaton->nstates * sizeof(int64_t));
	for (int state = START; state < automaton->nstates; state++)
	{
		if (ways[state] == 0)
			continue;
		build_spend(build, 2 * (int64_t) alphabet->nspans);
		for (int span = 0; span < alphabet->nspans; span++)
		{
			int to = automaton_row(automaton, state)[alphabet->classes[span]];
			int64_t size = alphabet->starts[span + 1] - alphabet->starts[span];

			if (strings_distance(strings, to, length + 1) == UNBOUNDED)
				continue;
			longer[to] = MIN_OF(longer[to] + ways[state] * size, INT32_MAX);
			any = true;
		}
	}
	return any;
}

int
strings_count(Build *build, const Strings *strings, int enough)
{
	const Automaton *automaton = strings->automaton;
	int64_t *ways[2];
	int64_t count = 0;
	int length = 0;

	if (automaton == NULL)
		return MIN_OF(strings->words.count, enough);
	if (automaton->endless[START] && strings->max == UNBOUNDED)
		return enough;
	for (int i = 0; i < strings->words.count; i++)
		count -= matches(build, strings, strings->words.items[i]);
	ways[0] = SCRATCH(build, int64_t, automaton->nstates);
	ways[1] = SCRATCH(build, int64_t, automaton->nstates);
	ways[0][START] = 1;
	do
		for (int state = START; state < automaton->nstates && length >= strings->min; state++)
			count += automaton->shortest[state] == 0 ? ways[length % 2][state] : 0;
	while (count < enough &&
		   extend_ways(build, strings, length, ways[length % 2], ways[1 - length % 2]) &&
		   ++length > 0);
	return (int) MIN_OF(count, enough);
}
