/*
 * draft_model.h
 *		A small model that follows the jobs of a large one, and guesses their next tokens.
 *
 * It runs on its target's threads or GPU, with an F16 cache and a prefix tree of its own.  It
 * computes nothing for a job until it is asked about it, and no job ever waits for its pages.
 */
#ifndef INFER_DRAFT_MODEL_H
#define INFER_DRAFT_MODEL_H

#include "engine/job/job_draft.h"
#include "model/device.h"

typedef struct DraftModel
{
	Model model;
	Kernels kernels;
	KvCache cache;
	double cache_part; /* of the engine's share, at most */
	bool is_damaged;
	Batch batch;
} DraftModel;

/* What a draft model takes from its target's engine. */
typedef struct DraftHost
{
	const Gguf *gguf;
	const KvCache *cache;
	const Device *device;
	const BackendSetup *setup;
} DraftHost;

/* Which token comes after this draft? */
typedef struct Question
{
	const JobDraft *draft;
	int nahead; /* of the draft's rows, those that the model has computed */
	int nown;	/* of the job's own rows, those in the batch */
	int pick;	/* in the batch, or -1 if the model cannot catch up with the job in this one */
	Token token;
	float confidence;
} Question;

/* Can the second file draft for the first? */
extern bool draft_model_check(const Gguf *target, const Gguf *gguf, InferError *err);

/* The Gguf must outlive it.  It has no cache until it is given some. */
extern DraftModel *draft_model_create(const Gguf *gguf, const DraftHost *host, InferError *err);
extern void draft_model_free(DraftModel *model);
/* Takes its part of a share, if that much is spare, and says how much.  Jobs are by in_engine. */
extern uint64_t draft_model_fit(DraftModel *model, Link *jobs, uint64_t share, uint64_t spare);

/* Adds rows to its batch, "most_own" or fewer of them the job's own.  False if it adds none. */
extern bool draft_model_ask(DraftModel *model, Question *question, int most_own);
/* Runs the batch and empties it.  The questions are those that added to it. */
extern void draft_model_answer(DraftModel *model, Question *const *questions, int count);

/* After a step: keeps the first "nright" rows that it computed ahead of the job. */
extern void draft_model_follow(DraftModel *model, Job *job, int nright);
extern void draft_model_forget(DraftModel *model, Job *job);

#endif
