/*
 * mask.c
 *		The tokens that the machine would read from a state.
 *
 * Outside strings few bytes are allowed, and a walk of the trie with the machine ends soon.  Inside
 * one nearly all tokens are plain, and for those the automaton is enough: a stored mask answers for
 * free text, and plain.c for a pattern.
 */
#include "grammar/mask.h"

/* With fewer children than this, trying each costs less than asking which bytes can come. */
#define FEW_CHILDREN 4

typedef struct Walk
{
	const Machine *machine;
	const TrieNode *trie;
	uint64_t *mask; /* NULL to stop at the first token */
} Walk;

/* Returns whether it stopped. */
static bool
walk_bytes(const Walk *walk, const TrieNode *node, const State *state)
{
	const TrieNode *first = walk->trie + node->first_child;
	bool filtered = node->nchildren >= FEW_CHILDREN;
	ByteSet bytes = filtered ? machine_next_bytes(state) : (ByteSet){0};

	for (const TrieNode *child = first; child < first + node->nchildren; child++)
	{
		State next;

		if ((filtered && !byte_set_holds(&bytes, child->label)) ||
			!machine_step(walk->machine, state, (char) child->label, &next))
			continue;
		if (child->token != NO_TOKEN && walk->mask == NULL)
			return true;
		if (child->token != NO_TOKEN)
			mask_allow(walk->mask, child->token);
		if (child->nchildren > 0 && walk_bytes(walk, child, &next))
			return true;
	}
	return false;
}

bool
can_extend(const Masker *masker, const State *state, Slice text)
{
	const TrieNode *trie = masker->lexicon->all;
	const TrieNode *node = trie;

	for (size_t i = 0; i < text.len && node != NULL; i++)
		node = trie_child(trie, node, (uint8_t) text.data[i]);
	return node != NULL && walk_bytes(&(Walk){masker->machine, trie, NULL}, node, state);
}

static const uint64_t *
plain_tokens(Masker *masker, const Thread *thread)
{
	const Lexicon *lexicon = masker->lexicon;
	const Strings *strings = thread->strings;
	Outlook outlook = {strings, thread->state, thread->length};
	int room = strings->max - thread->length;
	uint64_t *mask;

	if (is_free_text(strings->automaton, thread->state))
		return lexicon->plain_within + MIN_OF(room, lexicon->longest) * lexicon->nwords;
	/* The least length that gives the same answer finds it remembered most often. */
	if (room > lexicon->longest + strings->automaton->nstates)
		outlook.length = MIN_OF(outlook.length, strings->min);
	for (int i = 0; i < MEMO_COUNT; i++)
		if (masker->memos[i].strings == strings && masker->memos[i].state == outlook.state &&
			masker->memos[i].length == outlook.length)
			return masker->memory + i * lexicon->nwords;
	mask = masker->memory + masker->oldest * lexicon->nwords;
	masker->memos[masker->oldest] = outlook;
	masker->oldest = (masker->oldest + 1) % MEMO_COUNT;
	find_plain_tokens(lexicon, &outlook, mask);
	return mask;
}

/* Takes out the tokens that lead along a taken word to where every way on is taken too. */
static void
forbid_corner(const Masker *masker, const State *start, Slice word, uint64_t *mask)
{
	const TrieNode *trie = masker->lexicon->all;
	const TrieNode *node = trie;
	Slice stem = {masker->machine->text + start->start, start->len - start->start};
	State state = *start;
	bool open = true;

	if (!slice_starts_with(word, stem))
		return;
	for (size_t at = stem.len;
		 at < word.len && (node = trie_child(trie, node, (uint8_t) word.data[at])) != NULL; at++)
	{
		State before = state;

		open = open && machine_step(masker->machine, &before, word.data[at], &state);
		if (!open && node->token != NO_TOKEN)
			mask[node->token / 64] &= ~(1ULL << node->token % 64);
	}
}

