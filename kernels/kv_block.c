/*
 * kv_block.c
 *		Writes one position into a block of the cache.
 */
#include "kernels/kv_block.h"

#include "kernels/ref/scalar.h"

static void
store_f16(char *block, KvSide side, int slot, const Half *x)
{
	Half *halves = (Half *) block;

	if (side == KV_VALUES)
		memcpy(halves + kv_index(side, slot, 0, KV_BLOCK_DIMENSIONS), x,
			   KV_BLOCK_DIMENSIONS * sizeof(Half));
	else
		for (int i = 0; i < KV_BLOCK_DIMENSIONS; i++)
			halves[kv_index(side, slot, i, KV_BLOCK_DIMENSIONS)] = x[i];
}

/* Integers from "least" to -least - 1.  The value of greatest magnitude gets the long end. */
static Half
quantize_position(const Half *x, int least, int8_t *q)
{
	Half extreme = 0;
	Half scale;
	float inverse;

	for (int i = 0; i < KV_BLOCK_DIMENSIONS; i++)
		if ((x[i] & 0x7fff) > (extreme & 0x7fff))
			extreme = x[i];
	scale = float_to_half(half_to_float(extreme) / (float) least);
	inverse = (scale & 0x7fff) != 0 ? 1 / half_to_float(scale) : 0;
	for (int i = 0; i < KV_BLOCK_DIMENSIONS; i++)
		q[i] = (int8_t) scalar_round(
			scalar_clamp(half_to_float(x[i]) * inverse, (float) least, (float) (-least - 1)));
	return scale;
}

static void
store_q8_0(char *bytes, KvSide side, int slot, const Half *x)
{
	KvBlockQ8 *block = (KvBlockQ8 *) bytes;
	int8_t q[KV_BLOCK_DIMENSIONS];

	block->scales[slot] = quantize_position(x, -128, q);
	for (int i = 0; i < KV_BLOCK_DIMENSIONS; i++)
		block->q[kv_index(side, slot, i, KV_BLOCK_DIMENSIONS)] = q[i];
}

static void
store_q4_0(char *bytes, KvSide side, int slot, const Half *x)
{
	KvBlockQ4 *block = (KvBlockQ4 *) bytes;
	int8_t q[KV_BLOCK_DIMENSIONS];

	block->scales[slot] = quantize_position(x, -8, q);
	for (int i = 0; i < 16; i++)
		block->q[kv_index(side, slot, i, 16)] = (uint8_t) ((q[i] + 8) | (q[i + 16] + 8) << 4);
}

const KvTypeInfo kv_types[KV_TYPES] = {
	[KV_F16] = {"f16", KV_BLOCK_FLOATS * sizeof(Half), store_f16},
	[KV_Q8_0] = {"q8_0", sizeof(KvBlockQ8), store_q8_0},
	[KV_Q4_0] = {"q4_0", sizeof(KvBlockQ4), store_q4_0},
};
