/*
 * kv_pool.h
 *		Fixed-size pages of shared memory, taken from the operating system as they are used.
 *
 * Each tier has its own region of one sparse file, and both count against one limit.
 */
#ifndef INFER_KV_POOL_H
#define INFER_KV_POOL_H

#include "model/backend.h"

#define NO_PAGE (-1)

typedef struct KvRegion
{
	int npages;
	int never_used; /* pages from this one on */
	int nspare;		/* free pages that still have memory, stacked from the front of free_pages */
	int nvacant;	/* free pages that have none, stacked from its back */
	int32_t *free_pages;
} KvRegion;

typedef struct KvPool
{
	KvMemory memory;
	KvRegion regions[KV_TIERS];
	size_t mapped;
	uint64_t capacity; /* the most that the limit can be */
	uint64_t limit;
	uint64_t held;	 /* bytes of the pages in use and the spare ones */
	Backend *device; /* that keeps pages in memory of its own, or NULL */
} KvPool;

/* Of so many bytes, those that sequences may hold at once.  The rest can keep idle pages. */
static inline uint64_t
kv_pool_usable(const KvPool *pool, uint64_t bytes)
{
	return pool->device != NULL ? MIN_OF(bytes, pool->device->max_used_bytes) : bytes;
}

/* Sizes and maps the file, which should be a memfd.  The limit starts at the capacity. */
extern bool kv_pool_open(KvPool *pool, const KvLayout *layout, int fd, uint64_t capacity,
						 InferError *err);
/* Safe on a zeroed pool, and after a failed open. */
extern void kv_pool_close(KvPool *pool);

/* NO_PAGE if that would pass the limit.  The page's contents are stale, or zeros. */
extern int32_t kv_pool_take(KvPool *pool, KvTier tier);
extern void kv_pool_give(KvPool *pool, KvTier tier, int32_t page);
/* Returns spare pages to the operating system until it holds at most "bytes", or has none. */
extern void kv_pool_shrink(KvPool *pool, uint64_t bytes);

#endif
