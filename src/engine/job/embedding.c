/*
 * embedding.c
 *		A job that gives a text's embedding.
 */
#include "engine/job/embedder.h"
#include "engine/job/kinds.h"

static void
take_pick(Job *job, const Pick *pick, int position)
{
	if (embedder_take_pick((Embedder *) job, position))
		job->finished = true;
}

static Slice
next_output(Job *job)
{
	Embedder *self = (Embedder *) job;

	if (!embedder_is_due(self))
		return (Slice){0};
	return (Slice){(const char *) self->vector, self->model->width * sizeof(float)};
}

static const JobKind embedding_kind = {
	.make_pick = embedder_make_pick,
	.take_pick = take_pick,
	.next_output = next_output,
};

Job *
embedding_job_create(const JobSource *source, const ModelConfig *model, InferError *err)
{
	return embedder_create(&embedding_kind, sizeof(Embedder), source, model, source->nprompt, err);
}
