/*
 * waiter.h
 *		How a busy thread waits for another, and lets other processes have its CPU.
 */
#ifndef INFER_WAITER_H
#define INFER_WAITER_H

#include <semaphore.h>
#include <stdatomic.h>

#include "base/common.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): other threads read only one line */
typedef struct Waiter
{
	_Alignas(CACHE_LINE) atomic_bool asleep;
	sem_t wake;

	/* The thread's own: */
	_Alignas(CACHE_LINE) double last_yield;
	double last_look;
	double crowded_until;
	int tasks_between_looks;
	int tasks_to_next_look;
} Waiter;

typedef bool (*WaitCondition)(const void *argument);

extern void waiter_init(Waiter *waiter);
extern void waiter_destroy(Waiter *waiter);

/* Returns once the condition holds.  Whoever makes it hold must then call waiter_wake(). */
extern void waiter_await(Waiter *waiter, WaitCondition holds, const void *argument);
extern void waiter_wake(Waiter *waiter);

extern void waiter_begin_run(Waiter *waiter);
/* To be asked after each task. */
extern bool waiter_should_yield(Waiter *waiter);
extern void waiter_yield(Waiter *waiter);

#endif
