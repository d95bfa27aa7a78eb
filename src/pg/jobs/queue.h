/*
 * queue.h
 *		The table infer_job_queue: the keys of the rows that a job has yet to compute, or gave up
 *on.
 *
 * Writers only ever add entries, and nothing in the table is unique, so they never wait for each
 * other or for the runner.  A key may therefore have several entries; they are served together.
 */
#ifndef INFER_PG_JOBS_QUEUE_H
#define INFER_PG_JOBS_QUEUE_H

#include "utils/array.h"

#include "pg/jobs/window.h"

/* In the order in which they are served, so that a new row does not wait for a backfill. */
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
	char *sqlstate;
	char *message;
	char *detail;
	ItemPointerData location;
} QueueEntry;

/* "keys" is a list of text arrays. */
extern void queue_add(int32 job, Lane lane, List *keys);

/* Fills the window with the hashes of due keys.  Returns when the next entry is due, if it fits. */
extern TimestampTz queue_claim(int32 job, Window *window);
/* Whether anything is left to serve, now or later. */
extern bool queue_has_work(int32 job);

/* All the entries of one key that has this hash and is yet to be served; NIL if there is none. */
extern List *queue_entries(int32 job, int64 key_hash);
extern void queue_remove(List *entries);
/* Replaces them with one that is due later or, after the last try, failed. */
extern void queue_record_failure(List *entries, const ErrorData *error);

extern void queue_retry_failed(int32 job);
extern void queue_clear(int32 job);

#endif
