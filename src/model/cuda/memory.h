/*
 * memory.h
 *		Blocks of device, pinned and plain memory that are freed together.
 *
 * A failure to allocate counts as the GPU's, so a caller takes all that it needs and looks once.
 */
#ifndef INFER_CUDA_MEMORY_H
#define INFER_CUDA_MEMORY_H

#include "model/cuda/gpu.h"

typedef struct GpuMemory
{
	Gpu *gpu;			   /* if NULL, nothing is taken, and the bytes are only counted */
	uint64_t device_bytes; /* as the driver is likely to round them */
	struct MemoryBlock *blocks;
} GpuMemory;

/* A buffer that is filled on one side and copied to the other. */
typedef struct Mirror
{
	void *host;
	void *device;
} Mirror;

/* Each gives NULL if it fails or only counts.  Only plain memory is zeroed. */
extern void *memory_on_device(GpuMemory *memory, size_t bytes);
extern void *memory_pinned(GpuMemory *memory, size_t bytes);
extern void *memory_plain(GpuMemory *memory, size_t count, size_t size);
extern Mirror memory_mirror(GpuMemory *memory, size_t count, size_t size);

/* Waits for the GPU first, which may still be using it. */
extern void memory_free(GpuMemory *memory);

#endif
