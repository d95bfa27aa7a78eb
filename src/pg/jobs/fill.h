/*
 * fill.h
 *		A runner's work on one job: its backfill, its rows, its progress and its error.
 */
#ifndef INFER_PG_JOBS_FILL_H
#define INFER_PG_JOBS_FILL_H

#include "executor/spi.h"

#include "pg/jobs/window.h"

/* What a runner remembers of a job between transactions.  All zeroes but "job" is a new one. */
typedef struct Filler
{
	int32 job;
	Window window;

	/* The rest is private to fill.c. */
	char *sql;
	SPIPlanPtr plan;
	List *inputs;
	MemoryContext context; /* holds "sql" and "inputs" */
	double checked_at;
	double ticked_at; /* 0 while idle */
	double recent_rows;
	double recent_seconds;
} Filler;

/* When the job next needs a step, as far as its row can tell; DT_NOEND if it does not. */
extern TimestampTz fill_due_at(const JobDef *job);

/*
 * One transaction's worth of work.  Returns false if another transaction has the job or its table
 * locked.  Otherwise sets when to come again, answers aside.  "winding_down" takes no new rows.
 */
extern bool fill_step(Filler *filler, bool winding_down, TimestampTz *next);
/* Cancels what is in flight, and frees what the filler points to. */
extern void fill_stop(Filler *filler);

#endif
