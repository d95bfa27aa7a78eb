/*
 * kv_slots.c
 *		Moves pages of the KV cache between a GPU and the host.
 */
#include "model/cuda/kv_slots.h"

#define STAGING_BYTES ((size_t) 64 << 20)
/* Until a step needs more, recent pages get this part of the block. */
#define RECENT_PART 4

static void
divide_block(KvSlots *slots, size_t recent_bytes)
{
	TierSlots *recent = &slots->tiers[KV_RECENT];
	TierSlots *stored = &slots->tiers[KV_STORED];

	recent->nslots = slots->ntiers > 1 ? (int) (recent_bytes / recent->bytes) : 0;
	stored->start = recent->nslots * recent->bytes;
	stored->nslots = (int) ((slots->block_bytes - stored->start) / stored->bytes);
	for (int tier = 0; tier < KV_TIERS; tier++)
		slots->tiers[tier].never_used = slots->tiers[tier].nfree = 0;
}

void
kv_slots_init(KvSlots *slots, const BackendSetup *setup, int nlayers, size_t bytes,
			  GpuMemory *memory)
{
	const KvLayout *layout = &setup->layout;

	*slots = (KvSlots){
		.gpu = memory->gpu,
		.block = memory_on_device(memory, bytes),
		.block_bytes = bytes,
		.ntiers = kv_layout_tiers(layout),
		.is_scratch = setup->model->config.architecture->is_encoder,
	};
	for (int i = 0; i < slots->ntiers; i++)
	{
		TierSlots *tier = &slots->tiers[i];

		tier->bytes = layout->page_bytes[i] / layout->nlayers * kv_gpu_layers(layout, nlayers);
		tier->on_host = setup->memory.pages[i] + (layout->page_bytes[i] - tier->bytes);
		tier->host_stride = setup->memory.page_stride[i];
		tier->pages =
			memory_plain(memory, setup->kv_capacity / tier->host_stride + 1, sizeof(Residence));
		tier->free_slots = memory_plain(memory, bytes / tier->bytes, sizeof(int32_t));
		list_init(&tier->by_age);
		slots->staging_stride = tier->bytes;
	}
	slots->max_transfers =
		(int) MIN_OF(STAGING_BYTES / slots->staging_stride + 1, KV_MAX_TRANSFERS);
	slots->staging = memory_pinned(memory, slots->max_transfers * slots->staging_stride);
	divide_block(slots, bytes / RECENT_PART);
}

bool
kv_slots_wait(KvSlots *slots)
{
	bool ok = gpu_wait(slots->gpu);

	for (int i = 0; ok && i < slots->ntransfers; i++)
		if (slots->arrivals[i].to != NULL)
			memcpy(slots->arrivals[i].to, slots->staging + i * slots->staging_stride,
				   slots->arrivals[i].bytes);
	slots->ntransfers = 0;
	return ok;
}

static char *
start_transfer(KvSlots *slots, char *to, size_t bytes)
{
	if (slots->ntransfers == slots->max_transfers)
		kv_slots_wait(slots);
	slots->arrivals[slots->ntransfers].to = to;
	slots->arrivals[slots->ntransfers].bytes = bytes;
	return slots->staging + slots->ntransfers++ * slots->staging_stride;
}

static char *
host_part(const TierSlots *tier, const Residence *page)
{
	return tier->on_host + (page - tier->pages) * tier->host_stride;
}

static size_t
slot_offset(const TierSlots *tier, const Residence *page)
{
	return tier->start + page->slot * tier->bytes;
}

/* The transfer that is taking a page to the host, or -1. */
static int
find_arrival(const KvSlots *slots, const char *to)
{
	for (int i = 0; i < slots->ntransfers; i++)
		if (slots->arrivals[i].to == to)
			return i;
	return -1;
}

static void
give_up_slot(TierSlots *tier, Residence *page)
{
	list_remove(&page->in_use);
	tier->free_slots[tier->nfree++] = page->slot;
	page->has_slot = false;
}

static void
evict_oldest(KvSlots *slots, TierSlots *tier)
{
	Residence *page = LIST_ITEM(tier->by_age.next, Residence, in_use);

	if (!page->is_on_host && !slots->is_scratch)
	{
		gpu_download(slots->gpu, start_transfer(slots, host_part(tier, page), tier->bytes),
					 slots->block + slot_offset(tier, page), tier->bytes);
		page->is_on_host = true;
	}
	give_up_slot(tier, page);
}

