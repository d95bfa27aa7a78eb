/*
 * mailbox.c
 *		A ring between the threads that post and the one that takes.
 *
 * One condition variable serves both sides, so every change wakes all who wait.
 */
#include "cli/serve/mailbox.h"

#include <math.h>

#include "base/clock.h"

void
mailbox_init(Mailbox *mailbox)
{
	pthread_condattr_t attributes;

	mailbox->nposted = mailbox->ntaken = 0;
	pthread_mutex_init(&mailbox->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&mailbox->changed, &attributes);
	pthread_condattr_destroy(&attributes);
}

void
mailbox_post(Mailbox *mailbox, Letter letter)
{
	pthread_mutex_lock(&mailbox->lock);
	while (mailbox->nposted - mailbox->ntaken == MAILBOX_LETTERS)
		pthread_cond_wait(&mailbox->changed, &mailbox->lock);
	mailbox->letters[mailbox->nposted++ % MAILBOX_LETTERS] = letter;
	pthread_cond_broadcast(&mailbox->changed);
	pthread_mutex_unlock(&mailbox->lock);
}

/* False if the time has come. */
static bool
wait_until(Mailbox *mailbox, double deadline)
{
	struct timespec until;

	if (isinf(deadline))
		return pthread_cond_wait(&mailbox->changed, &mailbox->lock) == 0;
	until.tv_sec = (time_t) deadline;
	until.tv_nsec = (long) ((deadline - (double) until.tv_sec) * 1e9);
	return pthread_cond_timedwait(&mailbox->changed, &mailbox->lock, &until) == 0;
}

bool
mailbox_take(Mailbox *mailbox, double seconds, Letter *letter)
{
	double deadline = clock_seconds() + seconds;
	bool found;

	pthread_mutex_lock(&mailbox->lock);
	while (mailbox->nposted == mailbox->ntaken && seconds > 0 && wait_until(mailbox, deadline))
		;
	found = mailbox->nposted > mailbox->ntaken;
	if (found)
	{
		*letter = mailbox->letters[mailbox->ntaken++ % MAILBOX_LETTERS];
		pthread_cond_broadcast(&mailbox->changed);
	}
	pthread_mutex_unlock(&mailbox->lock);
	return found;
}
