/*
 * attention.c
 *		The definition of attention over one tile of keys.
 *
 * A tile's weights and weighted values are computed from that tile alone, against its own
 * greatest score rounded up.  They are then merged into the running result, tiles ascending.
 * Scores are exponents of two, so the factors in a merge are powers of two and cost no rounding.
 */
#include "kernels/ref/ref.h"
#include "kernels/ref/scalar.h"

static void
widen_f16(const char *blocks, int nblocks, KvSide side, float *out)
{
	for (size_t i = 0; i < nblocks * KV_BLOCK_FLOATS; i++)
		out[i] = half_to_float(((const Half *) blocks)[i]);
}

static void
widen_q8_0(const char *blocks, int nblocks, KvSide side, float *out)
{
	const KvBlockQ8 *block = (const KvBlockQ8 *) blocks;

	for (; nblocks-- > 0; block++, out += KV_BLOCK_FLOATS)
		for (int slot = 0; slot < TILE_KEYS; slot++)
			for (int i = 0; i < KV_BLOCK_DIMENSIONS; i++)
			{
				size_t at = kv_index(side, slot, i, KV_BLOCK_DIMENSIONS);

				out[at] = (float) block->q[at] * half_to_float(block->scales[slot]);
			}
}

static void
widen_q4_0(const char *blocks, int nblocks, KvSide side, float *out)
{
	const KvBlockQ4 *block = (const KvBlockQ4 *) blocks;

	for (; nblocks-- > 0; block++, out += KV_BLOCK_FLOATS)
		for (int slot = 0; slot < TILE_KEYS; slot++)
			for (int i = 0; i < KV_BLOCK_DIMENSIONS; i++)
			{
				int nibble = block->q[kv_index(side, slot, i % 16, 16)] >> (i / 16 * 4) & 15;

				out[kv_index(side, slot, i, KV_BLOCK_DIMENSIONS)] =
					(float) (nibble - 8) * half_to_float(block->scales[slot]);
			}
}

/* One FMA chain down a column of rows that are 32 floats long. */
static float
dot_column(const float *weights, const float *column, int depth)
{
	float sum = 0;

	for (int i = 0; i < depth; i++)
		sum = fmaf(column[(size_t) i * TILE_KEYS], weights[i], sum);
	return sum;
}

/* Turns scores into weights, and returns the exponent that they are scaled by. */
static float
weigh(float scores[TILE_KEYS], uint32_t visible)
{
	float exponent = -INFINITY;

	for (int key = 0; key < TILE_KEYS; key++)
		if (visible >> key & 1)
			exponent = scalar_max(scores[key], exponent);
	exponent = ceilf(exponent);
	for (int key = 0; key < TILE_KEYS; key++)
		scores[key] = visible >> key & 1 ? scalar_exp2(scores[key] - exponent) : 0;
	return exponent;
}

static void
attend_query(const Attention *attention, const float *query, Softmax *softmax, float *output)
{
	float weights[TILE_KEYS];
	float exponent;
	float merged;
	float old_factor;
	float new_factor;

	for (int key = 0; key < TILE_KEYS; key++)
		weights[key] = dot_column(query, attention->keys + key, attention->head_size);
	exponent = weigh(weights, softmax->visible);

	merged = scalar_max(exponent, softmax->exponent);
	old_factor = scalar_power_of_two(softmax->exponent - merged);
	new_factor = scalar_power_of_two(exponent - merged);
	softmax->exponent = merged;
	for (int lane = 0; lane < SUM_LANES; lane++)
		softmax->sums[lane] = fmaf(weights[lane] + weights[lane + SUM_LANES], new_factor,
								   softmax->sums[lane] * old_factor);
	for (int i = 0; i < attention->head_size; i++)
	{
		const float *block = attention->values + i / BLOCK_SIZE * KV_BLOCK_FLOATS;
		float mixed = dot_column(weights, block + i % BLOCK_SIZE, TILE_KEYS);

		output[i] = fmaf(mixed, new_factor, output[i] * old_factor);
	}
}

static void
attend(const Attention *attention)
{
	for (size_t i = 0; i < (size_t) attention->count; i++)
		attend_query(attention, attention->queries + i * attention->head_size,
					 &attention->softmax[i], attention->outputs + i * attention->head_size);
}

void
ref_install_attention(Kernels *kernels)
{
	kernels->widen[KV_F16] = widen_f16;
	kernels->widen[KV_Q8_0] = widen_q8_0;
	kernels->widen[KV_Q4_0] = widen_q4_0;
	kernels->attend = attend;
}
