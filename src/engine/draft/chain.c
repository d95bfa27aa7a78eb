/*
 * chain.c
 *		Makes one job's guesses, and learns from what the job then writes.
 */
#include "engine/draft/chain.h"

#include "base/clock.h"

#define TIMED_GUESSES 8 /* that a job's time for one is averaged over */

static const Clue model_asked = {CLUE_MODEL_ASKED, 0};

static float
chance_of(const Chain *chain, Clue clue)
{
	return odds_chance(&chain->draft.job->drafting.odds, chain->engine_odds, clue);
}

static void
add_guess(Chain *chain, Token token, Clue clue, Match match)
{
	float chance = chance_of(chain, clue);

	chain->guesses[chain->nguesses++] = (Guess){chain->draft.nrows, token, clue, match};
	if (chance <= chain->next_chance)
		return;
	chain->next = token;
	chain->next_chance = chance;
}

static void
guess_from_matches(Chain *chain)
{
	const JobDraft *draft = &chain->draft;
	const Token *tokens = draft->job->sequence.tokens;
	int ntokens = chain->first_position + draft->nrows;
	Match near = ngram_find_in(draft->job->drafting.passage, tokens, ntokens, draft->next.allowed);
	Match anywhere =
		near.length < NGRAM_LONGEST ? ngram_find(tokens, ntokens, draft->next.allowed) : (Match){0};

	chain->next = NO_TOKEN;
	chain->next_chance = 0;
	if (near.distance > 0)
		add_guess(chain, tokens[ntokens - near.distance], clue_of_match(CLUE_PASSAGE, near.length),
				  near);
	if (anywhere.length > near.length)
		add_guess(chain, tokens[ntokens - anywhere.distance],
				  clue_of_match(CLUE_MATCH, anywhere.length), anywhere);
	chain->is_closed = draft->nrows >= draft->room;
	chain->awaits_model = chain->next_chance < chain_model_chance(chain);
}

void
chain_start(Chain *chain, Job *job, int room, DraftMemory *memory, Odds *engine_odds)
{
	draft_start(&chain->draft, job, room, memory);
	chain->engine_odds = engine_odds;
	chain->first_position = job->sequence.ntokens;
	chain->chance = 1;
	chain->ntried = chain->nguesses = 0;
	chain->question = (Question){.draft = &chain->draft};
	guess_from_matches(chain);
}

void
chain_extend(Chain *chain, KvCache *cache, int room)
{
	JobDraft *draft = &chain->draft;
	Drafting *drafting = &draft->job->drafting;
	int before = draft->nrows;
	double started = clock_seconds();

	draft->room = MIN_OF(draft->room, before + room);
	chain->is_closed = !draft_extend(draft, chain->next) ||
					   !sequence_reserve_ahead(cache, &draft->job->sequence, draft->nrows);
	if (chain->is_closed)
		draft->nrows = before;
	else
	{
		chain->chance *= chain->next_chance;
		chain->ntried++;
		guess_from_matches(chain);
	}
	drafting->guess_seconds +=
		(clock_seconds() - started - drafting->guess_seconds) / TIMED_GUESSES;
}

float
chain_model_chance(const Chain *chain)
{
	return chance_of(chain, model_asked);
}

void
chain_take_answer(Chain *chain)
{
	const Question *question = &chain->question;
	ClueSource source = question->token == chain->next ? CLUE_BOTH : CLUE_MODEL;

	add_guess(chain, question->token, clue_of_model(source, question->confidence), (Match){0});
}

static void
learn(const Chain *chain, Clue clue, bool right)
{
	odds_learn(&chain->draft.job->drafting.odds, clue, right);
	odds_learn(chain->engine_odds, clue, right);
}

static void
learn_from_guess(const Chain *chain, const Guess *guess, bool right)
{
	Passage *passage = &chain->draft.job->drafting.passage;

	learn(chain, guess->clue, right);
	if (guess->clue.source == CLUE_MATCH)
		passage_note_match(passage, guess->match, right);
	else if (guess->clue.source == CLUE_PASSAGE)
		passage_note_own(passage, guess->match, right);
	else
		learn(chain, model_asked, right);
}

/* A guess that was made after a wrong one says nothing about its clue. */
int
chain_learn(Chain *chain)
{
	const JobDraft *draft = &chain->draft;
	const Token *written = draft->job->sequence.tokens + chain->first_position;
	int nwritten = draft->job->sequence.ntokens - chain->first_position;
	int nright = 0;

	while (nright < MIN_OF(draft->nrows, nwritten) && written[nright] == draft->tokens[nright])
		nright++;
	for (const Guess *guess = chain->guesses; guess < chain->guesses + chain->nguesses; guess++)
		if (guess->place <= nright && guess->place < nwritten)
			learn_from_guess(chain, guess, written[guess->place] == guess->token);
	return nright;
}
