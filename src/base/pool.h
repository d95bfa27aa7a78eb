/*
 * pool.h
 *		Threads that share out a numbered set of tasks, and sleep when there are none.
 *
 * Only the thread that made a pool may call it.
 */
#ifndef INFER_POOL_H
#define INFER_POOL_H

#include "base/error.h"
#include "base/seating.h"

typedef struct Pool Pool;

/* "thread" is below the pool's size, and no two calls that overlap have the same one. */
typedef void (*PoolTask)(void *context, int task, int thread);

/* The calling thread counts as one.  0 asks for one on each CPU that this process may use. */
extern Pool *pool_create(int nthreads, InferError *err);
/*
 * A thread for each seat.  The caller takes its own at its first run, so that the threads which it
 * starts before then do not inherit it, and leaves it in pool_free().
 */
extern Pool *pool_create_seated(const Seating *seating, InferError *err);
extern void pool_free(Pool *pool);

extern int pool_size(const Pool *pool);
/* How many of the threads the next run will be dealt to. */
extern int pool_active(const Pool *pool);
/*
 * From now on, use only one part of the seats, and leave the other threads asleep.  Every part
 * spans all the nodes, and no two have a seat in common, unless there are more parts than seats.
 */
extern void pool_share(Pool *pool, int part, int nparts);

/*
 * Runs tasks 0 to ntasks - 1, and returns when all are done.  A thread mostly gets consecutive
 * tasks, so it can prefetch for the next, and the same ones in every run of as many.
 */
extern void pool_run(Pool *pool, int ntasks, PoolTask run, void *context);

extern bool pool_spans_nodes(const Pool *pool);
/* The NUMA node that a task is dealt to when all the threads are in use. */
extern int pool_node_of(const Pool *pool, int task, int ntasks);

#endif
