/*
 * emulator.h
 *		A stand-in for NVIDIA's driver library, which runs our kernels' source on the host.
 *
 * It is as unforgiving as the documentation allows.  Work is done only when it is waited for, new
 * memory is full of NaNs, and blocks, warps and lanes run in a new order every time.  A fault is
 * printed, and is then the result of every call until the context is released.
 *
 * The variable CUDA_EMULATOR holds settings, or the path of a file of them that is read again at
 * each wait:
 *
 *	devices=N capability=N processors=N memory=MEGABYTES	the cards
 *	seed=N					the order of threads
 *	fail=FUNCTION			that function, or "any", fails; hang=FUNCTION never returns
 *	after=N					... once it has been called so many times
 *	error=N					... with this result
 *	once=1					... and then the settings are emptied
 *	miscounts=1				the tensor cores get one sum in each instruction wrong
 *	counts=PATH				each wait writes the counts there
 */
#ifndef INFER_EMULATOR_H
#define INFER_EMULATOR_H

#include <stdint.h>

#define EMULATOR_VARIABLE "CUDA_EMULATOR"

/* Since cuInit(), but for what is held. */
typedef struct EmulatorCounts
{
	int64_t calls;
	int64_t waits;
	int64_t launches; /* on their own */
	int64_t graph_launches;
	int64_t allocations; /* pinned ones too */
	int64_t device_allocations;
	int64_t bytes_up;
	int64_t bytes_down;
	int64_t held;	   /* allocations, streams, modules, graphs and contexts */
	char injected[64]; /* the function that was last made to fail */
	char fault[256];
} EmulatorCounts;

extern EmulatorCounts emulator_counts;

#endif
