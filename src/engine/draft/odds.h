/*
 * odds.h
 *		How often guesses have been right, by the clue that each was made from.
 *
 * A job keeps odds, and so does the engine for all of its jobs.  They hold counts, never tokens.
 */
#ifndef INFER_ODDS_H
#define INFER_ODDS_H

#include "base/common.h"

#define CLUE_STRENGTHS 8

typedef enum ClueSource
{
	CLUE_MATCH,	  /* the last tokens have occurred before */
	CLUE_PASSAGE, /* in the passage that the job has been copying */
	CLUE_MODEL,
	CLUE_BOTH,		  /* the draft model agrees with a match */
	CLUE_MODEL_ASKED, /* whatever the draft model answers; of strength 0 */
	CLUE_SOURCES
} ClueSource;

typedef struct Clue
{
	ClueSource source;
	int strength;
} Clue;

typedef struct Tally
{
	float right;
	float tried;
} Tally;

/* Zeroed, it knows nothing. */
typedef struct Odds
{
	Tally tallies[CLUE_SOURCES][CLUE_STRENGTHS];
} Odds;

extern Clue clue_of_match(ClueSource source, int length);
/* "confidence" is the probability that the draft model gives its likeliest token. */
extern Clue clue_of_model(ClueSource source, float confidence);

extern float odds_chance(const Odds *job, const Odds *engine, Clue clue);
extern void odds_learn(Odds *odds, Clue clue, bool right);
/* Lets a share of what it knows lapse, so that a clue that was given up is tried again in time. */
extern void odds_forget(Odds *odds, Clue clue, float share);

#endif
