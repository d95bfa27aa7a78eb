/*
 * lanes.h
 *		Threads that prepare requests, so that a slow one holds up no other connection.
 *
 * How long a template or a schema takes cannot be told from its size.  So the first lane gets
 * everything, which keeps one set of caches warm, and a later one gets a request only while all
 * before it are held up.
 */
#ifndef INFER_LANES_H
#define INFER_LANES_H

#include <pthread.h>

#include "engine/job/job.h"
#include "engine/prompt/backlog.h"

#define NLANES 4
/* A lane that has spent this long on one request is held up. */
#define LANE_PATIENCE_MS 50

typedef struct LaneWork
{
	/* Runs on that lane's thread.  Returns NULL if it has answered the request itself. */
	Job *(*prepare)(void *context, int lane, const Parcel *parcel);
	/* Takes a job that is not cancelled.  No lanes_cancel() runs meanwhile. */
	void (*deliver)(void *context, Job *job);
	void *context;
} LaneWork;

typedef struct Lane
{
	struct Lanes *lanes;
	pthread_cond_t assigned;
	Parcel *parcel; /* NULL while it is free */
	double since;
} Lane;

typedef struct Lanes
{
	LaneWork work;
	pthread_mutex_t lock;
	Backlog backlog;
	Lane lanes[NLANES];
} Lanes;

/* The threads last as long as the process. */
extern bool lanes_start(Lanes *lanes, LaneWork work, InferError *err);
/* Takes over the parcel, unless it fails. */
extern bool lanes_add(Lanes *lanes, Parcel *parcel, InferError *err);
/* True if the request's job will never be delivered; false if it has been, or is unknown. */
extern bool lanes_cancel(Lanes *lanes, const WireHeader *origin);
/*
 * Sends waiting requests past the lanes that are held up.  Returns the seconds that the oldest
 * request in a lane has taken so far, or -1 if all are free.  Until then, call it every
 * LANE_PATIENCE_MS.
 */
extern double lanes_tend(Lanes *lanes);

#endif
