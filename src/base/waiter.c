/*
 * waiter.c
 *		Spinning, yielding and sleeping.
 *
 * A backend that wakes on our CPU may wait out our time slice, once for each of its statements.
 * Niceness does not help where the kernel schedules by session, since each backend has its own.
 * So a thread yields between tasks: seldom while nobody takes the offer, and often once one does.
 */
#include "base/waiter.h"

#include <errno.h>
#include <sched.h>

#include "base/clock.h"

#define SPINS_BEFORE_YIELDING 400
#define SECONDS_BEFORE_SLEEPING 0.001 /* longer than the gap between two steps */
#define CALM_SECONDS_BETWEEN_YIELDS 0.001
#define CROWDED_SECONDS_BETWEEN_YIELDS 100e-6
#define SECONDS_OF_A_TAKEN_YIELD 10e-6 /* one that nobody takes is far shorter */
#define SECONDS_CROWDED 0.01
/* Reading the clock after each of the shortest tasks would cost 1%. */
#define SECONDS_BETWEEN_LOOKS 15e-6

void
waiter_init(Waiter *waiter)
{
	sem_init(&waiter->wake, 0, 0);
}

void
waiter_destroy(Waiter *waiter)
{
	sem_destroy(&waiter->wake);
}

static void
pause_briefly(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	/* "yield" takes no time on a core that has one thread, and so would spare nothing. */
	__asm__ volatile("isb");
#endif
}

/* Whoever clears "asleep" from outside owes one post, so no wake-up is lost or left over. */
static void
sleep_once(Waiter *waiter, WaitCondition holds, const void *argument)
{
	atomic_store(&waiter->asleep, true);
	if (holds(argument) && atomic_exchange(&waiter->asleep, false))
		return;
	while (sem_wait(&waiter->wake) != 0 && errno == EINTR)
		;
}

void
waiter_wake(Waiter *waiter)
{
	if (atomic_load(&waiter->asleep) && atomic_exchange(&waiter->asleep, false))
		sem_post(&waiter->wake);
}

/* Spinning answers fastest, but must soon give way: the awaited thread may need this CPU. */
void
waiter_await(Waiter *waiter, WaitCondition holds, const void *argument)
{
	double deadline;

	for (int spins = 0; spins < SPINS_BEFORE_YIELDING; spins++)
	{
		if (holds(argument))
			return;
		pause_briefly();
	}
	deadline = clock_seconds() + SECONDS_BEFORE_SLEEPING;
	while (!holds(argument))
		if (clock_seconds() > deadline)
			sleep_once(waiter, holds, argument);
		else
			sched_yield();
}

/* The last run's tasks say nothing about how long this one's take. */
void
waiter_begin_run(Waiter *waiter)
{
	waiter->tasks_between_looks = waiter->tasks_to_next_look = 1;
}

bool
waiter_should_yield(Waiter *waiter)
{
	double now;

	if (--waiter->tasks_to_next_look > 0)
		return false;
	now = clock_seconds();
	if (now - waiter->last_look < SECONDS_BETWEEN_LOOKS)
		waiter->tasks_between_looks *= 2;
	waiter->tasks_to_next_look = waiter->tasks_between_looks;
	waiter->last_look = now;
	return now - waiter->last_yield > (now < waiter->crowded_until ? CROWDED_SECONDS_BETWEEN_YIELDS
																   : CALM_SECONDS_BETWEEN_YIELDS);
}

void
waiter_yield(Waiter *waiter)
{
	sched_yield();
	waiter->last_yield = clock_seconds();
	if (waiter->last_yield - waiter->last_look > SECONDS_OF_A_TAKEN_YIELD)
		waiter->crowded_until = waiter->last_yield + SECONDS_CROWDED;
}
