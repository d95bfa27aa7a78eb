/*
 * partials.c
 *		Attention's results for single tiles, and their merge.
 *
 * Merging rounds, so the sum of two halves of a context is not the sum of its tiles in order.
 * Threads that share a context therefore keep each tile's result apart, and one thread merges
 * them for each head, just as the kernel would have.
 */
#include <math.h>

#include "kernels/ref/scalar.h"
#include "model/cpu/state.h"

Partial
cpu_partial(const Cpu *cpu, int tile, int head)
{
	size_t index = (size_t) tile * cpu->config->nheads + head;

	return (Partial){cpu->partials.outputs + index * padded(cpu->config->head_size),
					 cpu->partials.softmax + index};
}

/* Minus zero is the one float whose addition changes nothing, not even a zero's sign. */
void
cpu_clear_partials(const Cpu *cpu, Partial first, int count)
{
	size_t size = padded(cpu->config->head_size);

	for (int i = 0; i < count; i++)
		first.softmax[i] = (Softmax){.exponent = -INFINITY};
	for (float *at = first.outputs; at < first.outputs + count * size; at += SUM_LANES)
		for (int lane = 0; lane < SUM_LANES; lane++)
			at[lane] = -0.0f;
}

/*
 * The kernel's fmaf, in a form that vectorizes on any CPU.  A product with a power of two is exact
 * as a double, and a sum of two floats rounds the same by way of a double as it does directly.
 */
static inline void
merge_lanes(float *restrict total, float old_factor, const float *restrict part, float new_factor)
{
	for (int lane = 0; lane < SUM_LANES; lane++)
		total[lane] = (float) ((double) part[lane] * new_factor + total[lane] * old_factor);
}

void
cpu_merge_partial(const Cpu *cpu, Partial total, Partial tile)
{
	float merged = scalar_max(tile.softmax->exponent, total.softmax->exponent);
	float old_factor = scalar_power_of_two(total.softmax->exponent - merged);
	float new_factor = scalar_power_of_two(tile.softmax->exponent - merged);

	total.softmax->exponent = merged;
	merge_lanes(total.softmax->sums, old_factor, tile.softmax->sums, new_factor);
	for (int at = 0; at < padded(cpu->config->head_size); at += SUM_LANES)
		merge_lanes(total.outputs + at, old_factor, tile.outputs + at, new_factor);
}
