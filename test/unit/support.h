/*
 * support.h
 *		What the cmocka tests share.
 */
#ifndef INFER_TEST_SUPPORT_H
#define INFER_TEST_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/json.h"

#include <cmocka.h>

/* Each of these fails the test if anything goes wrong. */
extern const Json *read_json_file(const char *path, Arena *arena);
extern void append_repeated(ByteBuffer *buffer, const char *piece, size_t times);
/* "words" must be in the message or the detail. */
extern void expect_error(const InferError *err, InferErrorCode code, const char *words);

/* Does the buffer hold these numbers, each an int32_t?  Frees it. */
extern bool take_equal_numbers(ByteBuffer *actual, const Json *expected);

/*
 * Refuses allocation N of the attempt, for N = 1, 2, ..., first alone and then with all later ones.
 * The attempt checks its own result when it succeeds; a failure must be for lack of memory.
 */
extern void sweep_allocations(bool (*attempt)(void *state, InferError *err), void *state);
extern size_t count_allocations(bool (*attempt)(void *state, InferError *err), void *state);

/* What a page of the KV cache takes up.  An Arm system's own pages may be of 16 or 64 kB. */
static inline size_t
in_system_pages(size_t bytes)
{
	return ROUND_UP(bytes, (size_t) sysconf(_SC_PAGESIZE));
}

/* A number below the bound, from a seed that it advances. */
static inline size_t
random_below(uint64_t *seed, size_t bound)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (size_t) (*seed >> 33) % bound;
}

#endif
