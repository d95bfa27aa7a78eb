/*
 * job_draft.h
 *		Tokens that a job may write next, with the picks that it would then ask for.
 *
 * A pick depends only on the tokens before it.  So if a job does write the draft's tokens, their
 * rows and picks are exactly those of the steps that it would have taken one by one.
 *
 * The tokens also lie past the end of the job's sequence, until it writes its own there.
 */
#ifndef INFER_JOB_DRAFT_H
#define INFER_JOB_DRAFT_H

#include "engine/job/job.h"

#define DRAFT_MAX_ROWS 15

/* For the masks and penalties of one step's drafts. */
typedef struct DraftMemory
{
	char *next;
	size_t left;
} DraftMemory;

struct JobDraft
{
	Job *job;
	const JobKind *kind; /* for which its picks were made */
	DraftMemory *memory;
	int room; /* the most rows */
	int nrows;
	Token tokens[DRAFT_MAX_ROWS];
	Pick picks[DRAFT_MAX_ROWS]; /* "sampling" is NULL before a forced token */
	Pick next;					/* that chooses the token after the draft */
	bool has_supposed;
};

/* For a job whose kind can suppose.  The step must reach the end of its sequence. */
extern void draft_start(JobDraft *draft, Job *job, int room, DraftMemory *memory);
/* Adds a guess and the tokens that it forces.  After a failure, nothing more may be added. */
extern bool draft_extend(JobDraft *draft, Token guess);
/* Leaves the job as it was before the draft. */
extern void draft_finish(JobDraft *draft);

extern void draft_add_rows(const JobDraft *draft, Batch *batch);
/*
 * Once the job has taken its own pick: keeps the rows that hold what it writes, and gives it
 * their picks, the first of which is "pick".  Returns the number of guesses that it kept.
 */
extern int draft_verify(const JobDraft *draft, KvCache *cache, const Pick *pick);

/* For the kinds.  They fail when the rows or the memory run out. */
extern bool draft_append(JobDraft *draft, Token token);
extern void *draft_take_memory(JobDraft *draft, size_t bytes);

#endif
