/*
 * pick.h
 *		From a row of logits to a token, or to what some tokens' log-probabilities need.
 *
 * A block takes a row through the steps of the CPU's sampler.  Every thread gets each reduction's
 * result, so they all take the same branches.
 */
#ifndef INFER_CUDA_PICK_H
#define INFER_CUDA_PICK_H

#include <float.h>

#include "kernels/cuda/warp.h"

#define PICK_WARPS (PICK_THREADS / WARP)
#define WIDEST_GAP 64

typedef struct Logits
{
	float *values;
	int count;
} Logits;

/* Shared memory is a chunk of weights, and then two words for each warp. */
DEVICE int *
warp_words(int which)
{
	return (int *) SHARED + PICK_CHUNK + which * WARP;
}

/* The greatest rank in the warp, and the least index that has it. */
DEVICE void
keep_best(int *rank, int *index)
{
	int best = warp_max(*rank);

	*index = -warp_max(*rank == best ? -*index : -INT32_MAX);
	*rank = best;
}

DEVICE int
find_greatest(Logits logits)
{
	float greatest = -INFINITY;
	int index = 0;
	int rank;

	sync_block();
	UNROLLED_BY(8)
	for (int i = THREAD; i < logits.count; i += PICK_THREADS)
	{
		float x = LOAD(logits.values[i]);

		index = x > greatest ? i : index;
		greatest = scalar_max(x, greatest);
	}
	rank = float_rank(greatest == 0 ? 0 : greatest); /* the two zeros tie */
	keep_best(&rank, &index);
	if (LANE == 0)
	{
		STORE(warp_words(0)[WARP_NUMBER], rank);
		STORE(warp_words(1)[WARP_NUMBER], index);
	}
	sync_block();
	rank = LOAD(warp_words(0)[LANE % PICK_WARPS]);
	index = LOAD(warp_words(1)[LANE % PICK_WARPS]);
	keep_best(&rank, &index);
	return index;
}

/* All threads compute the weights, and the first warp adds them in the reference's order. */
DEVICE float
total_weight(Logits logits, Weighting weighting)
{
	float *weights = (float *) SHARED;
	float sum = 0;

	for (int first = 0; first < logits.count; first += PICK_CHUNK)
	{
		int count = lesser(logits.count - first, PICK_CHUNK);

		sync_block();
		UNROLLED_BY(4)
		for (int i = THREAD; i < count; i += PICK_THREADS)
		{
			float x = LOAD(logits.values[first + i]);

			STORE(weights[i],
				  x >= weighting.floor ? scalar_exp2((x - weighting.top) * weighting.scale) : 0);
		}
		sync_block();
		if (WARP_NUMBER == 0)
			sum = add_to_lane(sum, weights, count, false);
	}
	if (logits.count == 0)
		return 0;
	if (WARP_NUMBER == 0)
		sum = sum_lanes(sum);
	if (THREAD == 0)
		STORE(*(float *) warp_words(0), sum);
	sync_block();
	return LOAD(*(float *) warp_words(0));
}

/* Each warp counts what it keeps of its own stretch, and then knows where that goes. */
DEVICE Logits
keep_above(Logits logits, float floor, float *out)
{
	int stretch = (logits.count + PICK_THREADS - 1) / PICK_THREADS * WARP;
	int end = lesser((WARP_NUMBER + 1) * stretch, logits.count);
	Logits kept = {out, 0};
	int count = 0;
	int at;

	UNROLLED_BY(8)
	for (int i = WARP_NUMBER * stretch + LANE; i < end; i += WARP)
		count += LOAD(logits.values[i]) >= floor;
	count = warp_sum(count);
	sync_block();
	if (LANE == 0)
		STORE(warp_words(1)[WARP_NUMBER], count);
	sync_block();
	count = LANE < PICK_WARPS ? LOAD(warp_words(1)[LANE]) : 0;
	kept.count = warp_sum(count);
	at = warp_sum(LANE < WARP_NUMBER ? count : 0);
	for (int first = WARP_NUMBER * stretch; first < end; first += WARP)
	{
		float x = first + LANE < end ? LOAD(logits.values[first + LANE]) : -INFINITY;
		uint32_t keepers = warp_ballot(x >= floor);

		if (x >= floor)
			STORE(out[at + count_bits(keepers & ((1u << LANE) - 1))], x);
		at += count_bits(keepers);
	}
	return kept;
}

DEVICE bool
has_weight(Logits logits, Weighting weighting, float floor, float needed)
{
	weighting.floor = floor;
	return total_weight(logits, weighting) >= needed;
}

