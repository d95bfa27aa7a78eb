/*
 * clock.h
 *		Elapsed time.
 */
#ifndef INFER_CLOCK_H
#define INFER_CLOCK_H

#include <time.h>

static inline double
clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double) now.tv_sec + (double) now.tv_nsec * 1e-9;
}

/* Seconds since some fixed moment.  Never goes back. */
static inline double
clock_seconds(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* Seconds that this thread has run, which leaves out its waits for a busy processor. */
static inline double
clock_thread_seconds(void)
{
	return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

#endif
