/*
 * lanes.c
 *		Hands the backlog's requests to threads.  No lock is held while one is prepared.
 */
#include "engine/prompt/lanes.h"

#include <errno.h>

#include "base/clock.h"

static bool
is_held_up(const Lane *lane, double now)
{
	return parcel_is_large(lane->parcel) || (now - lane->since) * 1000 >= LANE_PATIENCE_MS;
}

/* The caller holds the lock. */
static void
assign(Lanes *lanes)
{
	double now = clock_seconds();

	for (Lane *lane = lanes->lanes; lane < lanes->lanes + NLANES; lane++)
	{
		if (lane->parcel == NULL)
		{
			if ((lane->parcel = backlog_next(&lanes->backlog)) == NULL)
				return;
			lane->since = now;
			pthread_cond_signal(&lane->assigned);
		}
		if (!is_held_up(lane, now))
			return;
	}
}

static void *
lane_main(void *argument)
{
	Lane *lane = argument;
	Lanes *lanes = lane->lanes;
	const LaneWork *work = &lanes->work;

	pthread_mutex_lock(&lanes->lock);
	for (;;)
	{
		Job *job;

		while (lane->parcel == NULL)
			pthread_cond_wait(&lane->assigned, &lanes->lock);
		pthread_mutex_unlock(&lanes->lock);
		job = work->prepare(work->context, (int) (lane - lanes->lanes), lane->parcel);
		pthread_mutex_lock(&lanes->lock);

		if (job != NULL && atomic_load(&lane->parcel->cancelled))
			job_free(job);
		else if (job != NULL)
			work->deliver(work->context, job);
		backlog_finish(&lanes->backlog, lane->parcel);
		lane->parcel = NULL;
		assign(lanes);
	}
	return NULL;
}

bool
lanes_start(Lanes *lanes, LaneWork work, InferError *err)
{
	*lanes = (Lanes){.work = work};
	pthread_mutex_init(&lanes->lock, NULL);
	backlog_init(&lanes->backlog);
	for (Lane *lane = lanes->lanes; lane < lanes->lanes + NLANES; lane++)
	{
		pthread_t thread;

		lane->lanes = lanes;
		pthread_cond_init(&lane->assigned, NULL);
		if ((errno = pthread_create(&thread, NULL, lane_main, lane)) != 0)
			return infer_fail_errno(err, "could not start a thread");
	}
	return true;
}

bool
lanes_add(Lanes *lanes, Parcel *parcel, InferError *err)
{
	bool added;

	pthread_mutex_lock(&lanes->lock);
	added = backlog_add(&lanes->backlog, parcel, err);
	assign(lanes);
	pthread_mutex_unlock(&lanes->lock);
	return added;
}

bool
lanes_cancel(Lanes *lanes, const WireHeader *origin)
{
	bool found;

	pthread_mutex_lock(&lanes->lock);
	found = backlog_cancel(&lanes->backlog, origin);
	pthread_mutex_unlock(&lanes->lock);
	return found;
}

double
lanes_tend(Lanes *lanes)
{
	double longest = -1;

	pthread_mutex_lock(&lanes->lock);
	assign(lanes);
	for (const Lane *lane = lanes->lanes; lane < lanes->lanes + NLANES; lane++)
		if (lane->parcel != NULL)
			longest = MAX_OF(longest, clock_seconds() - lane->since);
	pthread_mutex_unlock(&lanes->lock);
	return longest;
}
