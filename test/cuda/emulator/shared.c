/*
 * shared.c
 *		A block's shared memory, which remembers who last used each word, and when.
 *
 * Two threads race if they use a word, one of them writing, with no barrier between that both take
 * part in.  That is a fault even if they happened to run in the order that was meant.
 */
#include <inttypes.h>

#include "test/cuda/emulator/internal.h"

#define MAX_BYTES (100 << 10)

/* A time, plus the number of a thread. */
typedef uint64_t Stamp;

typedef struct History
{
	Stamp written;
	Stamp read;
} History;

static _Alignas(16) char bytes[MAX_BYTES];
static History histories[MAX_BYTES / sizeof(uint32_t)];
static size_t block_bytes;
static Stamp now;
static Stamp block_began;
static Stamp block_synced;
static Stamp warp_synced[MAX_THREADS / LANES];

void
shared_sync_block(void)
{
	block_synced = now += MAX_THREADS;
}

void
shared_sync_warp(int warp)
{
	warp_synced[warp] = now += MAX_THREADS;
}

void
shared_begin_block(size_t size)
{
	block_bytes = size;
	shared_sync_block();
	block_began = now;
}

static inline void
check_order(Stamp earlier, size_t word)
{
	int other = (int) (earlier % MAX_THREADS);
	int self = this_thread->number;

	if (earlier >= block_synced && other != self &&
		(other / LANES != self / LANES || earlier >= warp_synced[self / LANES]))
		thread_fault("races with thread %d for shared word %zu", other, word);
}

void *
shared_access(uintptr_t address, size_t size, size_t alignment, bool writes)
{
	size_t offset = address - SHARED_ADDRESS;
	Stamp stamp = now + this_thread->number;

	if ((address & (alignment - 1)) != 0)
		thread_fault("misaligned access of %zu bytes at %#" PRIxPTR, size, address);
	if (address < ADDRESS_TAG)
		thread_fault("access to host memory at %#" PRIxPTR, address);
	if (offset > block_bytes || offset + size > block_bytes)
		thread_fault("access of %zu bytes out of bounds at %#" PRIxPTR, size, address);
	for (size_t word = offset / 4; word * 4 < offset + size; word++)
	{
		History *history = &histories[word];

		check_order(history->written, word);
		if (writes)
		{
			check_order(history->read, word);
			history->written = stamp;
		}
		else if (history->written < block_began)
			thread_fault("reads shared word %zu, which nobody has written", word);
		else
			history->read = stamp;
	}
	return bytes + offset;
}
