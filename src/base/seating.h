/*
 * seating.h
 *		Where a pool's threads run.  Plain data, so that the pool needs no library to follow it.
 */
#ifndef INFER_SEATING_H
#define INFER_SEATING_H

#include <sched.h>

#include "base/common.h"

#define POOL_MAX_THREADS 256

typedef struct Seat
{
	int node; /* as the kernel numbers NUMA nodes */
	int package;
	cpu_set_t cpus;
} Seat;

/* The seats of a node are neighbours.  Zeroed seats leave the threads to the kernel. */
typedef struct Seating
{
	int count;
	bool binds; /* each thread keeps to the CPUs of its seat */
	Seat seats[POOL_MAX_THREADS];
} Seating;

#endif
