/*
 * job.h
 *		One request that runs the model, from its prompt's tokens to its result.
 *
 * A job has all the memory that it will ever need from the moment it is made.  To the scheduler
 * it is a sequence whose last rows want picks; what it makes of them is up to its kind (kinds.h).
 */
#ifndef INFER_JOB_H
#define INFER_JOB_H

#include "base/arena.h"
#include "engine/draft/ngram.h"
#include "engine/draft/odds.h"
#include "engine/sequence.h"
#include "wire/frame.h"

/* Output is sent in runs of this many bytes, unless it is streamed. */
#define JOB_OUTPUT_BATCH 1024

typedef struct Job Job;
typedef struct JobDraft JobDraft;
typedef struct ThoughtPlan ThoughtPlan;

typedef struct TokenRun
{
	const Token *tokens;
	int count;
} TokenRun;

/* Moves its tokens into the arena. */
extern bool token_run_keep(TokenRun *run, Arena *arena, InferError *err);

/* The first five may be NULL.  All but "release" run on the engine's thread, and cannot fail. */
typedef struct JobKind
{
	/* When it is submitted.  It may finish there and then. */
	void (*begin)(Job *job);
	/* Before its sequence is opened.  False if it must wait for another job. */
	bool (*prepare)(Job *job);
	void (*release)(Job *job);
	/*
	 * Adds a guess to its draft, with the tokens that would be forced after it, and sets the pick
	 * that it would want then.  False if it would want none, or the draft has no room.
	 */
	bool (*suppose)(Job *job, JobDraft *draft, Token guess);
	/* Undoes what supposing has done to the job itself. */
	void (*retract)(Job *job);
	/* What it wants of the logits at this position. */
	Pick (*make_pick)(Job *job, int position);
	/* Takes the result, once its sequence has advanced. */
	void (*take_pick)(Job *job, const Pick *pick, int position);
	Slice (*next_output)(Job *job);
} JobKind;

/* What speculation keeps about a job from step to step. */
typedef struct Drafting
{
	Odds odds;
	Passage passage;
	double guess_seconds; /* to add one to its draft: mostly the mask */
	Sequence sequence;	  /* the job's tokens, in the draft model's cache */
} Drafting;

struct Job
{
	const JobKind *kind;
	const Tokenizer *tokenizer;
	WireHeader origin; /* its id and client; the rest is for whoever submitted it */
	WireParams params;
	Sequence sequence; /* the prompt, then the output */
	int longest;	   /* the most tokens that it will have in the cache */
	int first_pick;	   /* each row from this position on wants a pick */
	WireUsage usage;
	bool finished;
	const InferError *failure; /* if that is how it finished */
	Drafting drafting;
	Arena arena;

	/* These belong to the scheduler. */
	WireJobState state;
	uint64_t arrival;
	uint64_t kv_bytes; /* the most that it can use */
	struct Client *client;
	Link in_engine;
	Link in_client;
	Link in_updates;
};

/* What every kind of job is made from.  A job keeps nothing of it but the tokenizer. */
typedef struct JobSource
{
	const WireRequest *request; /* whose max_tokens fits the context */
	const Tokenizer *tokenizer;
	const Token *prompt;
	int nprompt;
	bool opens_with_space; /* the answer is a new text, before which the tokenizer puts a space */
	const ThoughtPlan *thought; /* if the prompt ends inside one */
} JobSource;

/* A zeroed struct of "size" bytes that starts with a Job, which wants its prompt's last pick. */
extern void *job_create(const JobKind *kind, size_t size, const JobSource *source, int longest,
						InferError *err);
extern void job_free(Job *job);

/* Makes these the whole of its sequence.  They must begin with its fixed ones. */
extern void job_replace_tokens(Job *job, TokenRun run);
/* Ends it, for the model's arithmetic gave no number.  "storage" must last as long as it does. */
extern void job_fail_on_damage(Job *job, InferError *storage);

/* Does it hold pages? */
static inline bool
job_is_running(const Job *job)
{
	return job->state == WIRE_JOB_PREFILL || job->state == WIRE_JOB_DECODE;
}

/* Is it down to one new token a step? */
static inline bool
job_is_decoding(const Job *job)
{
	return job->usage.output_tokens > 0 && job->sequence.ncomputed == job->sequence.ntokens - 1;
}

/* The next bytes that are due to be sent, valid until the next call.  Take all after each step. */
static inline Slice
job_next_output(Job *job)
{
	return job->kind->next_output(job);
}

/* Adds its next tokens to a batch, with the picks that they need. */
extern void job_add_rows(Job *job, int nrows, Batch *batch);

#endif
