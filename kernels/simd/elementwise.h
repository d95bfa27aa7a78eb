/*
 * elementwise.h
 *		The operations on one row of floats.
 */
#include "kernels/simd/functions.h"

static void
add(float *x, const float *y, int n)
{
	for (int i = 0; i < n; i += VEC_LANES)
		vec_store(x + i, vec_add(vec_load(x + i), vec_load(y + i)));
}

static void
scale_by(float *x, float factor, int n)
{
	for (int i = 0; i < n; i += VEC_LANES)
		vec_store(x + i, vec_mul(vec_load(x + i), vec_set(factor)));
}

static void
rms_norm(const float *x, const float *weights, int n, int width, float epsilon, float *out)
{
	Vec squares = vec_set(0);
	Vec scale;

	for (int i = 0; i < n; i += VEC_LANES)
		squares = vec_fma(vec_load(x + i), vec_load(x + i), squares);
	scale = vec_set(1 / sqrtf(vec_sum(squares) / (float) width + epsilon));
	for (int i = 0; i < n; i += VEC_LANES)
		vec_store(out + i, vec_mul(vec_mul(vec_load(x + i), scale), vec_load(weights + i)));
}

static void
silu_gate(float *gate, const float *up, int n)
{
	for (int i = 0; i < n; i += VEC_LANES)
	{
		Vec x = vec_load(gate + i);
		Vec divisor = vec_add(vec_set(1), vec_exp2(vec_mul(x, vec_set(-LOG2E_FLOAT))));

		vec_store(gate + i, vec_mul(vec_div(x, divisor), vec_load(up + i)));
	}
}

static void
rotate_adjacent(float *x, const float *cosines, const float *sines, int size)
{
	int i = 0;

	for (; i + VEC_LANES <= size; i += VEC_LANES)
	{
		Vec v = vec_load(x + i);

		vec_store(x + i, vec_fma(vec_swap_pairs(v), vec_load(sines + i),
								 vec_mul(v, vec_load(cosines + i))));
	}
	for (; i < size; i += 2)
		scalar_rotate(x, cosines, sines, i, i + 1);
}

static void
narrow(const float *x, int n, Half *out)
{
	for (int i = 0; i < n; i += VEC_LANES)
		vec_store_half(out + i, vec_clamp(vec_load(x + i), -HALF_MAX, HALF_MAX));
}

static void
install_elementwise(Kernels *kernels)
{
	kernels->add = add;
	kernels->scale = scale_by;
	kernels->rms_norm = rms_norm;
	kernels->silu_gate = silu_gate;
	kernels->rotate[ROPE_ADJACENT] = rotate_adjacent;
	kernels->narrow = narrow;
}
