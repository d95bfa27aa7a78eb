/*
 * store.h
 *		Norms and rotates queries and keys, and writes keys and values to the cache.
 */
#ifndef INFER_CUDA_STORE_H
#define INFER_CUDA_STORE_H

#include "kernels/cuda/cache.h"

/* The first of the halves with the greatest magnitude. */
DEVICE float
extreme_half(Half half)
{
	int best = warp_max((half & 0x7fff) << 6 | (WARP - 1 - LANE) << 1 | half >> 15);

	return best >> 6 != 0 ? widen_half((uint32_t) (best >> 6 | (best & 1) << 15)) : 0;
}

/* A lane has one dimension. */
DEVICE void
store_quantized(KvType type, char *block, KvSide side, int slot, Half half)
{
	float least = type == KV_Q8_0 ? -128.0f : -8.0f;
	Half scale = narrow_float(extreme_half(half) / least);
	float inverse = (scale & 0x7fff) != 0 ? 1 / widen_half(scale) : 0;
	int q = (int) scalar_round(scalar_clamp(widen_half(half) * inverse, least, -least - 1));

	if (LANE == 0)
		STORE(((Half *) block)[slot], scale);
	if (type == KV_Q8_0)
		STORE(((KvBlockQ8 *) block)->q[kv_index(side, slot, LANE, WARP)], (int8_t) q);
	else
	{
		uint32_t upper = shuffle_xor(q + 8, 16);

		if (LANE < 16)
			STORE(((KvBlockQ4 *) block)->q[kv_index(side, slot, LANE, 16)],
				  (uint8_t) ((uint32_t) (q + 8) | upper << 4));
	}
}

DEVICE void
store_block(const DeviceCache *cache, int kv_head, KvSide side, int index, float x)
{
	const DeviceToken *token = &cache->tokens[BLOCK_Y];
	int position = LOAD(token->position);
	int slot = position % TILE_KEYS;
	Half half = narrow_float(scalar_clamp(x, -HALF_MAX, HALF_MAX));

	for (int tier = 0; tier < cache->ntiers; tier++)
	{
		KvType type = (KvType) cache->types[tier];
		char *block = find_tile(cache, LOAD(token->table), position / TILE_KEYS, tier, kv_head) +
					  ((int) side * cache->head_blocks + index) * cache->block_bytes[tier];

		if (type == KV_F16)
			STORE(((Half *) block)[kv_index(side, slot, LANE, WARP)], half);
		else
			store_quantized(type, block, side, slot, half);
	}
}

DEVICE void
normalize_head(const StoreArguments *a, const float *weights, float *x)
{
	int count = a->cache.head_blocks * WARP;
	float scale =
		rms_scale(sum_lanes(add_to_lane(0, x, count, true)), a->cache.head_size, a->epsilon);

	sync_warp();
	for (int i = LANE; i < count; i += WARP)
		STORE(x[i], LOAD(x[i]) * scale * LOAD(weights[i]));
	sync_warp();
}

DEVICE float
rotated(const StoreArguments *a, const float *x, int i)
{
	const float *cosines = row_of(a->rotations, BLOCK_Y);
	int half = a->rope_size / 2;
	int partner = a->rope_style == ROPE_ADJACENT ? i ^ 1 : i < half ? i + half : i - half;

	return fmaf(LOAD(x[partner]), LOAD(cosines[a->rope_size + i]), LOAD(x[i]) * LOAD(cosines[i]));
}

DEVICE void
rotate_and_store(const StoreArguments *a)
{
	const DeviceCache *cache = &a->cache;
	/* 0 for a query, 1 for a key and 2 for a value. */
	int kind = BLOCK_X < cache->nheads ? 0 : 1 + (BLOCK_X - cache->nheads) / cache->nkv_heads;
	int head = kind == 0 ? BLOCK_X : (BLOCK_X - cache->nheads) % cache->nkv_heads;
	const float *from = row_of(a->projected[kind], BLOCK_Y) + head * cache->head_size;
	const float *norm = kind == 0 ? a->query_norm : kind == 1 ? a->key_norm : NULL;
	int rope_size = kind < 2 && a->rotations.floats != NULL ? a->rope_size : 0;
	int count = cache->head_blocks * WARP;
	float *x = (float *) SHARED;

	UNROLLED_BY(4)
	for (int i = LANE; i < count; i += WARP)
		STORE(x[i], i < cache->head_size ? LOAD(from[i]) : 0);
	sync_warp();
	if (norm != NULL)
		normalize_head(a, norm, x);
	for (int i = LANE; i < count; i += WARP)
	{
		float y = i < rope_size ? rotated(a, x, i) : LOAD(x[i]);

		if (kind == 0)
			STORE(a->queries[((size_t) BLOCK_Y * cache->nheads + head) * count + i],
				  y * a->query_scale);
		else
			store_block(cache, head, kind == 1 ? KV_KEYS : KV_VALUES, i / WARP, y);
	}
}

#endif
