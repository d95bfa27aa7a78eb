/*
 * threads.c
 *		Runs a grid, a block at a time, with a fiber for each thread.
 *
 * A lane runs until it needs the others, and then passes straight to the next.  A warp runs until
 * it needs the block, which puts warps as far out of step as they could ever be.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "test/cuda/emulator/fiber.h"
#include "test/cuda/emulator/internal.h"

/* Not a power of two, or all the stacks' tops would share a few sets of the cache. */
#define STACK_BYTES ((32 << 10) + 704)

Thread *this_thread;
int this_block[3];
int block_threads;

static Thread threads[MAX_THREADS];
static Fiber fibers[MAX_THREADS];
static _Alignas(64) char stacks[MAX_THREADS][STACK_BYTES];
static int nstarted;
static Fiber scheduler;
static const KernelLaunch *running;
static bool has_faulted;
static uint64_t seed;

/* The warp at hand goes through its lanes in steps of an odd number. */
static int lane_step;
static int lanes_left;

/* Visits each number below "count" once. */
typedef struct Tour
{
	uint64_t count;
	uint64_t step;
	uint64_t at;
} Tour;

void
threads_reseed(void)
{
	seed = settings.seed;
}

static uint32_t
random_bits(void)
{
	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (uint32_t) ((seed ^ seed >> 29) * 0xbf58476d1ce4e5b9U >> 32);
}

static uint64_t
common_divisor(uint64_t a, uint64_t b)
{
	while (b != 0)
	{
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static Tour
random_tour(uint64_t count)
{
	Tour tour = {count, random_bits() % count, 0};

	while (common_divisor(count, tour.step) != 1)
		tour.step++;
	tour.at = random_bits() % count;
	return tour;
}

static uint64_t
next_stop(Tour *tour)
{
	return tour->at = (tour->at + tour->step) % tour->count;
}

void
thread_meet(Meeting meeting, int line)
{
	Thread *self = this_thread;
	int next = (self->number & -LANES) | ((self->number + lane_step) & (LANES - 1));

	self->meeting = meeting;
	self->line = line;
	this_thread = &threads[next];
	fiber_switch(&fibers[self->number], --lanes_left > 0 ? &fibers[next] : &scheduler);
}

static void
run_kernels(void)
{
	for (;;)
	{
		running->kernel->run(running->arguments);
		thread_meet(MEET_EXIT, 0);
	}
}

static bool
fault(int thread, const char *what)
{
	note_fault("%s, block (%d, %d, %d), thread %d: %s", running->kernel->name, this_block[0],
			   this_block[1], this_block[2], thread, what);
	has_faulted = true;
	return false;
}

void
thread_fault(const char *format, ...)
{
	char what[128];
	va_list arguments;

	va_start(arguments, format);
	(void) vsnprintf(what, sizeof what, format, arguments);
	va_end(arguments);
	fault(this_thread->number, what);
	fiber_switch(&fibers[this_thread->number], &scheduler);
	abort();
}

static bool
are_together(const Thread *a, const Thread *b)
{
	return a->meeting == b->meeting && a->line == b->line;
}

/* Until it exits, or reaches a barrier. */
static bool
run_warp(Thread *lanes)
{
	for (;;)
	{
		uint32_t bits = random_bits();

		lane_step = (int) (bits % LANES) | 1;
		lanes_left = LANES;
		this_thread = &lanes[bits / LANES % LANES];
		fiber_switch(&scheduler, &fibers[this_thread->number]);
		if (has_faulted)
			return false;
		for (int lane = 1; lane < LANES; lane++)
			if (!are_together(&lanes[0], &lanes[lane]))
				return fault(lanes[lane].number, "is not where the rest of its warp waits");
		if (lanes->meeting == MEET_EXIT || lanes->meeting == MEET_BLOCK)
			return true;
		warp_operate(lanes);
	}
}

static bool
run_block(void)
{
	int nwarps = block_threads / LANES;

	shared_begin_block(running->shared_bytes);
	do
	{
		Tour tour = random_tour(nwarps);

		for (int i = 0; i < nwarps; i++)
			if (!run_warp(&threads[next_stop(&tour) * LANES]))
				return false;
		for (int first = LANES; first < block_threads; first += LANES)
			if (!are_together(&threads[0], &threads[first]))
				return fault(first, "is not at the barrier where the rest of its block waits");
		shared_sync_block();
	} while (threads[0].meeting != MEET_EXIT);
	return true;
}

bool
threads_run(const KernelLaunch *launch)
{
	Tour tour = random_tour((uint64_t) launch->grid[0] * launch->grid[1] * launch->grid[2]);

	running = launch;
	block_threads = (int) launch->threads;
	/* A fault leaves fibers in the middle of a kernel. */
	if (has_faulted)
		nstarted = 0;
	has_faulted = false;
	for (; nstarted < block_threads; nstarted++)
	{
		threads[nstarted].number = nstarted;
		fiber_init(&fibers[nstarted], stacks[nstarted], STACK_BYTES, run_kernels);
	}
	for (uint64_t i = 0; i < tour.count; i++)
	{
		uint64_t block = next_stop(&tour);

		for (int axis = 0; axis < 3; block /= launch->grid[axis++])
			this_block[axis] = (int) (block % launch->grid[axis]);
		if (!run_block())
			return false;
	}
	return true;
}
