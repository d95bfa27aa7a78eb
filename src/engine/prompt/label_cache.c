/*
 * label_cache.c
 *		The label trees used last.
 */
#include "engine/prompt/label_cache.h"

bool
label_cache_key(const WireRequest *request, Arena *arena, Slice *key, InferError *err)
{
	WireRequest constant = *request;
	char *bytes;

	constant.fields[WIRE_INPUT] = (Slice){0};
	constant.params = (WireParams){
		.kind = request->params.kind == WIRE_JUDGE ? WIRE_JUDGE : WIRE_SCORES,
		.scope = request->params.scope,
	};
	key->len = wire_request_size(&constant);
	key->data = bytes = arena_alloc(arena, key->len, 1, err);
	if (bytes != NULL)
		wire_request_encode(&constant, bytes);
	return bytes != NULL;
}

static void
put_first(LabelCache *cache, CachedTree entry, size_t vacated)
{
	memmove(cache->entries + 1, cache->entries, vacated * sizeof(CachedTree));
	cache->entries[0] = entry;
}

LabelTree *
label_cache_find(LabelCache *cache, Slice key)
{
	for (size_t i = 0; i < LABEL_CACHE_TREES; i++)
		if (slice_equal(cache->entries[i].key, key))
		{
			put_first(cache, cache->entries[i], i);
			return cache->entries[0].tree;
		}
	return NULL;
}

bool
label_cache_add(LabelCache *cache, Slice key, LabelTree *tree, InferError *err)
{
	CachedTree entry = {{arena_copy(&tree->arena, key, err), key.len}, tree};

	if (entry.key.data == NULL)
	{
		label_tree_release(tree);
		return false;
	}
	label_tree_release(cache->entries[LABEL_CACHE_TREES - 1].tree);
	put_first(cache, entry, LABEL_CACHE_TREES - 1);
	return true;
}

void
label_cache_free(LabelCache *cache)
{
	for (size_t i = 0; i < LABEL_CACHE_TREES; i++)
		label_tree_release(cache->entries[i].tree);
	*cache = (LabelCache){0};
}
