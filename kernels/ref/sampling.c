/*
 * sampling.c
 *		The definitions of the passes over a row of logits.
 */
#include "kernels/ref/ref.h"
#include "kernels/ref/scalar.h"

static int
argmax(const float *x, int n)
{
	float greatest = -INFINITY;
	int found = 0;

	for (int i = 0; i < n; i++)
		if (x[i] > greatest)
		{
			greatest = x[i];
			found = i;
		}
	return found;
}

static float
total_weight(const float *logits, int n, Weighting weighting)
{
	float lanes[SUM_LANES] = {0};

	for (int i = 0; i < n; i++)
		if (logits[i] >= weighting.floor)
			lanes[i % SUM_LANES] += scalar_exp2((logits[i] - weighting.top) * weighting.scale);
	return kernels_sum_lanes(lanes);
}

static int
keep_above(const float *x, int n, float floor, float *out)
{
	int kept = 0;

	for (int i = 0; i < n; i++)
		if (x[i] >= floor)
			out[kept++] = x[i];
	return kept;
}

/* Depends on the key and the token alone, so tokens may be tried in any order or not at all. */
static float
gumbel_noise(uint64_t key, uint32_t token)
{
	uint32_t hash = scalar_mix(scalar_mix(token + (uint32_t) key) ^ (uint32_t) (key >> 32));
	float uniform = (float) (hash >> 8 | 1) * 0x1p-24f; /* never 0 or 1 */

	return -scalar_log2(0 - scalar_log2(uniform));
}

static void
perturb(float *logits, int n, Weighting weighting, uint64_t key)
{
	for (int i = 0; i < n; i++)
		logits[i] = logits[i] >= weighting.floor
						? (logits[i] - weighting.top) * weighting.scale + gumbel_noise(key, i)
						: -INFINITY;
}

void
ref_install_sampling(Kernels *kernels)
{
	kernels->argmax = argmax;
	kernels->total_weight = total_weight;
	kernels->keep_above = keep_above;
	kernels->perturb = perturb;
}