/* Stale contents must be finite.  New memory need not be, nor what the other tier has left. */
static void
take_slot(KvSlots *slots, TierSlots *tier, Residence *page)
{
	if (tier->nfree == 0 && tier->never_used == tier->nslots)
		evict_oldest(slots, tier);
	if (tier->nfree > 0)
		page->slot = tier->free_slots[--tier->nfree];
	else
	{
		page->slot = tier->never_used++;
		gpu_clear(slots->gpu, slots->block + slot_offset(tier, page), tier->bytes);
	}
	page->has_slot = true;
	list_append(&tier->by_age, &page->in_use);
}

static void
bring_in(KvSlots *slots, TierSlots *tier, Residence *page)
{
	char *staged;

	take_slot(slots, tier, page);
	if (!page->is_on_host)
		return;
	if (find_arrival(slots, host_part(tier, page)) >= 0)
		kv_slots_wait(slots);
	staged = memcpy(start_transfer(slots, NULL, 0), host_part(tier, page), tier->bytes);
	gpu_upload(slots->gpu, slots->block + slot_offset(tier, page), staged, tier->bytes);
}

void
kv_slots_begin(KvSlots *slots)
{
	slots->round++;
	for (int tier = 0; tier < KV_TIERS; tier++)
		slots->tiers[tier].nwanted = 0;
}

/* The wanted pages become the youngest, so none of them is pushed out for another. */
void
kv_slots_want(KvSlots *slots, KvTier which, int number)
{
	TierSlots *tier = &slots->tiers[which];
	Residence *page = &tier->pages[number];

	if (page->round == slots->round)
		return;
	page->round = slots->round;
	tier->nwanted++;
	if (!page->has_slot)
		return;
	list_remove(&page->in_use);
	list_append(&tier->by_age, &page->in_use);
}

void
kv_slots_settle(KvSlots *slots)
{
	TierSlots *stored = &slots->tiers[KV_STORED];
	TierSlots *recent = &slots->tiers[KV_RECENT];
	size_t recent_bytes = recent->nwanted * recent->bytes;
	size_t bytes = stored->nwanted * stored->bytes + recent_bytes;

	if (slots->gpu->failed ||
		(stored->nwanted <= stored->nslots && recent->nwanted <= recent->nslots))
		return;
	if (bytes > slots->block_bytes)
	{
		gpu_fail(slots->gpu, INFER_ERR_INTERNAL, "a step's pages do not fit the GPU");
		return;
	}
	for (int tier = 0; tier < slots->ntiers; tier++)
		while (!list_is_empty(&slots->tiers[tier].by_age))
			evict_oldest(slots, &slots->tiers[tier]);
	divide_block(slots, recent_bytes + (slots->block_bytes - bytes) / 2);
}

uint32_t
kv_slots_place(KvSlots *slots, KvTier which, int number, bool is_written)
{
	TierSlots *tier = &slots->tiers[which];
	Residence *page = &tier->pages[number];

	if (slots->gpu->failed)
		return 0;
	if (!page->has_slot)
		bring_in(slots, tier, page);
	page->is_on_host &= !is_written;
	return (uint32_t) (slot_offset(tier, page) / PLACE_BYTES);
}

void
kv_slots_copy(KvSlots *slots, KvTier tier, int from, int to)
{
	size_t source;
	size_t target;

	kv_slots_forget(slots, tier, to);
	kv_slots_begin(slots);
	kv_slots_want(slots, tier, from);
	kv_slots_want(slots, tier, to);
	kv_slots_settle(slots);
	source = kv_slots_place(slots, tier, from, false);
	target = kv_slots_place(slots, tier, to, true);
	gpu_copy(slots->gpu, slots->block + target * PLACE_BYTES, slots->block + source * PLACE_BYTES,
			 slots->tiers[tier].bytes);
}

/* Its memory on the host may now go back to the system, so nothing must arrive there. */
void
kv_slots_forget(KvSlots *slots, KvTier which, int number)
{
	TierSlots *tier = &slots->tiers[which];
	Residence *page = &tier->pages[number];
	int arrival = find_arrival(slots, host_part(tier, page));

	if (arrival >= 0)
		slots->arrivals[arrival].to = NULL;
	if (page->has_slot)
		give_up_slot(tier, page);
	page->is_on_host = false;
}
