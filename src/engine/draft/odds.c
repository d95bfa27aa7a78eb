/*
 * odds.c
 *		A guess's chance: a first belief, corrected by the engine's tally and then by the job's.
 */
#include "engine/draft/odds.h"

#define REMEMBERED_TRIES 128
/* As how many tries the first belief counts for the engine, and the engine's for a job. */
#define BELIEF_TRIES 4
#define ENGINE_TRIES 8

static const int least_lengths[CLUE_STRENGTHS] = {0, 1, 2, 3, 4, 6, 10, 16};

static const float beliefs[CLUE_SOURCES][CLUE_STRENGTHS] = {
	[CLUE_MATCH] = {0, 0.1f, 0.25f, 0.4f, 0.5f, 0.6f, 0.7f, 0.8f},
	[CLUE_PASSAGE] = {0.2f, 0.4f, 0.5f, 0.6f, 0.7f, 0.75f, 0.8f, 0.9f},
	[CLUE_MODEL] = {0.2f, 0.3f, 0.4f, 0.5f, 0.6f, 0.7f, 0.8f, 0.9f},
	[CLUE_BOTH] = {0.4f, 0.5f, 0.6f, 0.7f, 0.75f, 0.8f, 0.9f, 0.95f},
	[CLUE_MODEL_ASKED] = {0.7f},
};

Clue
clue_of_match(ClueSource source, int length)
{
	int strength = CLUE_STRENGTHS - 1;

	while (length < least_lengths[strength])
		strength--;
	return (Clue){source, strength};
}

Clue
clue_of_model(ClueSource source, float confidence)
{
	return (Clue){source, MIN_OF((int) (confidence * CLUE_STRENGTHS), CLUE_STRENGTHS - 1)};
}

static float
corrected(float belief, float tries, const Odds *odds, Clue clue)
{
	const Tally *tally = &odds->tallies[clue.source][clue.strength];

	return (belief * tries + tally->right) / (tries + tally->tried);
}

float
odds_chance(const Odds *job, const Odds *engine, Clue clue)
{
	float belief = beliefs[clue.source][clue.strength];

	return corrected(corrected(belief, BELIEF_TRIES, engine, clue), ENGINE_TRIES, job, clue);
}

/* A tally that only ever shrank would end among the subnormal numbers, which are slow. */
void
odds_forget(Odds *odds, Clue clue, float share)
{
	Tally *tally = &odds->tallies[clue.source][clue.strength];

	tally->right = tally->right > 1e-6f ? tally->right * (1 - share) : 0;
	tally->tried = tally->tried > 1e-6f ? tally->tried * (1 - share) : 0;
}

void
odds_learn(Odds *odds, Clue clue, bool right)
{
	Tally *tally = &odds->tallies[clue.source][clue.strength];

	odds_forget(odds, clue, 1.0f / REMEMBERED_TRIES);
	tally->right += right ? 1 : 0;
	tally->tried++;
}
