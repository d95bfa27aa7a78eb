/*
 * nearest.c
 *		A job that weighs labels by how near they lie to a text's embedding.
 *
 * It first helps to embed the labels' samples, one after another, until none is missing.
 */
#include "engine/job/embedder.h"
#include "engine/job/kinds.h"
#include "engine/job/scores.h"

/* What cosines are multiplied by before a softmax, as is usual when such models are trained. */
#define SHARPNESS 20

typedef struct Nearest
{
	Embedder embedder;
	Centroids *centroids;
	TokenRun row;
	bool has_begun;
	int sample; /* the one in its sequence, or NO_SAMPLE for the row */
	int32_t best;
	double *scores; /* by label */
} Nearest;

static void
begin_next_text(Nearest *self)
{
	self->sample = centroids_deal(self->centroids);
	job_replace_tokens(&self->embedder.job, self->sample != NO_SAMPLE
												? self->centroids->samples[self->sample].text
												: self->row);
	embedder_begin(&self->embedder);
	self->has_begun = true;
}

/* Not before, or a job that waits long would hold a sample that others want. */
static bool
prepare(Job *job)
{
	if (!((Nearest *) job)->has_begun)
		begin_next_text((Nearest *) job);
	return true;
}

/* Of equal scores, the label that was listed first wins. */
static void
weigh_labels(Nearest *self)
{
	for (int label = 0; label < self->centroids->nlabels; label++)
	{
		self->scores[label] =
			SHARPNESS * centroids_cosine(self->centroids, label, self->embedder.vector);
		if (self->scores[label] > self->scores[self->best])
			self->best = label;
	}
}

static void
take_pick(Job *job, const Pick *pick, int position)
{
	Nearest *self = (Nearest *) job;

	if (!embedder_take_pick(&self->embedder, position))
		return;
	job->finished = self->sample == NO_SAMPLE;
	if (job->finished)
		weigh_labels(self);
	else
	{
		centroids_add(self->centroids, self->sample, self->embedder.vector);
		begin_next_text(self);
	}
}

static Slice
next_output(Job *job)
{
	Nearest *self = (Nearest *) job;

	if (!embedder_is_due(&self->embedder))
		return (Slice){0};
	return scores_output(job->params.kind, &self->best, self->scores, self->centroids->nlabels);
}

static void
release(Job *job)
{
	counted_release((Counted *) ((Nearest *) job)->centroids);
}

static const JobKind nearest_kind = {
	.prepare = prepare,
	.release = release,
	.make_pick = embedder_make_pick,
	.take_pick = take_pick,
	.next_output = next_output,
};

Job *
nearest_job_create(const JobSource *source, const ModelConfig *model, Centroids *centroids,
				   InferError *err)
{
	Nearest *self = embedder_create(&nearest_kind, sizeof(Nearest), source, model,
									MAX_OF(source->nprompt, centroids->longest), err);
	Job *job;

	if (self == NULL)
		return NULL;
	job = &self->embedder.job;
	job->sequence.is_private = true;
	job->sequence.nfixed = 0;
	self->centroids = counted_hold(&centroids->counted);
	self->row = (TokenRun){source->prompt, source->nprompt};
	if (token_run_keep(&self->row, &job->arena, err) &&
		(self->scores = arena_alloc(&job->arena, centroids->nlabels, sizeof(double), err)) != NULL)
		return job;
	job_free(job);
	return NULL;
}
