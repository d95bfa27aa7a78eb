/*
 * scheduler.h
 *		Which jobs hold pages, and which of their tokens go into the next step.
 *
 * Everything is shared among clients (connections) first, and among a client's jobs oldest
 * first, so a scan with hundreds of jobs counts for no more than one interactive call.
 */
#ifndef INFER_SCHEDULER_H
#define INFER_SCHEDULER_H

#include "engine/job/job.h"

/* Exists while it has jobs.  Both of its lists are oldest first. */
typedef struct Client
{
	uint32_t id;
	Link running; /* jobs that hold pages */
	Link waiting;
	int nrunning;
	uint64_t last_prefill; /* the step in which it last had a turn at prefill */
	Link in_scheduler;

	/* Valid within one step. */
	bool admits;
	int npages;
	int backlog; /* tokens that its running jobs have yet to compute */
	Job *cursor;
} Client;

typedef struct Scheduler
{
	KvCache *cache;
	Link clients;
	Link jobs;	  /* oldest first */
	Link updates; /* jobs that have changed since they were last collected */
	int nrunning;
	uint64_t arrivals;
	uint64_t kv_wanted;
	WireCounters counters;
} Scheduler;

typedef struct PlanEntry
{
	Job *job;
	int nrows;
	struct Chain *chain; /* of guesses, whose rows follow those; or NULL */
} PlanEntry;

typedef struct Plan
{
	int nentries;
	PlanEntry entries[BATCH_CAPACITY];
} Plan;

extern void scheduler_init(Scheduler *scheduler, KvCache *cache);

extern bool scheduler_add(Scheduler *scheduler, Job *job, InferError *err);
/* The job stays among the updates, if it is there. */
extern void scheduler_remove(Scheduler *scheduler, Job *job);
extern void scheduler_note_update(Scheduler *scheduler, Job *job);

/* admission.c */

/* Gives every running job the pages for its next step, and starts as many jobs as make sense. */
extern void scheduler_admit(Scheduler *scheduler, int budget);
/* Preempts jobs until those left fit. */
extern void scheduler_fit(Scheduler *scheduler, uint64_t bytes);

/* plan.c */

/* Fills a step with at most "budget" tokens of the running jobs. */
extern void scheduler_plan(Scheduler *scheduler, int budget, Plan *plan);
/* For an encoder, whose inputs cannot be split.  One that is over the budget runs alone. */
extern void scheduler_plan_whole(Scheduler *scheduler, int budget, Plan *plan);

#endif
