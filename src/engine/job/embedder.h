/*
 * embedder.h
 *		What the jobs that embed text have in common: pooling the tokens' final states.
 */
#ifndef INFER_EMBEDDER_H
#define INFER_EMBEDDER_H

#include "engine/job/job.h"

typedef struct Embedder
{
	Job job;
	const ModelConfig *model;
	float *vector; /* the sum so far, and then the embedding */
	float *unused; /* takes the states that the pooling leaves out */
	bool reported;
	InferError error;
} Embedder;

/* Like job_create(), for a struct that starts with an Embedder.  It begins on the prompt. */
extern void *embedder_create(const JobKind *kind, size_t size, const JobSource *source,
							 const ModelConfig *model, int longest, InferError *err);
/* Begins again, on the tokens that its sequence now has. */
extern void embedder_begin(Embedder *embedder);

extern Pick embedder_make_pick(Job *job, int position);
/* True once the vector is whole, and of unit length.  It fails the job if that cannot be. */
extern bool embedder_take_pick(Embedder *embedder, int position);
/* True once, when the job has a result to send. */
extern bool embedder_is_due(Embedder *embedder);

#endif
