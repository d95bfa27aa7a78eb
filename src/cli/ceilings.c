/*
 * ceilings.c
 *		How fast this machine can read and multiply, and how near the engine's phases come.
 */
#include "cli/ceilings.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/pool.h"

#define READ_TASK_BYTES (256 << 10)
#define PREFETCH_DISTANCE 4096
#define TASKS_A_THREAD 64
#define ROUNDS_A_TASK 100000
#define TRIALS 5

typedef struct Probe
{
	Kernels kernels;
	Slice file;
	size_t distance; /* of prefetches */
} Probe;

static void
read_part(void *context, int task, int thread)
{
	const Probe *probe = context;
	const char *part = probe->file.data + (size_t) task * READ_TASK_BYTES;

	for (size_t at = 0; at < READ_TASK_BYTES; at += CACHE_LINE)
	{
		if (probe->distance > 0)
			__builtin_prefetch(part + at + probe->distance, 0, 2);
		(void) *(const volatile char *) (part + at);
	}
}

static void
multiply_part(void *context, int task, int thread)
{
	const Probe *probe = context;

	probe->kernels.multiply_flat_out(ROUNDS_A_TASK, &(uint32_t){task});
}

/* The median, as for the engine: its rate too is taken over good moments and bad. */
static double
tasks_a_second(Pool *pool, int ntasks, PoolTask task, Probe *probe)
{
	double sorted[TRIALS];

	for (int trial = 0; trial < TRIALS; trial++)
	{
		double started = clock_seconds();
		double rate;
		int at = trial;

		pool_run(pool, ntasks, task, probe);
		rate = ntasks / (clock_seconds() - started);
		for (; at > 0 && sorted[at - 1] > rate; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = rate;
	}
	return sorted[TRIALS / 2];
}

/* Some CPUs read fastest with prefetches, and some without. */
static double
measure_bandwidth(Pool *pool, Probe *probe)
{
	int ntasks = (int) (probe->file.len / READ_TASK_BYTES);
	double best = 0;

	for (probe->distance = 0; ntasks > 0 && probe->distance <= PREFETCH_DISTANCE;
		 probe->distance += PREFETCH_DISTANCE)
	{
		double rate = tasks_a_second(pool, ntasks, read_part, probe);

		best = MAX_OF(best, rate);
	}
	return best * READ_TASK_BYTES;
}

bool
ceilings_measure(Ceilings *ceilings, Slice file, const EngineInfo *info, InferError *err)
{
	Pool *pool = pool_create(info->threads, err);
	Probe probe = {.file = file};

	if (pool == NULL)
		return false;
	*ceilings = (Ceilings){.bytes = measure_bandwidth(pool, &probe)};
	if (kernels_select(&probe.kernels, info->isa) && probe.kernels.multiply_flat_out != NULL)
		ceilings->products =
			(double) probe.kernels.multiply_flat_out(ROUNDS_A_TASK, &(uint32_t){0}) *
			tasks_a_second(pool, info->threads * TASKS_A_THREAD, multiply_part, &probe);
	pool_free(pool);
	return true;
}

static void
print_share(const char *name, double work, double ceiling)
{
	if (work > 0 && ceiling > 0)
		printf(", \"%s\": %.1f", name, 100 * work / ceiling);
}

static void
print_phase(const Ceilings *ceilings, const char *name, PhaseCost cost, double seconds)
{
	printf(", \"%s\": {\"time\": %.1f", name, 100 * cost.seconds / seconds);
	print_share("bandwidth", cost.bytes, ceilings->bytes * cost.seconds);
	print_share("int8", cost.products, ceilings->products * cost.seconds);
	printf("}");
}

void
ceilings_print_phases(const Ceilings *ceilings, const char *test, const Profile *profile,
					  double seconds)
{
	static const char *const names[STEP_PHASES] = {[STEP_PRODUCTS] = "products",
												   [STEP_ATTENTION] = "attention",
												   [STEP_NORMS] = "norms",
												   [STEP_HEAD] = "head",
												   [STEP_SAMPLING] = "sampling"};
	PhaseCost whole = {.seconds = seconds};
	PhaseCost rest = {.seconds = seconds};

	printf("{\"test\": \"%s\", \"gigabytes_a_second\": %.1f, \"gigaproducts_a_second\": %.0f", test,
		   ceilings->bytes / 1e9, ceilings->products / 1e9);
	for (StepPhase phase = 0; phase < STEP_PHASES; phase++)
	{
		const PhaseCost *cost = &profile->phases[phase];

		print_phase(ceilings, names[phase], *cost, seconds);
		rest.seconds -= cost->seconds;
		whole.bytes += phase != STEP_ATTENTION ? cost->bytes : 0;
		whole.products += cost->products;
	}
	print_phase(ceilings, "rest", rest, seconds);
	print_phase(ceilings, "whole", whole, seconds);
	printf("}\n");
}
