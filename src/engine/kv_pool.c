/*
 * kv_pool.c
 *		Fixed-size pages of shared memory.
 *
 * A page that is given back keeps its memory for the next taker, who is spared the page faults.
 */
#include "engine/kv_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"

#define MAX_PAGES (1 << 22)

static bool
map_regions(KvPool *pool, int fd, InferError *err)
{
	size_t stored_bytes = pool->regions[KV_STORED].npages * pool->memory.page_stride[KV_STORED];
	size_t bytes =
		stored_bytes + pool->regions[KV_RECENT].npages * pool->memory.page_stride[KV_RECENT];
	char *mapping = MAP_FAILED;

	if (ftruncate(fd, (off_t) bytes) == 0)
		mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapping == MAP_FAILED)
	{
		infer_fail_errno(err, "could not map the KV cache");
		return infer_hint(err, "Lower infer.kv_cache_size.");
	}
	pool->mapped = bytes;
	pool->memory.pages[KV_STORED] = mapping;
	pool->memory.pages[KV_RECENT] = mapping + stored_bytes;
	return true;
}

bool
kv_pool_open(KvPool *pool, const KvLayout *layout, int fd, uint64_t capacity, InferError *err)
{
	size_t system_page = sysconf(_SC_PAGESIZE);

	*pool = (KvPool){.capacity = capacity};
	for (int tier = 0; tier < KV_TIERS; tier++)
	{
		size_t stride = ROUND_UP(layout->page_bytes[tier], system_page);

		pool->memory.page_stride[tier] = stride;
		pool->capacity = MIN_OF(pool->capacity, stride * MAX_PAGES);
	}
	pool->limit = pool->capacity;
	for (int tier = 0; tier < kv_layout_tiers(layout); tier++)
	{
		KvRegion *region = &pool->regions[tier];

		region->npages = (int) MAX_OF(pool->capacity / pool->memory.page_stride[tier], 1);
		region->free_pages = infer_alloc(region->npages, sizeof(int32_t), err);
		if (region->free_pages == NULL)
			return false;
	}
	return map_regions(pool, fd, err);
}

void
kv_pool_close(KvPool *pool)
{
	if (pool->mapped > 0)
		munmap(pool->memory.pages[KV_STORED], pool->mapped);
	for (int tier = 0; tier < KV_TIERS; tier++)
		infer_free(pool->regions[tier].free_pages);
	*pool = (KvPool){0};
}

int32_t
kv_pool_take(KvPool *pool, KvTier tier)
{
	KvRegion *region = &pool->regions[tier];
	size_t bytes = pool->memory.page_stride[tier];

	if (region->nspare > 0)
		return region->free_pages[--region->nspare];
	if (bytes > pool->limit)
		return NO_PAGE;
	kv_pool_shrink(pool, pool->limit - bytes);
	if (pool->held + bytes > pool->limit)
		return NO_PAGE;
	pool->held += bytes;
	return region->nvacant > 0 ? region->free_pages[region->npages - region->nvacant--]
							   : region->never_used++;
}

void
kv_pool_give(KvPool *pool, KvTier tier, int32_t page)
{
	KvRegion *region = &pool->regions[tier];

	region->free_pages[region->nspare++] = page;
	if (pool->device != NULL)
		pool->device->ops->forget_page(pool->device, tier, page);
}

void
kv_pool_shrink(KvPool *pool, uint64_t bytes)
{
	for (int tier = 0; tier < KV_TIERS; tier++)
	{
		KvRegion *region = &pool->regions[tier];
		size_t stride = pool->memory.page_stride[tier];

		while (pool->held > bytes && region->nspare > 0)
		{
			int32_t page = region->free_pages[--region->nspare];

			madvise(pool->memory.pages[tier] + page * stride, stride, MADV_REMOVE);
			region->free_pages[region->npages - ++region->nvacant] = page;
			pool->held -= stride;
		}
	}
}
