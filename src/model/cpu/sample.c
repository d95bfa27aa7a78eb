/*
 * sample.c
 *		From one row of logits to a token, or to some tokens' log-probabilities.
 *
 * Penalties and the mask come first, then temperature, top-k, top-p and min-p.  Each of the last
 * three is only a floor under the logits, which is found without sorting.  Tokens that tie at it
 * are all kept.
 */
#include <float.h>
#include <math.h>

#include "kernels/portable_math.h"
#include "model/cpu/state.h"

#define GREEDY_BELOW 1e-6f /* temperature */
#define WIDEST_GAP 64

typedef struct Logits
{
	const Kernels *kernels;
	float *values;
	int count; /* padded with minus infinity */
	float *scratch;
} Logits;

static int
pad_with_impossible(float *values, int count)
{
	for (int i = count; i < padded(count); i++)
		values[i] = -INFINITY;
	return padded(count);
}

static void
penalize(const Pick *pick, float *logits)
{
	const WireSampling *sampling = pick->sampling;

	for (int i = 0; i < pick->nseen; i++)
	{
		const SeenToken *seen = &pick->seen[i];
		float logit = logits[seen->token];

		logit = logit > 0 ? logit / sampling->repeat_penalty : logit * sampling->repeat_penalty;
		if (seen->times_generated > 0)
			logit -= sampling->presence_penalty +
					 sampling->frequency_penalty * (float) seen->times_generated;
		logits[seen->token] = logit;
	}
	for (int i = 0; i < pick->nbanned; i++)
		logits[pick->banned[i]] = -INFINITY;
}

/* Most words of a mask allow all of their tokens, or none. */
static void
forbid_the_rest(const uint64_t *allowed, float *logits, int count)
{
	for (int first = 0; first < count; first += 64)
	{
		uint64_t word = allowed[first / 64];
		int end = MIN_OF(first + 64, count);

		if (word == 0)
			for (int token = first; token < end; token++)
				logits[token] = -INFINITY;
		else
			for (word = ~word; word != 0 && first + __builtin_ctzll(word) < end; word &= word - 1)
				logits[first + __builtin_ctzll(word)] = -INFINITY;
	}
}

/* Numbers the floats in order, so that a bisection ends after 32 rounds. */
static int64_t
rank_of(float x)
{
	int64_t magnitude = float_to_bits(x) & INT32_MAX;

	return signbit(x) ? -magnitude : magnitude;
}

static float
float_of_rank(int64_t rank)
{
	return rank < 0 ? -float_from_bits((uint32_t) -rank) : float_from_bits((uint32_t) rank);
}

static bool
weighs_enough(const Logits *logits, Weighting weighting, float floor, float needed)
{
	weighting.floor = floor;
	return logits->kernels->total_weight(logits->values, logits->count, weighting) >= needed;
}

/* A floor that surely keeps enough, and most likely drops nearly all of the vocabulary. */
static float
rough_floor(const Logits *logits, Weighting weighting, float needed)
{
	for (int gap = 4; gap <= WIDEST_GAP && weighting.top - (float) gap > weighting.floor; gap *= 2)
		if (weighs_enough(logits, weighting, weighting.top - (float) gap, needed))
			return weighting.top - (float) gap;
	return weighting.floor;
}

/* The highest floor, from the weighting's own up, that keeps the needed weight. */
static float
raise_floor(const Logits *logits, Weighting weighting, float needed)
{
	float rough = rough_floor(logits, weighting, needed);
	int count = logits->kernels->keep_above(logits->values, logits->count, rough, logits->scratch);
	Logits kept = {logits->kernels, logits->scratch, pad_with_impossible(logits->scratch, count),
				   NULL};
	int64_t low = rank_of(rough);
	int64_t high = rank_of(weighting.top);

	while (low < high)
	{
		int64_t middle = high - (high - low) / 2;

		if (weighs_enough(&kept, weighting, float_of_rank(middle), needed))
			low = middle;
		else
			high = middle - 1;
	}
	return float_of_rank(low);
}

static Weighting
weigh_candidates(const Logits *logits, const WireSampling *sampling, float top)
{
	Weighting weighting = {-FLT_MAX, top, (float) PORTABLE_LOG2E / sampling->temperature};

	/* At a scale of 0 every token weighs 1, so weight is a count. */
	if (sampling->top_k > 0)
		weighting.floor =
			raise_floor(logits, (Weighting){-FLT_MAX, top, 0}, (float) sampling->top_k);
	if (sampling->top_p < 1)
	{
		float total = logits->kernels->total_weight(logits->values, logits->count, weighting);

		weighting.floor = raise_floor(logits, weighting, sampling->top_p * total);
	}
	if (sampling->min_p > 0)
		weighting.floor =
			fmaxf(weighting.floor, top + (float) portable_log2(sampling->min_p) / weighting.scale);
	return weighting;
}

static int32_t
choose(const Logits *logits, const Pick *pick)
{
	const Kernels *kernels = logits->kernels;
	int32_t likeliest;
	float top;

	penalize(pick, logits->values);
	if (pick->allowed != NULL)
		forbid_the_rest(pick->allowed, logits->values, logits->count);
	likeliest = kernels->argmax(logits->values, logits->count);
	top = logits->values[likeliest];
	if (pick->sampling->temperature < GREEDY_BELOW || !isfinite(top))
		return likeliest;
	kernels->perturb(logits->values, logits->count, weigh_candidates(logits, pick->sampling, top),
					 pick->noise_key);
	return kernels->argmax(logits->values, logits->count);
}

static void
score(const Logits *logits, const Pick *pick)
{
	float top = logits->values[logits->kernels->argmax(logits->values, logits->count)];
	Weighting weighting = {-FLT_MAX, top, (float) PORTABLE_LOG2E};
	float total = logits->kernels->total_weight(logits->values, logits->count, weighting);
	double log_total = portable_log2(total) * PORTABLE_LN2;

	for (int i = 0; i < pick->nscored; i++)
		pick->logprobs[i] = (float) ((double) logits->values[pick->scored[i]] - top - log_total);
}

void
cpu_pick(const Kernels *kernels, Pick *pick, float *values, int vocabulary, float *scratch)
{
	Logits logits = {kernels, values, pad_with_impossible(values, vocabulary), scratch};

	if (pick->sampling != NULL)
		pick->token = choose(&logits, pick);
	else
		score(&logits, pick);
}
