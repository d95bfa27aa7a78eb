/*
 * elementwise.c
 *		The definitions of the operations on one row of floats.
 */
#include "kernels/ref/ref.h"
#include "kernels/ref/scalar.h"

/* Halves are added to halves, as a vector unit does it. */
float
kernels_sum_lanes(const float lanes[SUM_LANES])
{
	float sums[SUM_LANES];

	memcpy(sums, lanes, sizeof sums);
	for (int width = SUM_LANES / 2; width > 0; width /= 2)
		for (int i = 0; i < width; i++)
			sums[i] += sums[i + width];
	return sums[0];
}

static void
add(float *x, const float *y, int n)
{
	for (int i = 0; i < n; i++)
		x[i] += y[i];
}

static void
scale_by(float *x, float factor, int n)
{
	for (int i = 0; i < n; i++)
		x[i] *= factor;
}

static void
rms_norm(const float *x, const float *weights, int n, int width, float epsilon, float *out)
{
	float lanes[SUM_LANES] = {0};
	float scale;

	for (int i = 0; i < n; i++)
		lanes[i % SUM_LANES] = fmaf(x[i], x[i], lanes[i % SUM_LANES]);
	scale = 1 / sqrtf(kernels_sum_lanes(lanes) / (float) width + epsilon);
	for (int i = 0; i < n; i++)
		out[i] = x[i] * scale * weights[i];
}

static void
center(const float *x, int n, int width, float *out)
{
	float lanes[SUM_LANES] = {0};
	float mean;

	for (int i = 0; i < n; i++)
		lanes[i % SUM_LANES] += x[i];
	mean = kernels_sum_lanes(lanes) / (float) width;
	for (int i = 0; i < n; i++)
		out[i] = i < width ? x[i] - mean : 0;
}

static void
activate(const float *terms, int nterms, float *x, const float *factors, int n)
{
	for (int i = 0; i < n; i++)
	{
		float slope = scalar_polynomial(terms, nterms, scalar_min(x[i] * x[i], GELU_MAX_SQUARE));
		float y = x[i] / (1 + scalar_exp2(x[i] * slope));

		x[i] = factors != NULL ? y * factors[i] : y;
	}
}

ACTIVATION_KERNEL(silu)
ACTIVATION_KERNEL(gelu_tanh)
ACTIVATION_KERNEL(gelu)

static void
soft_cap(float *x, float cap, int n)
{
	float slope = 2 * LOG2E_FLOAT / cap;

	for (int i = 0; i < n; i++)
		x[i] = cap - 2 * cap / (1 + scalar_exp2(x[i] * slope));
}

static void
rotate_adjacent(float *x, const float *cosines, const float *sines, int size)
{
	for (int i = 0; i < size; i += 2)
		scalar_rotate(x, cosines, sines, i, i + 1);
}

static void
rotate_halves(float *x, const float *cosines, const float *sines, int size)
{
	for (int i = 0; i < size / 2; i++)
		scalar_rotate(x, cosines, sines, i, i + size / 2);
}

static void
narrow(const float *x, int n, Half *out)
{
	for (int i = 0; i < n; i++)
		out[i] = float_to_half(scalar_clamp(x[i], -HALF_MAX, HALF_MAX));
}

void
ref_install_elementwise(Kernels *kernels)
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
