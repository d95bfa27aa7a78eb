/*
 * embedder.c
 *		Pools the final states of a text's tokens into a vector of unit length.
 */
#include "engine/job/embedder.h"

#include <math.h>

void *
embedder_create(const JobKind *kind, size_t size, const JobSource *source, const ModelConfig *model,
				int longest, InferError *err)
{
	Embedder *self = job_create(kind, size, source, longest, err);

	if (self == NULL)
		return NULL;
	self->model = model;
	self->vector = arena_alloc(&self->job.arena, 2, model->width * sizeof(float), err);
	if (self->vector == NULL)
	{
		job_free(&self->job);
		return NULL;
	}
	self->unused = self->vector + model->width;

	/* The cache holds no states, and an encoder's keys depend on the tokens after them. */
	self->job.sequence.is_private |=
		model->pooling != POOLING_LAST || model->architecture->is_encoder;
	embedder_begin(self);
	return self;
}

void
embedder_begin(Embedder *embedder)
{
	Job *job = &embedder->job;

	memset(embedder->vector, 0, embedder->model->width * sizeof(float));
	job->first_pick = embedder->model->pooling == POOLING_LAST ? job->sequence.ntokens - 1 : 0;
}

Pick
embedder_make_pick(Job *job, int position)
{
	const Embedder *self = (Embedder *) job;
	bool counts = self->model->pooling != POOLING_FIRST || position == 0;

	return (Pick){.state = counts ? self->vector : self->unused};
}

static bool
normalize(float *vector, int width)
{
	double squares = 0;

	for (int i = 0; i < width; i++)
		squares += (double) vector[i] * vector[i];
	for (int i = 0; i < width; i++)
		vector[i] = (float) (vector[i] / sqrt(squares));
	return squares > 0 && isfinite(squares);
}

bool
embedder_take_pick(Embedder *embedder, int position)
{
	Job *job = &embedder->job;

	/* Should it be preempted, the rows so far are computed again but not added again. */
	job->first_pick = position + 1;
	if (job->first_pick < job->sequence.ntokens)
		return false;
	if (normalize(embedder->vector, embedder->model->width))
		return true;
	job_fail_on_damage(job, &embedder->error);
	return false;
}

bool
embedder_is_due(Embedder *embedder)
{
	bool is_due = embedder->job.finished && embedder->job.failure == NULL && !embedder->reported;

	embedder->reported |= is_due;
	return is_due;
}
