/*
 * kv_layout.h
 *		The shape of a page of the KV cache.
 *
 * A page holds one tile of positions for the whole model: for each layer and KV head, the blocks
 * of its keys and then those of its values.
 *
 * A quantized cache with a window keeps each position twice while it is recent.  A query at
 * position p reads F16 from the start of p's window on, and quantized before it.  That depends on
 * p alone, so an answer does not depend on how its prompt was cut up or cached.
 *
 * An encoder never reads a layer's keys again once it is past that layer.  Its pages are F16, and
 * have room for one layer, which all of them use in turn.
 */
#ifndef INFER_KV_LAYOUT_H
#define INFER_KV_LAYOUT_H

#include "model/model.h"

#define PAGE_TOKENS TILE_KEYS

typedef enum KvTier
{
	KV_STORED,
	KV_RECENT, /* used only if there is a window */
	KV_TIERS
} KvTier;

typedef struct KvLayout
{
	KvType types[KV_TIERS];
	int window;		 /* a multiple of PAGE_TOKENS, or 0 for none */
	int head_blocks; /* that a head fills, padded with zeros */
	int nkv_heads;
	int nlayers;
	size_t tile_bytes[KV_TIERS]; /* of one head's keys and values */
	size_t page_bytes[KV_TIERS];
} KvLayout;

static inline KvLayout
kv_layout(const ModelConfig *config, KvType type, int window)
{
	bool is_encoder = config->architecture->is_encoder;
	KvLayout layout = {
		.types = {is_encoder ? KV_F16 : type, KV_F16},
		.window = is_encoder || type == KV_F16 ? 0 : window,
		.head_blocks = DIVIDE_UP(config->head_size, KV_BLOCK_DIMENSIONS),
		.nkv_heads = config->nkv_heads,
		.nlayers = is_encoder ? 1 : config->nlayers,
	};

	for (int tier = 0; tier < KV_TIERS; tier++)
	{
		layout.tile_bytes[tier] = kv_types[layout.types[tier]].block_bytes * layout.head_blocks * 2;
		layout.page_bytes[tier] = layout.tile_bytes[tier] * config->nkv_heads * layout.nlayers;
	}
	return layout;
}

static inline int
kv_layout_tiers(const KvLayout *layout)
{
	return layout->window > 0 ? 2 : 1;
}

/* The first page of a sequence that a query at this position reads from KV_RECENT. */
static inline int
kv_first_recent_page(const KvLayout *layout, int position)
{
	return layout->window > 0 ? (position - position % layout->window) / PAGE_TOKENS : INT32_MAX;
}

/* Where pages lie in this process. */
typedef struct KvMemory
{
	char *pages[KV_TIERS];
	size_t page_stride[KV_TIERS];
} KvMemory;

#endif
