/*
 * sampling.h
 *		The passes over a row of logits.
 */
#include "kernels/simd/functions.h"

static int
argmax(const float *x, int n)
{
	Vec even = vec_set(-INFINITY);
	Vec odd = even;
	float greatest;

	for (int i = 0; i < n; i += 2 * VEC_LANES)
	{
		even = vec_max(vec_load(x + i), even);
		odd = vec_max(vec_load(x + i + VEC_LANES), odd);
	}
	greatest = vec_greatest(vec_max(even, odd));
	for (int i = 0; i < n && greatest > -INFINITY; i += VEC_LANES)
	{
		uint32_t found = mask_bits(vec_at_least(vec_load(x + i), vec_set(greatest)));

		if (found != 0)
			return i + __builtin_ctz(found);
	}
	return 0;
}

INLINE Vec
log_weight(Vec logits, Weighting weighting)
{
	return vec_mul(vec_sub(logits, vec_set(weighting.top)), vec_set(weighting.scale));
}

static float
total_weight(const float *logits, int n, Weighting weighting)
{
	Vec sums = vec_set(0);

	for (int i = 0; i < n; i += VEC_LANES)
	{
		Vec x = vec_load(logits + i);
		Mask counts = vec_at_least(x, vec_set(weighting.floor));

		sums = vec_add(sums, vec_select(counts, vec_exp2(log_weight(x, weighting)), vec_set(0)));
	}
	return vec_sum(sums);
}

static int
keep_above(const float *x, int n, float floor, float *out)
{
	int kept = 0;

	for (int i = 0; i < n; i += VEC_LANES)
		for (uint32_t lanes = mask_bits(vec_at_least(vec_load(x + i), vec_set(floor))); lanes != 0;
			 lanes &= lanes - 1)
			out[kept++] = x[i + __builtin_ctz(lanes)];
	return kept;
}

/* The noise is the negative of this. */
INLINE Vec
log_exponential(uint64_t key, int first_token)
{
	Ints keyed = ints_add(ints_count_up(), ints_set((int32_t) ((uint32_t) key + first_token)));
	Ints hash = ints_mix(ints_xor(ints_mix(keyed), ints_set((int32_t) (key >> 32))));
	Vec uniform =
		vec_mul(vec_from_ints(ints_or(ints_right(hash, 8), ints_set(1))), vec_set(0x1p-24f));

	return vec_log2(vec_sub(vec_set(0), vec_log2(uniform)));
}

static void
perturb(float *logits, int n, Weighting weighting, uint64_t key)
{
	for (int i = 0; i < n; i += VEC_LANES)
	{
		Vec x = vec_load(logits + i);
		Mask counts = vec_at_least(x, vec_set(weighting.floor));
		Vec scores = vec_set(-INFINITY);

		if (mask_bits(counts) != 0)
			scores = vec_select(counts, vec_sub(log_weight(x, weighting), log_exponential(key, i)),
								scores);
		vec_store(logits + i, scores);
	}
}

static void
install_sampling(Kernels *kernels)
{
	kernels->argmax = argmax;
	kernels->total_weight = total_weight;
	kernels->keep_above = keep_above;
	kernels->perturb = perturb;
}
