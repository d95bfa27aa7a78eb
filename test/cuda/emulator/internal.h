/*
 * internal.h
 *		What the files of the emulator share.
 */
#ifndef INFER_EMULATOR_INTERNAL_H
#define INFER_EMULATOR_INTERNAL_H

#include "base/common.h"
#include "test/cuda/emulator/emulator.h"

#define LANES 32
#define MAX_THREADS 1024
#define MAX_ARGUMENT_BYTES 512

/* settings.c */

typedef struct Settings
{
	long devices;
	long capability;
	long processors;
	long memory;
	long seed;
	long after;
	long error;
	long once;
	long miscounts;
	char fail[64];
	char hang[64];
	char counts[512];
} Settings;

extern Settings settings;

extern void settings_start(void);
/* Also writes the counts, if they are wanted. */
extern void settings_refresh(void);
/* The error that this call of the function is to give, or 0.  It may never return. */
extern int settings_inject(const char *function);

/* memory.c */

/*
 * A device address is a tag, a region's number and an offset.  No process can map it, so the host
 * crashes if it uses one, and so does a kernel that goes round LOAD and STORE.
 */
#define OFFSET_BITS 40
#define MAX_REGIONS 4096
#define ADDRESS_TAG ((uintptr_t) 1 << 55)
#define SHARED_ADDRESS (ADDRESS_TAG + ((uintptr_t) MAX_REGIONS << OFFSET_BITS))

typedef struct Region
{
	char *bytes;
	size_t size;
} Region;

extern Region device_regions[MAX_REGIONS];

/* These return 0, NULL or false for what the driver would refuse. */
extern uintptr_t device_allocate(size_t size);
extern bool device_free(uintptr_t address);
extern size_t device_bytes_free(void);
extern void *pinned_allocate(size_t size);
extern bool pinned_free(void *block);
extern bool is_pinned(const void *start, size_t size);

/* Where some device memory really is, or NULL unless it is all within one allocation. */
static inline char *
device_bytes(uintptr_t address, size_t size)
{
	uintptr_t number = (address - ADDRESS_TAG) >> OFFSET_BITS;
	size_t offset = address & (((uintptr_t) 1 << OFFSET_BITS) - 1);

	return number < MAX_REGIONS && offset + size <= device_regions[number].size
			   ? device_regions[number].bytes + offset
			   : NULL;
}

/* shared.c */

extern void shared_begin_block(size_t size);
extern void shared_sync_block(void);
extern void shared_sync_warp(int warp);
/* Any access that is not plainly to global memory. */
extern void *shared_access(uintptr_t address, size_t size, size_t alignment, bool writes);

/* threads.c */

typedef enum Meeting
{
	MEET_EXIT,
	MEET_BLOCK,
	MEET_WARP,
	MEET_SHUFFLE,
	MEET_MAX,
	MEET_SUM,
	MEET_BALLOT,
	MEET_MMA_16,
	MEET_MMA_32
} Meeting;

/* What a thread brings to a meeting, and what it takes away. */
typedef struct Thread
{
	Meeting meeting;
	int line; /* of the source, where it waits */
	int number;
	uint32_t in[7];
	int32_t out[4];
} Thread;

typedef struct KernelEntry
{
	const char *name;
	void (*run)(const void *arguments);
	size_t argument_bytes;
	unsigned max_threads;
} KernelEntry;

typedef struct KernelLaunch
{
	const KernelEntry *kernel;
	unsigned grid[3];
	unsigned threads;
	unsigned shared_bytes;
	_Alignas(16) char arguments[MAX_ARGUMENT_BYTES];
} KernelLaunch;

extern Thread *this_thread;
extern int this_block[3];
extern int block_threads;

/* False if it ended in a fault. */
extern bool threads_run(const KernelLaunch *launch);
extern void threads_reseed(void);
/* In a kernel: waits for the others. */
extern void thread_meet(Meeting meeting, int line);
extern _Noreturn void thread_fault(const char *format, ...) PRINTF_LIKE(1, 2);

/* warp.c.  All the lanes are at the same meeting. */
extern void warp_operate(Thread lanes[LANES]);

/* kernels.c and faulty_kernels.c.  A NULL name ends each list. */
extern const KernelEntry product_kernels[];
extern const KernelEntry faulty_kernels[];

/* context.c */

/* Prints it and keeps it.  Returns the driver's result for it. */
extern int note_fault(const char *format, ...) PRINTF_LIKE(1, 2);
/* Why a call must fail before it does anything, or 0. */
extern int refusal(const char *function, bool needs_context);

#define ENTER(needs_context) \
	do \
	{ \
		int refused = refusal(__func__, needs_context); \
\
		if (refused != 0) \
			return refused; \
	} while (0)

/* stream.c */
extern bool has_pending_work(void);

/* module.c */
extern bool function_accepts(const void *handle, KernelLaunch *launch);

#endif
