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
center(const float *x, int n, int width, float *out)
{
	Vec sums = vec_set(0);
	Vec mean;

	for (int i = 0; i < n; i += VEC_LANES)
		sums = vec_add(sums, vec_load(x + i));
	mean = vec_set(vec_sum(sums) / (float) width);
	for (int i = 0; i < n; i += VEC_LANES)
		vec_store(out + i, vec_sub(vec_load(x + i), mean));
	memset(out + width, 0, (n - width) * sizeof(float));
}

INLINE void
activate(const float *terms, int nterms, float *x, const float *factors, int n)
{
	for (int i = 0; i < n; i += VEC_LANES)
	{
		Vec v = vec_load(x + i);
		Vec slope = vec_polynomial(terms, nterms, vec_min(vec_mul(v, v), vec_set(GELU_MAX_SQUARE)));
		Vec y = vec_div(v, vec_add(vec_set(1), vec_exp2(vec_mul(v, slope))));

		vec_store(x + i, factors != NULL ? vec_mul(y, vec_load(factors + i)) : y);
	}
}

ACTIVATION_KERNEL(silu)
ACTIVATION_KERNEL(gelu_tanh)
ACTIVATION_KERNEL(gelu)

static void
soft_cap(float *x, float cap, int n)
{
	Vec slope = vec_set(2 * LOG2E_FLOAT / cap);

	for (int i = 0; i < n; i += VEC_LANES)
	{
		Vec divisor = vec_add(vec_set(1), vec_exp2(vec_mul(vec_load(x + i), slope)));

		vec_store(x + i, vec_sub(vec_set(cap), vec_div(vec_set(2 * cap), divisor)));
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
rotate_halves(float *x, const float *cosines, const float *sines, int size)
{
	int i = 0;
	int j = size / 2;

	for (; j + VEC_LANES <= size; i += VEC_LANES, j += VEC_LANES)
	{
		Vec first = vec_load(x + i);
		Vec second = vec_load(x + j);

		vec_store(x + i,
				  vec_fma(second, vec_load(sines + i), vec_mul(first, vec_load(cosines + i))));
		vec_store(x + j,
				  vec_fma(first, vec_load(sines + j), vec_mul(second, vec_load(cosines + j))));
	}
	for (; j < size; i++, j++)
		scalar_rotate(x, cosines, sines, i, j);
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
	kernels->center = center;
	kernels->activate[ACTIVATION_SILU] = silu;
	kernels->activate[ACTIVATION_GELU_TANH] = gelu_tanh;
	kernels->activate[ACTIVATION_GELU] = gelu;
	kernels->soft_cap = soft_cap;
	kernels->rotate[ROPE_ADJACENT] = rotate_adjacent;
	kernels->rotate[ROPE_HALVES] = rotate_halves;
	kernels->narrow = narrow;
}
