/*
 * cache.h
 *		Finds and reads the blocks of the KV cache, which are laid out as on the CPU.
 */
#ifndef INFER_CUDA_CACHE_H
#define INFER_CUDA_CACHE_H

#include "kernels/cuda/warp.h"

/* The blocks of one head's keys, which those of its values follow. */
DEVICE char *
find_tile(const DeviceCache *cache, int table, int page, int tier, int kv_head)
{
	size_t place = LOAD(cache->places[table + page * cache->ntiers + tier]);
	size_t tile_bytes = (size_t) 2 * cache->head_blocks * cache->block_bytes[tier];

	return cache->pages + place * PLACE_BYTES + (cache->first_tile + kv_head) * tile_bytes;
}

DEVICE void
read_bytes(const KvBlockQ8 *block, float column[WARP])
{
	const int8_t *q = block->q + LANE;

	UNROLLED
	for (int i = 0; i < WARP; i++)
		column[i] = (float) LOAD(q[i * WARP]);
}

DEVICE void
read_nibbles(const KvBlockQ4 *block, KvSide side, float column[WARP])
{
	const uint8_t *q = block->q + (side == KV_KEYS ? LANE : LANE % 16);

	UNROLLED
	for (int i = 0; i < WARP; i++)
	{
		int both = LOAD(q[side == KV_KEYS ? i % 16 * WARP : i * 16]);

		column[i] = (float) ((both >> (side == KV_KEYS ? i : LANE) / 16 * 4 & 15) - 8);
	}
}

DEVICE void
scale_key(const Half *scales, float column[WARP])
{
	float scale = widen_half(LOAD(scales[LANE]));

	UNROLLED
	for (int i = 0; i < WARP; i++)
		column[i] *= scale;
}

DEVICE void
scale_values(const Half *scales, float column[WARP])
{
	UNROLLED
	for (int i = 0; i < WARP; i += 8)
	{
		Words eight = LOAD(((const Words *) scales)[i / 8]);

		UNROLLED
		for (int j = 0; j < 8; j++)
			column[i + j] *= widen_half(eight.at[j / 2] >> j % 2 * 16);
	}
}

/* A lane gets one key's 32 dimensions, or one dimension of 32 values. */
DEVICE void
read_column(KvType type, const char *block, KvSide side, float column[WARP])
{
	const Half *halves = (const Half *) block; /* in a quantized block, its scales */

	if (type == KV_F16)
	{
		UNROLLED
		for (int i = 0; i < WARP; i++)
			column[i] = widen_half(LOAD((halves + LANE)[i * WARP]));
		return;
	}
	if (type == KV_Q8_0)
		read_bytes((const KvBlockQ8 *) block, column);
	else
		read_nibbles((const KvBlockQ4 *) block, side, column);
	if (side == KV_KEYS)
		scale_key(halves, column);
	else
		scale_values(halves, column);
}

#endif
