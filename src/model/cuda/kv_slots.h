/*
 * kv_slots.h
 *		The GPU's layers of the KV cache's pages: on the GPU while there is room, else on the host.
 *
 * The engine deals in host pages and knows nothing of this.  The GPU's layers are the end of such a
 * page, which is touched only if the page is ever pushed out, least recently used first.  The two
 * tiers share one block of device memory, and the line between them moves if a step needs that.
 */
#ifndef INFER_CUDA_KV_SLOTS_H
#define INFER_CUDA_KV_SLOTS_H

#include "base/list.h"
#include "model/backend_setup.h"
#include "model/cuda/memory.h"

#define KV_MAX_TRANSFERS 64

typedef struct Residence
{
	Link in_use; /* while it has a slot */
	uint64_t round;
	int32_t slot;
	bool has_slot;
	bool is_on_host; /* as it is now, or will be after the next wait */
} Residence;

typedef struct TierSlots
{
	Residence *pages;
	char *on_host; /* the GPU's part of the first page */
	size_t host_stride;
	size_t bytes; /* of that part */
	size_t start; /* of its slots in the block */
	int nslots;
	int never_used; /* slots from this one on */
	int nfree;
	int32_t *free_slots;
	Link by_age;
	int nwanted;
} TierSlots;

typedef struct KvSlots
{
	Gpu *gpu;
	char *block;
	size_t block_bytes;
	int ntiers;
	bool is_scratch; /* an encoder's pages last for one layer, and are never saved */
	TierSlots tiers[KV_TIERS];
	uint64_t round;

	/* Pages pass through pinned memory.  An arrival is where one goes after the next wait. */
	char *staging;
	size_t staging_stride;
	int max_transfers;
	int ntransfers;
	struct
	{
		char *to; /* NULL for an upload */
		size_t bytes;
	} arrivals[KV_MAX_TRANSFERS];
} KvSlots;

/* Of the layers in a page, how many are the GPU's. */
static inline int
kv_gpu_layers(const KvLayout *layout, int nlayers)
{
	return MIN_OF(nlayers, layout->nlayers);
}

extern void kv_slots_init(KvSlots *slots, const BackendSetup *setup, int nlayers, size_t bytes,
						  GpuMemory *memory);

/* A round names the pages that it needs together, settles, and then asks where each one is. */
extern void kv_slots_begin(KvSlots *slots);
extern void kv_slots_want(KvSlots *slots, KvTier which, int number);
extern void kv_slots_settle(KvSlots *slots);
extern uint32_t kv_slots_place(KvSlots *slots, KvTier which, int number, bool is_written);

extern void kv_slots_copy(KvSlots *slots, KvTier tier, int from, int to);
extern void kv_slots_forget(KvSlots *slots, KvTier which, int number);
/* Waits for the GPU, and takes in the pages that have left it. */
extern bool kv_slots_wait(KvSlots *slots);

#endif
