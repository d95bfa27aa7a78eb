/*
 * plain.c
 *		The plain tokens that a string can go on with.
 *
 * Most patterns treat all letters alike, so the automaton is first run on a whole family of tokens
 * at once, a set of states for each length.  Only a family that it divides has its trie walked.
 */
#include "grammar/plain.h"

/* Past these, to walk a trie is quicker than to follow a family. */
#define MAX_FRONT 32
#define MAX_CLASSES 128

/* The one state that all plain characters lead to, or DEAD. */
static int
after_any_plain(const Automaton *automaton, int state)
{
	const Alphabet *alphabet = &automaton->alphabet;
	int common = automaton_step(automaton, state, ' ');

	for (int span = 0; span < alphabet->nspans; span++)
	{
		int32_t character = MAX_OF(alphabet->starts[span], ' ');

		while (!is_plain(character))
			character++;
		if (character < alphabet->starts[span + 1] && alphabet->classes[span] != 0 &&
			automaton_row(automaton, state)[alphabet->classes[span]] != common)
			return DEAD;
	}
	return common;
}

bool
is_free_text(const Automaton *automaton, int state)
{
	int next = after_any_plain(automaton, state);

	return automaton->shortest[next] == 0 && after_any_plain(automaton, next) == next;
}

/* The lengths of the shortest matches after one more character, and the most that is allowed. */
typedef struct Reach
{
	const int32_t *shortest;
	int room;
} Reach;

static inline Reach
reach_after(const Strings *strings, int length)
{
	size_t lacking = MAX_OF(strings->min - length - 1, 0);

	return (Reach){strings->shortest + lacking * strings->automaton->nstates,
				   MIN_OF(strings->max - length - 1, UNBOUNDED - 1)};
}

typedef struct Walk
{
	const Strings *strings;
	const TrieNode *trie;
	uint64_t *mask;
} Walk;

static void
walk_trie(const Walk *walk, const TrieNode *node, int state, int length)
{
	const Automaton *automaton = walk->strings->automaton;
	const uint16_t *row = automaton_row(automaton, state);
	Reach reach = reach_after(walk->strings, length);
	const TrieNode *child = walk->trie + node->first_child;

	for (const TrieNode *end = child + node->nchildren; child < end; child++)
	{
		int next = row[alphabet_class(&automaton->alphabet, child->label)];

		if (reach.shortest[next] > reach.room)
			continue;
		if (child->token != NO_TOKEN)
			mask_allow(walk->mask, child->token);
		if (child->nchildren > 0)
			walk_trie(walk, child, next, length + 1);
	}
}

/* For each class, the groups of its plain characters. */
static void
find_groups(const Alphabet *alphabet, uint8_t *groups)
{
	for (int32_t character = ' '; character < 128; character++)
		if (is_plain(character))
			groups[alphabet->ascii[character]] |= character_group(character);
	for (int span = alphabet_span(alphabet, 128); span < alphabet->nspans; span++)
	{
		int32_t character = MAX_OF(alphabet->starts[span], 128);

		while (!is_plain(character))
			character++;
		if (character < alphabet->starts[span + 1])
			groups[alphabet->classes[span]] |= GROUP_WIDE;
	}
}

/* The states that the texts of one length lead to. */
typedef struct Front
{
	int length;
	int count;
	uint16_t states[MAX_FRONT];
} Front;

typedef enum Verdict
{
	ALL_ALLOWED,
	NONE_ALLOWED,
	UNDECIDED
} Verdict;

static bool
front_add(Front *front, uint16_t state)
{
	for (int i = 0; i < front->count; i++)
		if (front->states[i] == state)
			return true;
	if (front->count == MAX_FRONT)
		return false;
	front->states[front->count++] = state;
	return true;
}

/* Moves the front over one character of the wanted groups. */
static Verdict
advance(const Strings *strings, const uint8_t *groups, unsigned wanted, Front *front)
{
	const Automaton *automaton = strings->automaton;
	Reach reach = reach_after(strings, front->length);
	Front next = {.length = front->length + 1};
	bool refused = false;

	for (int class = 1; class < automaton->alphabet.nclasses; class ++)
		for (int i = 0; (groups[class] & wanted) != 0 && i < front->count; i++)
		{
			uint16_t state = automaton_row(automaton, front->states[i])[class];

			if (reach.shortest[state] > reach.room)
				refused = true;
			else if (!front_add(&next, state))
				return UNDECIDED;
		}
	*front = next;
	return next.count == 0 ? NONE_ALLOWED : refused ? UNDECIDED : ALL_ALLOWED;
}

/* Whether the family's allowed tokens are just those up to some length, and if so which. */
static bool
find_cutoff(const Outlook *outlook, const uint8_t *groups, const Family *family, int *cutoff)
{
	Front front = {outlook->length, 1, {(uint16_t) outlook->state}};

	for (*cutoff = 0; *cutoff < family->longest; ++*cutoff)
	{
		Verdict verdict =
			advance(outlook->strings, groups, *cutoff == 0 ? family->first : family->rest, &front);

		if (verdict != ALL_ALLOWED)
			return verdict == NONE_ALLOWED;
	}
	return true;
}

static void
add_common(uint64_t *restrict mask, const uint64_t *a, const uint64_t *b, size_t nwords)
{
	for (size_t word = 0; word < nwords; word++)
		mask[word] |= a[word] & b[word];
}

void
find_plain_tokens(const Lexicon *lexicon, const Outlook *outlook, uint64_t *mask)
{
	const Alphabet *alphabet = &outlook->strings->automaton->alphabet;
	bool few_classes = alphabet->nclasses <= MAX_CLASSES;
	size_t nwords = lexicon->nwords;
	uint8_t groups[MAX_CLASSES] = {0};

	memset(mask, 0, nwords * sizeof(uint64_t));
	if (few_classes)
		find_groups(alphabet, groups);
	for (const Family *family = lexicon->families; family < lexicon->families + FAMILY_COUNT;
		 family++)
	{
		int cutoff;

		if (!few_classes || !find_cutoff(outlook, groups, family, &cutoff))
			walk_trie(&(Walk){outlook->strings, family->trie, mask}, family->trie, outlook->state,
					  outlook->length);
		else if (cutoff > 0)
			add_common(mask, family->tokens, lexicon->plain_within + cutoff * nwords, nwords);
	}
}
