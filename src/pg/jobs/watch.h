/*
 * watch.h
 *		The trigger function that queues a job's new and changed rows.
 */
#ifndef INFER_PG_JOBS_WATCH_H
#define INFER_PG_JOBS_WATCH_H

#include "pg/jobs/queue.h"

/*
 * The runner sets this while it writes a row.  That write does not queue the row again, even if a
 * BEFORE trigger changes an input as it would "updated_at": the job would never end.
 */
extern const QueueEntry *entry_being_written;

#endif
