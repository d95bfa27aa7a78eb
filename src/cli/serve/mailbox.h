/*
 * mailbox.h
 *		Carries jobs, cancellations and shares, in order, to the thread that runs steps.
 */
#ifndef INFER_MAILBOX_H
#define INFER_MAILBOX_H

#include <pthread.h>

#include "engine/job/job.h"

#define MAILBOX_LETTERS 4096

typedef struct Letter
{
	WireFrameKind kind; /* WIRE_STATUS asks for one, and carries nothing */
	union
	{
		Job *job;		 /* WIRE_BEGIN */
		uint64_t id;	 /* WIRE_CANCEL */
		WireShare share; /* WIRE_SHARE */
	};
} Letter;

typedef struct Mailbox
{
	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t nposted;
	size_t ntaken;
	Letter letters[MAILBOX_LETTERS];
} Mailbox;

extern void mailbox_init(Mailbox *mailbox);
/* Waits while the mailbox is full, so that a cancellation can never be lost. */
extern void mailbox_post(Mailbox *mailbox, Letter letter);
/* Waits for a letter, for at most that many seconds, which may be 0 or infinite. */
extern bool mailbox_take(Mailbox *mailbox, double seconds, Letter *letter);

#endif
