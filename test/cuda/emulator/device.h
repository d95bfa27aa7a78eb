/*
 * device.h
 *		The emulator's form of kernels/cuda/device.h.
 */
#ifndef INFER_EMULATOR_DEVICE_H
#define INFER_EMULATOR_DEVICE_H

#include "kernels/kernels.h"
#include "kernels/ref/scalar.h"
#include "test/cuda/emulator/internal.h"

#define DEVICE static inline
#define UNROLLED
#define UNROLLED_BY(times)

static inline void *
checked_access(const void *place, size_t size, size_t alignment, bool writes)
{
	char *bytes = device_bytes((uintptr_t) place, size);

	if (bytes != NULL && (uintptr_t) place % alignment == 0)
		return bytes;
	return shared_access((uintptr_t) place, size, alignment, writes);
}

#define ACCESS(place, writes) \
	(*(__typeof__(&(place))) checked_access(&(place), sizeof(place), \
											__alignof__(__typeof__(place)), writes))
#define LOAD(place) ACCESS(place, false)
#define STORE(place, value) \
	do \
	{ \
		__typeof__(place) stored_value = (value); \
\
		ACCESS(place, true) = stored_value; \
	} while (0)

#define THREAD (this_thread->number)
#define THREADS block_threads
#define BLOCK_X (this_block[0])
#define BLOCK_Y (this_block[1])
#define BLOCK_Z (this_block[2])
#define SHARED ((void *) SHARED_ADDRESS)

static inline int32_t
exchange(Meeting meeting, int line, uint32_t first, uint32_t second)
{
	this_thread->in[0] = first;
	this_thread->in[1] = second;
	thread_meet(meeting, line);
	return this_thread->out[0];
}

#define sync_block() thread_meet(MEET_BLOCK, __LINE__)
#define sync_warp() thread_meet(MEET_WARP, __LINE__)
#define shuffle_xor(bits, distance) ((uint32_t) exchange(MEET_SHUFFLE, __LINE__, bits, distance))
#define warp_max(number) exchange(MEET_MAX, __LINE__, number, 0)
#define warp_sum(number) exchange(MEET_SUM, __LINE__, number, 0)
#define warp_ballot(condition) ((uint32_t) exchange(MEET_BALLOT, __LINE__, condition, 0))

#define count_bits(bits) __builtin_popcount(bits)
#define prefetch(address) ((void) checked_access(address, 1, 1, false))
#define widen_half(bits) half_to_float((Half) (bits))
#define narrow_float(value) float_to_half(value)

static inline int
dp4a(uint32_t a, uint32_t b, int sum)
{
	return sum + (int8_t) a * (int8_t) b + (int8_t) (a >> 8) * (int8_t) (b >> 8) +
		   (int8_t) (a >> 16) * (int8_t) (b >> 16) + (int8_t) (a >> 24) * (int8_t) (b >> 24);
}

/* The instruction gives a selector's top bit a meaning that the intrinsic does not promise. */
static inline uint32_t
permute_bytes(uint32_t low, uint32_t high, uint32_t selectors)
{
	uint64_t bytes = (uint64_t) high << 32 | low;
	uint32_t result = 0;

	if ((selectors & 0x8888) != 0)
		thread_fault("a selector of bytes is above 7");
	for (int i = 0; i < 4; i++)
		result |= (uint32_t) (bytes >> (selectors >> 4 * i & 7) * 8 & 255) << 8 * i;
	return result;
}

static inline void
multiply_on_warp(Meeting meeting, int line, int d[4], const uint32_t registers[7])
{
	memcpy(this_thread->in, registers, sizeof this_thread->in);
	thread_meet(meeting, line);
	memcpy(d, this_thread->out, sizeof this_thread->out);
}

#define mma_32(d, a0, a1, a2, a3, b0, b1, start) \
	multiply_on_warp(MEET_MMA_32, __LINE__, d, (uint32_t[]){a0, a1, a2, a3, b0, b1, start})
#define mma_16(d, a0, a1, b0, start) \
	multiply_on_warp(MEET_MMA_16, __LINE__, d, (uint32_t[]){a0, a1, 0, 0, b0, 0, start})

/* The two halves of a table of kernels, for a list like CUDA_KERNELS. */
#define ENTRY_POINT(name, Arguments, threads, blocks) \
	static void enter_##name(const void *arguments) \
	{ \
		name(arguments); \
	}
#define ENTRY(name, Arguments, threads, blocks) \
	{"infer_" #name, enter_##name, sizeof(Arguments), threads},

#endif
