/*
 * label_cache.h
 *		The label trees used last, so that each one's bias is measured once and not for every row.
 */
#ifndef INFER_LABEL_CACHE_H
#define INFER_LABEL_CACHE_H

#include "engine/job/label_tree.h"
#include "wire/request.h"

#define LABEL_CACHE_TREES 32

typedef struct CachedTree
{
	Slice key; /* in the tree's arena */
	LabelTree *tree;
} CachedTree;

/* A zeroed one is empty.  The entry used last comes first. */
typedef struct LabelCache
{
	CachedTree entries[LABEL_CACHE_TREES];
} LabelCache;

/* All of a request that shapes its tree, which is everything but the row. */
extern bool label_cache_key(const WireRequest *request, Arena *arena, Slice *key, InferError *err);
/* The tree lasts until the next label_cache_add(). */
extern LabelTree *label_cache_find(LabelCache *cache, Slice key);
/* Takes over the reference to a new tree, even if it fails. */
extern bool label_cache_add(LabelCache *cache, Slice key, LabelTree *tree, InferError *err);
extern void label_cache_free(LabelCache *cache);

#endif
