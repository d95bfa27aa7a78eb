/*
 * arena.h
 *		Many small allocations that are freed together.
 */
#ifndef INFER_ARENA_H
#define INFER_ARENA_H

#include "base/error.h"
#include "base/slice.h"

/* A zeroed Arena is empty and ready for use. */
typedef struct Arena
{
	struct ArenaChunk *chunks;
	char *next;
	size_t left;
	size_t reserved; /* bytes taken from the heap, for callers that enforce a limit */
} Arena;

/* Zeroed room for count items, aligned for any type, or NULL. */
extern void *arena_alloc(Arena *arena, size_t count, size_t size, InferError *err);
/* A copy that ends in a NUL, or NULL. */
extern char *arena_copy(Arena *arena, Slice text, InferError *err);
/* Frees everything and leaves the arena empty. */
extern void arena_free(Arena *arena);

#endif
