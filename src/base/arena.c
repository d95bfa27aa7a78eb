/*
 * arena.c
 *		Many small allocations that are freed together.
 */
#include "base/arena.h"

#include "base/alloc.h"

#define MIN_CHUNK_BYTES 4096
#define MAX_CHUNK_BYTES (1 << 20)

/* ASan sees only whole chunks, unless it is told where their blocks end, as in the fuzzers. */
#ifdef ARENA_GUARDS
#include <sanitizer/asan_interface.h>
#define GUARD_BYTES 1
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void) 0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void) 0)
#define GUARD_BYTES 0
#endif

typedef struct ArenaChunk
{
	struct ArenaChunk *previous;
	_Alignas(max_align_t) char bytes[];
} ArenaChunk;

/* Chunks double in size, so a small arena stays small and a large one makes few calls. */
static bool
add_chunk(Arena *arena, size_t needed, InferError *err)
{
	size_t usual = MIN_OF(MAX_OF(arena->reserved, MIN_CHUNK_BYTES), MAX_CHUNK_BYTES);
	size_t bytes = MAX_OF(needed, usual);
	ArenaChunk *chunk = infer_alloc(1, sizeof(ArenaChunk) + bytes, err);

	if (chunk == NULL)
		return false;
	ASAN_POISON_MEMORY_REGION(chunk->bytes, bytes);
	chunk->previous = arena->chunks;
	*arena = (Arena){chunk, chunk->bytes, bytes, arena->reserved + bytes};
	return true;
}

void *
arena_alloc(Arena *arena, size_t count, size_t size, InferError *err)
{
	size_t bytes;
	void *block;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
		bytes = PTRDIFF_MAX; /* which the heap refuses in its own words */
	bytes = ROUND_UP(MAX_OF(bytes + GUARD_BYTES, 1), _Alignof(max_align_t));
	if (bytes > arena->left && !add_chunk(arena, bytes, err))
		return NULL;
	block = arena->next;
	ASAN_UNPOISON_MEMORY_REGION(block, count * size);
	arena->next += bytes;
	arena->left -= bytes;
	return block;
}

char *
arena_copy(Arena *arena, Slice text, InferError *err)
{
	char *copy = arena_alloc(arena, text.len + 1, 1, err);

	if (copy != NULL && text.len > 0)
		memcpy(copy, text.data, text.len);
	return copy;
}

void
arena_free(Arena *arena)
{
	while (arena->chunks != NULL)
	{
		ArenaChunk *chunk = arena->chunks;

		arena->chunks = chunk->previous;
		infer_free(chunk);
	}
	*arena = (Arena){0};
}
