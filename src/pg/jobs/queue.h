/*
 * queue.h
 *		The table infer_job_queue: the keys of the rows that a job has yet to fill, or failed on.
 *
 * Writers only ever add entries, and nothing in the table is unique, so they never wait for each
 * other or for the runner.  A key may therefore have several entries; they are served together.
 */
#ifndef INFER_PG_JOBS_QUEUE_H
#define INFER_PG_JOBS_QUEUE_H

#include "utils/array.h"

#include "pg/jobs/window.h"

#define JOB_QUEUE "infer_job_queue"

/*
 * In the order in which they are served, so that a new row does not wait for a backfill.  The views
 * infer_jobs and infer_job_errors have these numbers too.
 */
typedef enum Lane
{
	LANE_CHANGED,
	LANE_BULK,
	LANE_FAILED /* never served */
} Lane;

typedef struct QueueEntry
{
	int32 job;
	int32 lane;
	TimestampTz due; /* in LANE_FAILED, when it failed */
	int64 key_hash;	 /* a key itself could be too long for the index */
	ArrayType *key;
	int32 attempts;
	int32 hops;	   /* how many writes of jobs, one causing the next, have led to it */
	int32 echoes;  /* how many of the last of those were to this same row */
	bool backfill; /* the row is to be written only while its targets are NULL */
	char *sqlstate;
	char *message;
	char *detail;
	ItemPointerData location;
} QueueEntry;

/* Adds a copy of the pattern, due now, for each text array in "keys". */
extern void queue_add(QueueEntry pattern, List *keys);

/* Fills the window with the hashes of due keys.  Returns when the next entry is due, if it fits. */
extern TimestampTz queue_claim(int32 job, Window *window);
/* Whether anything is left to serve, now or later. */
extern bool queue_has_work(int32 job);

/* All the entries of one key that has this hash and is yet to be served; NIL if there is none. */
extern List *queue_entries(int32 job, int64 key_hash);
/* One entry that asks for all that they do. */
extern QueueEntry queue_merge(List *entries);
extern void queue_remove(List *entries);
/* Replaces them with one that is due later or, after the last try, failed. */
extern void queue_record_failure(List *entries, const ErrorData *error, bool last_try);

extern bool queue_has_failures(int32 job);
/* Whether any entry has this key's hash. */
extern bool queue_may_have(int32 job, const ArrayType *key);

/* Both queue the failed rows.  The first needs no lock: it leaves their entries to the runner. */
extern void queue_recheck_failed(int32 job);
extern void queue_retry_failed(int32 job);
extern void queue_clear(int32 job);

#endif
