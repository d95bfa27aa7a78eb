/*
 * kv_block.h
 *		How keys and values lie in the cache.
 *
 * A block holds 32 dimensions of one head for a tile of 32 positions.  Values have a row for
 * each position.  Keys are transposed, with a row for each dimension, so both halves of
 * attention are the same product: a vector of weights times the rows of a block.
 *
 * Whatever has been stored is finite, so a slot with stale contents is harmless at weight 0.
 */
#ifndef INFER_KV_BLOCK_H
#define INFER_KV_BLOCK_H

#include <stddef.h>

#include "kernels/half.h"

#define TILE_KEYS 32
#define KV_BLOCK_DIMENSIONS 32
#define KV_BLOCK_FLOATS ((size_t) TILE_KEYS * KV_BLOCK_DIMENSIONS)

typedef enum KvType
{
	KV_F16,
	KV_Q8_0,
	KV_Q4_0,
	KV_TYPES
} KvType;

typedef enum KvSide
{
	KV_KEYS,
	KV_VALUES
} KvSide;

/* Each position has its own scale, so storing one never changes another. */
typedef struct KvBlockQ8
{
	Half scales[TILE_KEYS];
	int8_t q[KV_BLOCK_FLOATS];
} KvBlockQ8;

/* A byte holds dimensions i (low) and i + 16 of one position: scale * (nibble - 8). */
typedef struct KvBlockQ4
{
	Half scales[TILE_KEYS];
	uint8_t q[KV_BLOCK_FLOATS / 2];
} KvBlockQ4;

typedef struct KvTypeInfo
{
	const char *name;
	size_t block_bytes;
	/* Writes the 32 dimensions of one position. */
	void (*store)(char *block, KvSide side, int slot, const Half *x);
} KvTypeInfo;

extern const KvTypeInfo kv_types[KV_TYPES];

/* Where item i of a position lies in a block that has "count" items for each position. */
static inline size_t
kv_index(KvSide side, int slot, int i, int count)
{
	return side == KV_KEYS ? (size_t) i * TILE_KEYS + slot : (size_t) slot * count + i;
}

#endif
