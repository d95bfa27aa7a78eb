/*
 * chain.h
 *		One job's guesses in one step, and the chance that they are all right.
 *
 * Every guess is checked against what the job writes, whether or not it was given a row.  So the
 * odds stay current even while nothing is worth trying.
 */
#ifndef INFER_CHAIN_H
#define INFER_CHAIN_H

#include "engine/draft/draft_model.h"

/* At each place, the one after the draft included: two matches and the draft model's answer. */
#define CHAIN_MAX_GUESSES (3 * (DRAFT_MAX_ROWS + 1))

typedef struct Guess
{
	int place; /* how many of the draft's tokens come before it */
	Token token;
	Clue clue;
	Match match;
} Guess;

typedef struct Chain
{
	JobDraft draft;
	Odds *engine_odds;
	int first_position;
	float chance; /* that the whole draft is right */
	int ntried;	  /* guesses in the draft */

	/* The best guess at what follows the draft. */
	Token next;
	float next_chance;
	bool is_closed;
	bool awaits_model; /* whose guess is likely to be better */
	Question question;

	int nguesses;
	Guess guesses[CHAIN_MAX_GUESSES];
} Chain;

extern void chain_start(Chain *chain, Job *job, int room, DraftMemory *memory, Odds *engine_odds);
/* Adds its next guess to the draft, in at most "room" rows with pages of this cache, or closes. */
extern void chain_extend(Chain *chain, KvCache *cache, int room);

/* That the draft model would be right, if it were asked now. */
extern float chain_model_chance(const Chain *chain);
/* Weighs the answer to its question. */
extern void chain_take_answer(Chain *chain);

/* After the step.  Returns how many of the draft's tokens the job has written. */
extern int chain_learn(Chain *chain);

#endif
