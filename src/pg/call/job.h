/*
 * job.h
 *		A backend's requests to engines: submit without waiting, wait, release.
 *
 * Any number of jobs may be submitted.  They are sent in order, CHANNEL_SLOTS at a time, and they
 * move only in jobs_advance() and job_wait().  A job's failure is never raised here: it stays in
 * the job for whoever collects it.
 */
#ifndef INFER_PG_JOB_H
#define INFER_PG_JOB_H

#include "lib/ilist.h"
#include "lib/stringinfo.h"

#include "base/slice.h"
#include "pg/channel.h"

typedef struct JobSpec
{
	/* An EngineKey, then an encoded WireRequest.  Equal keys give equal answers. */
	Slice key;
	const char *model; /* for infer_activity */
	bool in_pieces;	   /* end each frame of the output with a NUL */
	bool in_items;	   /* its caller takes the output as it comes */
	bool unload;	   /* stop the engine instead; the key holds no request */
} JobSpec;

typedef enum JobState
{
	JOB_QUEUED,	 /* has no slot yet */
	JOB_SENDING, /* at most one job is */
	JOB_RUNNING,
	JOB_DONE,
	JOB_FAILED
} JobState;

typedef struct Job
{
	/* Holds all of the job.  Its end, by job_release() or with its parent, cancels the job. */
	MemoryContext context; /* NULL once packed */
	JobSpec spec;		   /* with its own copy of the key */
	JobState state;
	StringInfoData output; /* starts over if its engine is lost, unless the next is set */
	bool output_taken;	   /* the caller has used some of it ahead of the job's end */
	WireUsage usage;	   /* once JOB_DONE */
	InferError *error;	   /* once JOB_FAILED */

	/* The rest is private to job.c. */
	JobLabel label;
	dlist_node queue_node;
	uint64 id;
	int slot;
	size_t sent;
	uint64 fingerprint;
	int engines_lost;
	int workers_lost;
	int pauses;
	MemoryContextCallback on_reset;
} Job;

/* Lets background work answer calls from jobs of its own, and keep them from waiting. */
typedef struct JobDiversion
{
	const Job *(*find)(const JobSpec *spec); /* job_submit() returns this job as it is now */
	void (*sleep)(void);					 /* in place of jobs_sleep() */
} JobDiversion;

extern const JobDiversion *job_diversion; /* usually NULL */

extern Job *job_submit(const JobSpec *spec, MemoryContext parent);
/* The same, whatever job_diversion says. */
extern Job *job_submit_directly(const JobSpec *spec, MemoryContext parent);
/* A job that has failed before it could be sent. */
extern Job *job_refuse(const JobSpec *spec, const InferError *err, MemoryContext parent);
/* Moves a job that is JOB_DONE into one chunk, if there is memory for it.  Safe during abort. */
extern Job *job_pack(Job *job, MemoryContext context);
extern size_t job_bytes(Job *job);
extern void job_release(Job *job);

/* Sends and receives what it can without waiting. */
extern void jobs_advance(void);
/* Sleeps until jobs_advance() may have something to do. */
extern void jobs_sleep(void);
/* Returns once the job has ended. */
extern void job_wait(Job *job);

static inline bool
job_ended(const Job *job)
{
	return job->state >= JOB_DONE;
}

/* NULL unless it has failed. */
static inline const InferError *
job_error(const Job *job)
{
	return job->state == JOB_FAILED ? job->error : NULL;
}

#endif
