/*
 * restore.h
 *		Holds jobs back while the session that restored them is connected.
 *
 * A job may read any table, view or policy, and its writes may feed other jobs.  None of those need
 * be back when its own table is.
 */
#ifndef INFER_PG_JOBS_RESTORE_H
#define INFER_PG_JOBS_RESTORE_H

extern bool restore_is_under_way(void);
/* Raises the error that stops a job, if it is. */
extern void restore_require_over(void);
/* A session that goes on to manage a job has done its restoring. */
extern void restore_end(void);

#endif
