/*
 * label_cache.h
 *		The sets of labels used last, so that what the model makes of each is computed once and not
 *		for every row.  An engine's sets are all LabelTrees or all Centroids.
 */
#ifndef INFER_LABEL_CACHE_H
#define INFER_LABEL_CACHE_H

#include "base/counted.h"
#include "wire/request.h"

#define LABEL_CACHE_SETS 32

typedef struct CachedSet
{
	Slice key; /* in the set's arena */
	Counted *set;
} CachedSet;

/* A zeroed one is empty.  The entry used last comes first. */
typedef struct LabelCache
{
	CachedSet entries[LABEL_CACHE_SETS];
} LabelCache;

/* All of a request that shapes its set, which is everything but the row. */
extern bool label_cache_key(const WireRequest *request, Arena *arena, Slice *key, InferError *err);
/* The set lasts until the next label_cache_add(). */
extern void *label_cache_find(LabelCache *cache, Slice key);
/* Takes over the reference to a new set, even if it fails. */
extern bool label_cache_add(LabelCache *cache, Slice key, Counted *set, InferError *err);
extern void label_cache_free(LabelCache *cache);

#endif
