/*
 * memory.c
 *		The emulator's device memory and pinned memory.
 */
#include <stdlib.h>
#include <string.h>

#include "test/cuda/emulator/internal.h"

#define PAGE_BYTES ((size_t) 2 << 20)
/* Filling all of a cache that is meant to be large would take longer than the test. */
#define MAX_POISONED_BYTES ((size_t) 1 << 20)

Region device_regions[MAX_REGIONS];

static Region pinned_regions[MAX_REGIONS];
static size_t used_bytes;
static int next_region; /* numbers go round, so that a stale address stays invalid for long */

static size_t
footprint(size_t size)
{
	return ROUND_UP(size, size > PAGE_BYTES / 2 ? PAGE_BYTES : 512);
}

size_t
device_bytes_free(void)
{
	size_t total = (size_t) settings.memory << 20;

	return total - MIN_OF(used_bytes, total);
}

static bool
fill(Region *region, size_t size)
{
	if (size == 0 || (region->bytes = malloc(size)) == NULL)
		return false;
	region->size = size;
	memset(region->bytes, 0xff, MIN_OF(size, MAX_POISONED_BYTES));
	emulator_counts.allocations++;
	emulator_counts.held++;
	return true;
}

static bool
empty(Region *region)
{
	free(region->bytes);
	*region = (Region){0};
	emulator_counts.held--;
	return true;
}

uintptr_t
device_allocate(size_t size)
{
	for (int i = 0; i < MAX_REGIONS && footprint(size) <= device_bytes_free(); i++)
	{
		uintptr_t number = next_region++ % MAX_REGIONS;

		if (device_regions[number].bytes != NULL)
			continue;
		if (!fill(&device_regions[number], size))
			break;
		used_bytes += footprint(size);
		emulator_counts.device_allocations++;
		return ADDRESS_TAG + (number << OFFSET_BITS);
	}
	return 0;
}

bool
device_free(uintptr_t address)
{
	const char *bytes = device_bytes(address, 1);
	Region *region = &device_regions[(address >> OFFSET_BITS) % MAX_REGIONS];

	if (bytes == NULL || bytes != region->bytes)
		return false;
	used_bytes -= footprint(region->size);
	return empty(region);
}

void *
pinned_allocate(size_t size)
{
	for (Region *region = pinned_regions; region < pinned_regions + MAX_REGIONS; region++)
		if (region->bytes == NULL)
			return fill(region, size) ? region->bytes : NULL;
	return NULL;
}

bool
pinned_free(void *block)
{
	for (Region *region = pinned_regions; region < pinned_regions + MAX_REGIONS; region++)
		if (region->bytes == block && block != NULL)
			return empty(region);
	return false;
}

bool
is_pinned(const void *start, size_t size)
{
	for (const Region *region = pinned_regions; region < pinned_regions + MAX_REGIONS; region++)
	{
		size_t offset = (uintptr_t) start - (uintptr_t) region->bytes;

		if (offset < region->size && size <= region->size - offset)
			return true;
	}
	return false;
}
