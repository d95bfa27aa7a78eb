/*
 * device.h
 *		All that the kernels ask of a GPU.
 *
 * The kernels are written in what C and C++ have in common, and reach memory only through LOAD and
 * STORE.  The tests' emulator has its own form of this file, and compiles the rest unchanged.
 * Every operation across a warp involves all 32 lanes.
 */
#ifndef INFER_CUDA_DEVICE_H
#define INFER_CUDA_DEVICE_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The reference's own inline functions and tables serve as device code. */
#define static static __device__
#include "kernels/kernels.h"
#include "kernels/ref/scalar.h"
#undef static

#define DEVICE static __device__ __forceinline__
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED PRAGMA(unroll)
#define UNROLLED_BY(times) PRAGMA(unroll times)

#define LOAD(place) (place)
#define STORE(place, value) ((place) = (value))

#define THREAD ((int) threadIdx.x)
#define THREADS ((int) blockDim.x)
#define BLOCK_X ((int) blockIdx.x)
#define BLOCK_Y ((int) blockIdx.y)
#define BLOCK_Z ((int) blockIdx.z)

extern __shared__ __align__(16) char shared_bytes[];
#define SHARED ((void *) shared_bytes)

#define ALL_LANES 0xffffffffu
#define sync_block() __syncthreads()
#define sync_warp() __syncwarp()
#define shuffle_xor(bits, distance) __shfl_xor_sync(ALL_LANES, (uint32_t) (bits), distance)
#define warp_max(number) __reduce_max_sync(ALL_LANES, (int) (number))
#define warp_sum(number) __reduce_add_sync(ALL_LANES, (int) (number))
#define warp_ballot(condition) __ballot_sync(ALL_LANES, condition)

#define count_bits(bits) __popc(bits)
#define dp4a(a, b, sum) __dp4a((int) (a), (int) (b), sum)
#define permute_bytes(low, high, selectors) __byte_perm(low, high, selectors)

DEVICE void
prefetch(const void *address)
{
	asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

DEVICE float
widen_half(uint32_t bits)
{
	float value;

	asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((Half) bits));
	return value;
}

DEVICE Half
narrow_float(float value)
{
	Half half;

	asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
	return half;
}

/* d = a * b + start, for signed bytes: 16 rows of 32 times 8 columns. */
DEVICE void
mma_32(int d[4], uint32_t a0, uint32_t a1, uint32_t a2, uint32_t a3, uint32_t b0, uint32_t b1,
	   int start)
{
	asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
				 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %10, %10, %10};"
				 : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])
				 : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1), "r"(start));
}

/* The same for rows of 16. */
DEVICE void
mma_16(int d[4], uint32_t a0, uint32_t a1, uint32_t b0, int start)
{
	asm volatile("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 "
				 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %7, %7, %7};"
				 : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])
				 : "r"(a0), "r"(a1), "r"(b0), "r"(start));
}

#endif
