/*
 * counted.h
 *		The head of a struct that lasts until its last holder, on any thread, lets go.
 */
#ifndef INFER_COUNTED_H
#define INFER_COUNTED_H

#include <stdatomic.h>

#include "base/alloc.h"
#include "base/arena.h"

typedef struct Counted
{
	atomic_int references;
	Arena arena; /* holds all that the struct points to */
} Counted;

/* A zeroed struct of "size" bytes that starts with a Counted.  The caller holds it. */
static inline void *
counted_create(size_t size, InferError *err)
{
	Counted *counted = infer_alloc(1, size, err);

	if (counted != NULL)
		atomic_init(&counted->references, 1);
	return counted;
}

static inline void *
counted_hold(Counted *counted)
{
	atomic_fetch_add(&counted->references, 1);
	return counted;
}

static inline void
counted_release(Counted *counted)
{
	if (counted == NULL || atomic_fetch_sub(&counted->references, 1) > 1)
		return;
	arena_free(&counted->arena);
	infer_free(counted);
}

#endif
