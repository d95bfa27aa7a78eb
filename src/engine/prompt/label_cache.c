/*
 * label_cache.c
 *		The sets of labels used last.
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
		.date = request->params.date,
	};
	key->len = wire_request_size(&constant);
	key->data = bytes = arena_alloc(arena, key->len, 1, err);
	if (bytes != NULL)
		wire_request_encode(&constant, bytes);
	return bytes != NULL;
}

static void
put_first(LabelCache *cache, CachedSet entry, size_t vacated)
{
	memmove(cache->entries + 1, cache->entries, vacated * sizeof(CachedSet));
	cache->entries[0] = entry;
}

void *
label_cache_find(LabelCache *cache, Slice key)
{
	for (size_t i = 0; i < LABEL_CACHE_SETS; i++)
		if (slice_equal(cache->entries[i].key, key))
		{
			put_first(cache, cache->entries[i], i);
			return cache->entries[0].set;
		}
	return NULL;
}

bool
label_cache_add(LabelCache *cache, Slice key, Counted *set, InferError *err)
{
	CachedSet entry = {{arena_copy(&set->arena, key, err), key.len}, set};

	if (entry.key.data == NULL)
	{
		counted_release(set);
		return false;
	}
	counted_release(cache->entries[LABEL_CACHE_SETS - 1].set);
	put_first(cache, entry, LABEL_CACHE_SETS - 1);
	return true;
}

void
label_cache_free(LabelCache *cache)
{
	for (size_t i = 0; i < LABEL_CACHE_SETS; i++)
		counted_release(cache->entries[i].set);
	*cache = (LabelCache){0};
}
