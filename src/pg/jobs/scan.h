/*
 * scan.h
 *		Queues the rows that a table has already.
 */
#ifndef INFER_PG_JOBS_SCAN_H
#define INFER_PG_JOBS_SCAN_H

#include "pg/jobs/triggers.h"

/* A backfill queues the rows whose targets are all NULL.  The caller saves the job. */
extern void backfill_begin(JobTable *table);

/* Call these through as_owner(). */

/* Goes on for about this long, or until the job's backfill_left is 0. */
extern void backfill_continue(JobTable *table, double seconds);
/* Queues every row that matches "filter", which may be NULL. */
extern void refresh_rows(const JobTable *table, const char *filter);

#endif
