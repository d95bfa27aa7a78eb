/*
 * speculator.h
 *		Fills a step's spare arithmetic with guesses at its jobs' next tokens.
 *
 * Nothing here can change an answer: job_draft.h keeps only the rows that a job would have had
 * anyway.  So it is free to go by the clock.
 */
#ifndef INFER_SPECULATOR_H
#define INFER_SPECULATOR_H

#include "engine/draft/chain.h"
#include "engine/draft/step_cost.h"
#include "engine/scheduler.h"

/* The step that is being put together.  Times are in the unit of the target's StepCost. */
typedef struct Outlay
{
	double load;
	double useful; /* the part of it that the jobs can be expected to keep */
	double spent;  /* on guessing */
	int rows_left;
	int picks_left;
	int catch_up_left; /* of the jobs' own rows, for the draft model */
} Outlay;

typedef struct Speculator
{
	Scheduler *scheduler;
	int fixed_rows; /* for each job, whatever they cost; 0 to weigh each one */
	Odds odds;
	StepCost cost;
	double last_step;

	DraftModel *model; /* or NULL */
	StepCost model_cost;
	double answer_tokens; /* a moving average */

	char *memory;
	DraftMemory memory_left;
	Outlay outlay;
	int nchains;
	Chain chains[BATCH_MAX_ROWS];
} Speculator;

extern Speculator *speculator_create(Scheduler *scheduler, const Model *target, int fixed_rows,
									 InferError *err);
extern void speculator_free(Speculator *speculator);
/* Takes the model, or NULL, and frees the one that it had. */
extern void speculator_set_model(Speculator *speculator, DraftModel *model);

/* Gives chains to the plan's entries, within "budget" rows in all. */
extern void speculator_plan(Speculator *speculator, Plan *plan, int budget);
/* Tells it of a batch that was started at that time, and is done now. */
extern void speculator_note_step(Speculator *speculator, const Batch *batch, double started);
/* Once the chain's job has taken its own pick.  "pick" is the one after that in the batch. */
extern void speculator_verify(Speculator *speculator, Chain *chain, const Pick *pick);
/* Before a job leaves the engine. */
extern void speculator_forget(Speculator *speculator, Job *job);

#endif
