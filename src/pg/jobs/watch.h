/*
 * watch.h
 *		The trigger function that queues a job's new and changed rows.
 */
#ifndef INFER_PG_JOBS_WATCH_H
#define INFER_PG_JOBS_WATCH_H

#include "pg/jobs/queue.h"

/* A row that a runner is writing.  The table's triggers may make that queue rows, even itself. */
typedef struct JobWrite
{
	QueueEntry entry;
	const List *inputs; /* see expression_inputs() */

	bool queued;	   /* some row, for some job */
	bool kept_targets; /* they had these values already; looked at only if the entry has hops */
} JobWrite;

/* NULL at all other times. */
extern JobWrite *job_write;

#endif
