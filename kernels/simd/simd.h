/*
 * simd.h
 *		What vector code asks of the compiler.
 *
 * The other headers here are kernels written once for every level.  A level includes them after
 * its own vec_*.h, which defines Vec (16 floats), Ints (16 integers), Mask and the vec_ functions.
 */
#ifndef INFER_SIMD_H
#define INFER_SIMD_H

#include "kernels/kernels.h"
#include "kernels/ref/scalar.h"

#define VEC_LANES 16
#define CACHE_LINE 64

/* Tile sizes reach these functions as constants, so their arrays become registers. */
#define INLINE static inline __attribute__((always_inline))
/* A checked loop cannot always be unrolled.  It takes long to compile, as an emulated one does. */
#if defined(__SANITIZE_ADDRESS__) || defined(EMULATED_INTRINSICS)
#define UNROLLED
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

/* The compiler moves no access to memory across this. */
#define COMPILER_BARRIER() __asm__ volatile("" ::: "memory")

/* Into the second-level cache: the first has too few misses in flight to spare. */
INLINE void
prefetch(const char *start, size_t bytes)
{
	UNROLLED
	for (size_t at = 0; at < bytes; at += CACHE_LINE)
		__builtin_prefetch(start + at, 0, 2);
}

INLINE void
prefetch_on(const char **next, size_t bytes)
{
	prefetch(*next, bytes);
	*next += bytes;
}

INLINE int32_t
load_int32(const void *from)
{
	int32_t word;

	memcpy(&word, from, sizeof word);
	return word;
}

INLINE uint64_t
load_half(const char *from)
{
	Half half;

	memcpy(&half, from, sizeof half);
	return half;
}

/* The integer units are idle in a product, so they do the gathering. */
INLINE uint64_t
gather_4_halves(const char *first, size_t stride)
{
	return load_half(first) | load_half(first + stride) << 16 |
		   load_half(first + 2 * stride) << 32 | load_half(first + 3 * stride) << 48;
}

#endif
