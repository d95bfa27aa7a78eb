/*
 * ngram.c
 *		Searches a job's own tokens for their last few.
 *
 * There is no index: one pass over the tokens is nothing beside attending to them.
 *
 * A job that copies with small changes loses its long match at each change, and would then be
 * misled by short ones elsewhere.  So it also keeps its place in the passage for a few misses.
 */
#include "engine/draft/ngram.h"

#define PASSAGE_LEAST_LENGTH 3
#define PASSAGE_MOST_MISSES 5
#define PASSAGE_REACH 4 /* tokens that one change may add or drop */

static bool
allows(const uint64_t *allowed, Token token)
{
	return allowed == NULL || (allowed[token / 64] >> token % 64 & 1) != 0;
}

/* Takes the place of "best" if it is longer. */
static void
consider(Match *best, const Token *tokens, int ntokens, int distance, const uint64_t *allowed)
{
	int source = ntokens - distance;
	int most = MIN_OF(source, NGRAM_LONGEST);
	int length = 0;

	while (length < most && tokens[source - 1 - length] == tokens[ntokens - 1 - length])
		length++;
	if (length > best->length && allows(allowed, tokens[source]))
		*best = (Match){distance, length};
}

Match
ngram_find(const Token *tokens, int ntokens, const uint64_t *allowed)
{
	Match best = {0};

	for (int distance = 1; distance < ntokens && best.length < NGRAM_LONGEST; distance++)
		consider(&best, tokens, ntokens, distance, allowed);
	return best;
}

Match
ngram_find_in(Passage passage, const Token *tokens, int ntokens, const uint64_t *allowed)
{
	Match best = {.length = -1};

	if (passage.distance == 0)
		return (Match){0};
	consider(&best, tokens, ntokens, passage.distance, allowed);
	best.length = MAX_OF(best.length, 0);
	for (int shift = 1; shift <= PASSAGE_REACH; shift++)
	{
		if (passage.distance - shift > 0)
			consider(&best, tokens, ntokens, passage.distance - shift, allowed);
		if (passage.distance + shift < ntokens)
			consider(&best, tokens, ntokens, passage.distance + shift, allowed);
	}
	return best;
}

void
passage_note_match(Passage *passage, Match match, bool right)
{
	if (right && match.length >= PASSAGE_LEAST_LENGTH)
		*passage = (Passage){match.distance, 0};
}

void
passage_note_own(Passage *passage, Match match, bool right)
{
	if (right)
		*passage = (Passage){match.distance, 0};
	else if (++passage->misses == PASSAGE_MOST_MISSES)
		*passage = (Passage){0};
}
