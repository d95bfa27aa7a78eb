/*
 * kinds.h
 *		The kinds of job, each of which has a file of its own.
 */
#ifndef INFER_KINDS_H
#define INFER_KINDS_H

#include "engine/job/centroids.h"
#include "engine/job/job.h"
#include "engine/job/label_tree.h"
#include "grammar/grammar.h"

/* Writes whatever the model will. */
extern Job *text_job_create(const JobSource *source, InferError *err);
/* Writes only what the grammar allows. */
extern Job *structured_job_create(const JobSource *source, Grammar *grammar, InferError *err);
/* Gives the log-probabilities of the prompt's tokens, from number "first_reported" on. */
extern Job *logprobs_job_create(const JobSource *source, int first_reported, InferError *err);
/* Weighs the labels as answers to the prompt. */
extern Job *choice_job_create(const JobSource *source, LabelTree *labels, InferError *err);
/* Gives the prompt's embedding. */
extern Job *embedding_job_create(const JobSource *source, const ModelConfig *model,
								 InferError *err);
/* Weighs the labels by their nearness to that. */
extern Job *nearest_job_create(const JobSource *source, const ModelConfig *model,
							   Centroids *centroids, InferError *err);

#endif