static const uint64_t *
without_corners(const Masker *masker, const State *state, const Thread *thread,
				const uint64_t *tokens)
{
	size_t nwords = masker->lexicon->nwords;
	Course course = thread_course(masker->machine, state, thread);
	Words words = thread->strings->words;
	State alone = *state;
	uint64_t *mask;

	if (!course_can_be_cornered(&course))
		return tokens;
	mask = memcpy(masker->memory + MEMO_COUNT * nwords, tokens, nwords * sizeof(uint64_t));
	alone.threads = thread;
	alone.nthreads = 1;
	for (int i = 0; i < words.count; i++)
		forbid_corner(masker, &alone, words.items[i], mask);
	for (int i = course.last_mark; i != NO_MARK; i = course.marks[i].previous)
		forbid_corner(masker, &alone,
					  (Slice){course.text + course.marks[i].start, course.marks[i].len}, mask);
	return mask;
}

static void
add_tokens(uint64_t *restrict mask, const uint64_t *restrict more, size_t nwords)
{
	size_t word = 0;

	/* In fours, which -O2 turns into vector instructions. */
	for (; word + 4 <= nwords; word += 4)
		for (int i = 0; i < 4; i++)
			mask[word + i] |= more[word + i];
	for (; word < nwords; word++)
		mask[word] |= more[word];
}

static void
mask_in_string(Masker *masker, const State *state, uint64_t *mask)
{
	const Lexicon *lexicon = masker->lexicon;
	const TrieNode *other = lexicon->other[state->phase != PHASE_BARE];
	State listed = *state;
	Thread *threads = (Thread *) (void *) state->free;

	listed.nthreads = 0;
	for (const Thread *thread = state->threads; thread < state->threads + state->nthreads; thread++)
		if (thread->strings->automaton != NULL)
			add_tokens(mask, without_corners(masker, state, thread, plain_tokens(masker, thread)),
					   lexicon->nwords);
	for (const Thread *thread = state->threads; thread < state->threads + state->nthreads; thread++)
		if (thread->strings->automaton == NULL)
			threads[listed.nthreads++] = *thread;
	listed.threads = threads;
	listed.free = (char *) (threads + listed.nthreads);
	if (listed.nthreads > 0)
		walk_bytes(&(Walk){masker->machine, lexicon->all, mask}, lexicon->all, &listed);
	if (listed.nthreads < state->nthreads)
		walk_bytes(&(Walk){masker->machine, other, mask}, other, state);
}

static void
allow_twins(const Lexicon *lexicon, uint64_t *mask)
{
	for (const Twin *twin = lexicon->twins; twin < lexicon->twins + lexicon->ntwins; twin++)
		if (mask_allows(mask, twin->original))
			mask_allow(mask, twin->twin);
}

void
find_mask(Masker *masker, const State *state, uint64_t *mask)
{
	const Lexicon *lexicon = masker->lexicon;

	memset(mask, 0, lexicon->nwords * sizeof(uint64_t));
	if (state_in_string(state) && state->partial == 0)
		mask_in_string(masker, state, mask);
	else
		walk_bytes(&(Walk){masker->machine, lexicon->all, mask}, lexicon->all, state);
	allow_twins(lexicon, mask);
}

void
find_mask_past_space(const Masker *masker, const State *state, uint64_t *mask)
{
	const Lexicon *lexicon = masker->lexicon;
	const TrieNode *root = lexicon->all;
	Walk walk = {masker->machine, root, mask};

	memset(mask, 0, lexicon->nwords * sizeof(uint64_t));
	for (int at = root->first_child; at < root->first_child + root->nchildren; at++)
	{
		const TrieNode *child = root + at;
		TrieNode only_parent = {.first_child = at, .nchildren = 1};

		if (child->label == ' ' && child->token != NO_TOKEN)
			mask_allow(mask, child->token);
		walk_bytes(&walk, child->label == ' ' ? child : &only_parent, state);
	}
	allow_twins(lexicon, mask);
}
