/*
 * alloc.h
 *		The engine's one way to the heap, so that tests can count allocations and fail them.
 */
#ifndef INFER_ALLOC_H
#define INFER_ALLOC_H

#include "base/error.h"

/* Zeroed room for count items.  Each of these returns NULL and fills err if it fails. */
extern void *infer_alloc(size_t count, size_t size, InferError *err);
/* The same, starting on a cache line.  For large buffers: pages are taken as they are touched. */
extern void *infer_alloc_aligned(size_t count, size_t size, InferError *err);
/* New room is not zeroed.  On failure the old block is still valid. */
extern void *infer_realloc(void *block, size_t count, size_t size, InferError *err);

extern void infer_free(void *block);
extern void infer_free_aligned(void *block);

/* If set, this is asked before each allocation, and refuses it by returning false. */
extern bool (*infer_alloc_hook)(size_t bytes);

#endif
