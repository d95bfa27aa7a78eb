/*
 * yield.h
 *		Cancels a job's slow SQL when the runner's transaction is in the way of others.
 *
 * Rows share a transaction for speed, and nothing tells beforehand that one will be slow.  So a
 * timer cancels it, the transaction commits what it has, and the row begins a later one.
 */
#ifndef INFER_PG_JOBS_YIELD_H
#define INFER_PG_JOBS_YIELD_H

#include "pg/jobs/definition.h"

/* What the transaction holds: nothing yet, the locks of a job and its table, and finished rows. */
extern void yield_reset(void);
extern void yield_note_job(const JobDef *job);
extern void yield_note_write(void);

/* Between these two a query cancel may come.  The second returns whether it did. */
extern void yield_arm(void);
extern bool yield_disarm(void);

/* Code that goes on for seconds after a cancel or a timeout ends the runner.  NULL if none has. */
extern const char *yield_stuck_job(void);

#endif
