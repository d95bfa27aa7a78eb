/*
 * memory.c
 *		Takes memory from the driver and the heap, and keeps a list of it.
 */
#include "model/cuda/memory.h"

#include "base/alloc.h"

/* The driver maps memory in these, and packs only small blocks together. */
#define DEVICE_PAGE_BYTES ((size_t) 2 << 20)

typedef struct MemoryBlock
{
	struct MemoryBlock *next;
	DriverAddress device;
	void *pinned;
	void *plain;
} MemoryBlock;

static void *
allocate(Gpu *gpu, size_t count, size_t size)
{
	void *block = infer_alloc(count, size, &gpu->failure);

	gpu->failed = block == NULL;
	return block;
}

static MemoryBlock *
add_block(GpuMemory *memory)
{
	MemoryBlock *block;

	if (memory->gpu == NULL || memory->gpu->failed ||
		(block = allocate(memory->gpu, 1, sizeof(MemoryBlock))) == NULL)
		return NULL;
	block->next = memory->blocks;
	return memory->blocks = block;
}

void *
memory_on_device(GpuMemory *memory, size_t bytes)
{
	MemoryBlock *block = add_block(memory);

	bytes = MAX_OF(bytes, 1);
	memory->device_bytes +=
		ROUND_UP(bytes, bytes > DEVICE_PAGE_BYTES / 2 ? DEVICE_PAGE_BYTES : 512);
	return block != NULL && GPU_CALL(memory->gpu, cuMemAlloc, &block->device, bytes)
			   ? (void *) (uintptr_t) block->device
			   : NULL;
}

void *
memory_pinned(GpuMemory *memory, size_t bytes)
{
	MemoryBlock *block = add_block(memory);

	return block != NULL &&
				   GPU_CALL(memory->gpu, cuMemHostAlloc, &block->pinned, MAX_OF(bytes, 1), 0)
			   ? block->pinned
			   : NULL;
}

void *
memory_plain(GpuMemory *memory, size_t count, size_t size)
{
	MemoryBlock *block = add_block(memory);

	return block != NULL ? block->plain = allocate(memory->gpu, count, size) : NULL;
}

Mirror
memory_mirror(GpuMemory *memory, size_t count, size_t size)
{
	Mirror mirror = {.host = memory_pinned(memory, count * size)};

	mirror.device = memory_on_device(memory, count * size);
	return mirror;
}

void
memory_free(GpuMemory *memory)
{
	MemoryBlock *block;

	/* After a failure the checked call does nothing, but work may still be queued. */
	if (memory->blocks != NULL && !gpu_wait(memory->gpu))
		memory->gpu->driver.cuStreamSynchronize(memory->gpu->stream);
	while ((block = memory->blocks) != NULL)
	{
		memory->blocks = block->next;
		if (block->device != 0)
			memory->gpu->driver.cuMemFree(block->device);
		if (block->pinned != NULL)
			memory->gpu->driver.cuMemFreeHost(block->pinned);
		infer_free(block->plain);
		infer_free(block);
	}
}
