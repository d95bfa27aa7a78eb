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

static void
perturb(float *logits, int n, Weighting weighting, uint64_t key)
{
	for (int i = 0; i < n; i++)
		logits[i] = logits[i] >= weighting.floor
						? (logits[i] - weighting.top) * weighting.scale + scalar_gumbel(key, i)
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
