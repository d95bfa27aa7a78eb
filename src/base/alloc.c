/*
 * alloc.c
 *		The engine's one way to the heap.
 */
#include "base/alloc.h"

#include <stdlib.h>

bool (*infer_alloc_hook)(size_t bytes);

/* The bytes to ask for, or 0 if the request is refused. */
static size_t
permitted_bytes(size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
		return 0;
	if (infer_alloc_hook != NULL && !infer_alloc_hook(bytes))
		return 0;
	return MAX_OF(bytes, 1);
}

static void *
checked(void *block, size_t count, size_t size, InferError *err)
{
	if (block == NULL)
	{
		infer_fail(err, INFER_ERR_OUT_OF_MEMORY, "out of memory in the inference engine");
		infer_detail(err, "Failed on a request for %zu items of %zu bytes.", count, size);
	}
	return block;
}

void *
infer_alloc(size_t count, size_t size, InferError *err)
{
	size_t bytes = permitted_bytes(count, size);

	return checked(bytes > 0 ? calloc(1, bytes) : NULL, count, size, err);
}

/* aligned_alloc would need a memset, which touches every page; calloc does not. */
void *
infer_alloc_aligned(size_t count, size_t size, InferError *err)
{
	size_t bytes = permitted_bytes(count, size);
	unsigned char *block = bytes > 0 ? calloc(1, bytes + CACHE_LINE) : NULL;

	if (block != NULL)
	{
		unsigned char skipped = CACHE_LINE - (uintptr_t) block % CACHE_LINE;

		block += skipped;
		block[-1] = skipped;
	}
	return checked(block, count, size, err);
}

void *
infer_realloc(void *block, size_t count, size_t size, InferError *err)
{
	size_t bytes = permitted_bytes(count, size);

	return checked(bytes > 0 ? realloc(block, bytes) : NULL, count, size, err);
}

void
infer_free(void *block)
{
	free(block);
}

void
infer_free_aligned(void *block)
{
	unsigned char *start = block;

	if (start != NULL)
		free(start - start[-1]);
}