/* The highest floor that keeps the needed weight: a rough one first, then a bisection above it. */
DEVICE float
highest_floor(Logits logits, float *scratch, Weighting weighting, float needed)
{
	float gap = 4;
	int64_t low;
	int64_t high = float_rank(weighting.top);

	while (gap <= WIDEST_GAP && weighting.top - gap > weighting.floor &&
		   !has_weight(logits, weighting, weighting.top - gap, needed))
		gap *= 2;
	if (gap <= WIDEST_GAP)
		weighting.floor = scalar_max(weighting.top - gap, weighting.floor);
	logits = keep_above(logits, weighting.floor, scratch);
	for (low = float_rank(weighting.floor); low < high;)
	{
		int64_t middle = (low + high + 1) >> 1;
		bool enough = has_weight(logits, weighting, ranked_float((int) middle), needed);

		low = enough ? middle : low;
		high = enough ? high : middle - 1;
	}
	return ranked_float((int) low);
}

DEVICE Weighting
weigh_logits(const DevicePick *pick, Logits logits, float *scratch, float top)
{
	Weighting weighting = {-FLT_MAX, top, 0};

	/* At a scale of 0 every token weighs 1, so weight is a count. */
	if (pick->top_k > 0)
		weighting.floor = highest_floor(logits, scratch, weighting, (float) pick->top_k);
	weighting.scale = pick->scale;
	if (pick->top_p < 1)
		weighting.floor = highest_floor(logits, scratch, weighting,
										pick->top_p * total_weight(logits, weighting));
	weighting.floor = scalar_max(top + pick->least_gap, weighting.floor);
	return weighting;
}

DEVICE void
penalize_and_mask(const DevicePick *pick, const uint32_t *lists, Logits logits)
{
	for (int i = 2 * THREAD; i < pick->seen.count; i += 2 * PICK_THREADS)
	{
		float *logit = &logits.values[LOAD(lists[pick->seen.first + i])];
		int times = (int) LOAD(lists[pick->seen.first + i + 1]);
		float x = LOAD(*logit);

		x = x > 0 ? x / pick->repeat_penalty : x * pick->repeat_penalty;
		if (times > 0)
			x -= pick->presence_penalty + pick->frequency_penalty * (float) times;
		STORE(*logit, x);
	}
	sync_block();
	for (int i = THREAD; i < pick->banned.count; i += PICK_THREADS)
		STORE(logits.values[LOAD(lists[pick->banned.first + i])], -INFINITY);
	UNROLLED_BY(4)
	for (int i = THREAD; i < logits.count && pick->allowed.count > 0; i += PICK_THREADS)
		if ((LOAD(lists[pick->allowed.first + i / 32]) >> i % 32 & 1) == 0)
			STORE(logits.values[i], -INFINITY);
}

DEVICE int
choose_token(const PickArguments *a, const DevicePick *pick, Logits logits)
{
	Weighting weighting;
	int likeliest;
	float top;

	penalize_and_mask(pick, a->lists, logits);
	likeliest = find_greatest(logits);
	top = LOAD(logits.values[likeliest]);
	if (pick->kind == PICK_LIKELIEST || !(fabsf(top) <= FLT_MAX))
		return likeliest;
	weighting = weigh_logits(pick, logits, row_of(a->scratch, BLOCK_X), top);
	sync_block();
	for (int i = THREAD; i < logits.count; i += PICK_THREADS)
	{
		float x = LOAD(logits.values[i]);

		STORE(logits.values[i],
			  x >= weighting.floor
				  ? (x - top) * weighting.scale + scalar_gumbel(pick->noise_key, (uint32_t) i)
				  : -INFINITY);
	}
	return find_greatest(logits);
}

DEVICE void
score_tokens(const PickArguments *a, const DevicePick *pick, Logits logits, float *out)
{
	int likeliest = find_greatest(logits);
	Weighting weighting = {-FLT_MAX, LOAD(logits.values[likeliest]), pick->scale};
	float total = total_weight(logits, weighting);

	if (THREAD < 2)
		STORE(out[THREAD], THREAD == 0 ? weighting.top : total);
	for (int i = THREAD; i < pick->scored.count; i += PICK_THREADS)
		STORE(out[2 + i], LOAD(logits.values[LOAD(a->lists[pick->scored.first + i])]));
}

DEVICE void
pick_tokens(const PickArguments *a)
{
	DevicePick pick = LOAD(a->picks[BLOCK_X]);
	Logits logits = {row_of(a->logits, pick.row), (int) a->vocabulary};

	if (pick.kind != PICK_SCORES)
	{
		int token = choose_token(a, &pick, logits);

		if (THREAD == 0)
			STORE(a->results[pick.result], (uint32_t) token);
	}
	else
		score_tokens(a, &pick, logits, (float *) a->results + pick.result);
}

#endif
