/*
 * pool.h
 *		Threads that share out a numbered set of tasks, and sleep when there are none.
 */
#ifndef INFER_POOL_H
#define INFER_POOL_H

#include "base/error.h"

#define POOL_MAX_THREADS 256

typedef struct Pool Pool;

/* "thread" is below the pool's size, and no two calls that overlap have the same one. */
typedef void (*PoolTask)(void *context, int task, int thread);

/* The calling thread counts as one.  0 asks for one on each CPU that this process may use. */
extern Pool *pool_create(int nthreads, InferError *err);
extern void pool_free(Pool *pool);

extern int pool_size(const Pool *pool);
/* How many of the threads the next run will be dealt to. */
extern int pool_active(const Pool *pool);
/* Leave all but this many threads asleep from now on. */
extern void pool_limit(Pool *pool, int nthreads);

/*
 * Runs tasks 0 to ntasks - 1, and returns when all are done.  A thread mostly gets consecutive
 * tasks, so it can prefetch for the next.  Only the thread that made the pool may call this.
 */
extern void pool_run(Pool *pool, int ntasks, PoolTask run, void *context);

#endif
