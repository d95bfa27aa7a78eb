/*
 * job.h
 *		One request that runs the model, from its prompt's tokens to its result.
 *
 * A job has all the memory that it will ever need from the moment it is made.
 */
#ifndef INFER_JOB_H
#define INFER_JOB_H

#include "engine/answer.h"
#include "engine/sequence.h"
#include "wire/frame.h"

/* Text is sent in runs of this many bytes, unless it is streamed. */
#define JOB_TEXT_BATCH 1024

typedef struct Job
{
	WireHeader origin; /* its id and client; the rest is for whoever submitted it */
	WireParams params;
	Sequence sequence; /* the prompt, then the output */
	WireUsage usage;
	bool finished;
	int nscored; /* WIRE_LOGPROBS: tokens at the end of the prompt that are reported */

	uint64_t prompt_hash;
	SeenToken *seen; /* NULL without penalties */
	int nseen;
	Answer answer;
	float *logprobs; /* for each token of the prompt */
	Arena arena;

	/* These belong to the scheduler. */
	WireJobState state;
	uint64_t arrival;
	uint64_t kv_bytes; /* the most that it can use */
	struct Client *client;
	Link in_engine;
	Link in_client;
	Link in_updates;
} Job;

/* The request's max_tokens must already fit the context.  Keeps nothing of its arguments. */
extern Job *job_create(const WireRequest *request, const Token *prompt, int nprompt,
					   const Vocabulary *vocabulary, InferError *err);
extern void job_free(Job *job);

static inline bool
job_is_scoring(const Job *job)
{
	return job->params.kind == WIRE_LOGPROBS;
}

/* Does it hold pages? */
static inline bool
job_is_running(const Job *job)
{
	return job->state == WIRE_JOB_PREFILL || job->state == WIRE_JOB_DECODE;
}

/* The most tokens that it will have in the cache: the last one chosen is never computed. */
extern int job_longest(const Job *job);
/* Is it down to one new token a step? */
extern bool job_is_decoding(const Job *job);

/* Adds its next tokens to a batch, with the picks that they need. */
extern void job_add_rows(const Job *job, int nrows, const Vocabulary *vocabulary, Batch *batch);
/* Takes the result of one of those picks, once its sequence has advanced. */
extern void job_take_pick(Job *job, const Pick *pick, int position, const Tokenizer *tokenizer);

/* Text that is due to be sent.  Call answer_consume() if there was any, before the next step. */
extern Slice job_due_text(const Job *job);

#endif
