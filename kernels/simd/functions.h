/*
 * functions.h
 *		The functions of ref/scalar.h, for sixteen values.
 */
#ifndef INFER_SIMD_FUNCTIONS_H
#define INFER_SIMD_FUNCTIONS_H

INLINE Vec
vec_clamp(Vec x, float least, float most)
{
	return vec_min(vec_max(x, vec_set(least)), vec_set(most));
}

INLINE Vec
vec_abs(Vec x)
{
	return vec_from_bits(ints_and(vec_bits(x), ints_set(INT32_MAX)));
}

INLINE Vec
vec_polynomial(const float *terms, int nterms, Vec x)
{
	Vec sum = vec_set(terms[0]);

	UNROLLED
	for (int i = 1; i < nterms; i++)
		sum = vec_fma(sum, x, vec_set(terms[i]));
	return sum;
}

/* For x that is at most EXP2_LIMIT. */
INLINE Vec
vec_exp2_bounded(Vec x)
{
	Vec clamped = vec_max(x, vec_set(-EXP2_LIMIT));
	Vec biased = vec_add(clamped, vec_set(ROUNDING_BIAS));
	Vec rest = vec_sub(clamped, vec_sub(biased, vec_set(ROUNDING_BIAS)));
	Vec power = vec_polynomial(exp2_terms, NTERMS(exp2_terms), rest);

	return vec_from_bits(ints_add(vec_bits(power), ints_left(vec_bits(biased), 23)));
}

INLINE Vec
vec_exp2(Vec x)
{
	return vec_exp2_bounded(vec_min(vec_set(EXP2_LIMIT), x));
}

INLINE Vec
vec_log2(Vec x)
{
	Ints exponent = ints_right_signed(ints_sub(vec_bits(x), ints_set(SQRT_HALF_BITS)), 23);
	Vec rest = vec_sub(vec_from_bits(ints_sub(vec_bits(x), ints_left(exponent, 23))), vec_set(1));

	return vec_fma(vec_polynomial(log2_terms, NTERMS(log2_terms), rest), rest,
				   vec_from_ints(exponent));
}

INLINE Ints
ints_mix(Ints x)
{
	x = ints_mul(ints_xor(x, ints_right(x, 16)), ints_set((int32_t) MIX_FIRST));
	x = ints_mul(ints_xor(x, ints_right(x, 13)), ints_set((int32_t) MIX_SECOND));
	return ints_xor(x, ints_right(x, 16));
}

/* Fills the block.  Each half's integers and their sum are left for the level's own forms. */
INLINE void
quantize_block(const float *x, ActivationBlock *out, Ints q[2], int sums[2])
{
	Vec halves[2] = {vec_load(x), vec_load(x + VEC_LANES)};
	Vec magnitudes = vec_max(vec_abs(halves[1]), vec_max(vec_abs(halves[0]), vec_set(0)));
	float scale = scalar_activation_scale(vec_greatest(magnitudes));
	Vec inverse = vec_set(scale > 0 ? 1 / scale : 0);

	out->scale = scale;
	UNROLLED
	for (size_t half = 0; half < 2; half++)
	{
		q[half] = vec_to_ints(vec_clamp(vec_mul(halves[half], inverse), -127, 127));
		ints_store_int8(out->q + half * VEC_LANES, q[half]);
		sums[half] = (int) vec_sum(vec_from_ints(q[half]));
		out->half_totals[half] = (float) sums[half] * scale;
	}
	out->total = (float) (sums[0] + sums[1]) * scale;
}

#endif
