/*
 * logprobs.c
 *		A job that scores each token of a text, given those before it.
 */
#include <math.h>

#include "engine/job/answer.h"
#include "engine/job/kinds.h"

typedef struct Logprobs
{
	Job job;
	float *values; /* for each token of the prompt */
	int next_reported;
	Answer piece; /* holds back a character until the token that completes it */
	char *records;
} Logprobs;

static Pick
make_pick(Job *job, int position)
{
	return (Pick){
		.scored = &job->sequence.tokens[position + 1],
		.nscored = 1,
		.logprobs = &((Logprobs *) job)->values[position + 1],
	};
}

static void
take_pick(Job *job, const Pick *pick, int position)
{
	job->finished = position + 1 == job->sequence.ntokens;
}

static size_t
write_record(Logprobs *self, int position, char *out)
{
	Token token = self->job.sequence.tokens[position];
	WireLogprob record = {token, self->values[position], 0};

	self->piece.text = out + sizeof record;
	answer_append(&self->piece, tokenizer_piece(self->job.tokenizer, token));
	if (position + 1 == self->job.usage.prompt_tokens)
		answer_mark_unfinished(&self->piece);
	record.piece_len = (uint32_t) self->piece.ready;
	answer_consume(&self->piece);
	memcpy(out, &record, sizeof record);
	return sizeof record + record.piece_len;
}

static Slice
next_output(Job *job)
{
	Logprobs *self = (Logprobs *) job;
	size_t len = 0;

	while (job->finished && self->next_reported < job->usage.prompt_tokens &&
		   len < JOB_OUTPUT_BATCH)
		len += write_record(self, self->next_reported++, self->records + len);
	return (Slice){self->records, len};
}

static const JobKind logprobs_kind = {
	.make_pick = make_pick,
	.take_pick = take_pick,
	.next_output = next_output,
};

Job *
logprobs_job_create(const JobSource *source, int first_reported, InferError *err)
{
	Logprobs *self = job_create(&logprobs_kind, sizeof(Logprobs), source, source->nprompt - 1, err);
	size_t room = answer_capacity(JOB_OUTPUT_BATCH + sizeof(WireLogprob),
								  tokenizer_vocabulary(source->tokenizer)->longest_piece);
	Job *job;

	if (self == NULL)
		return NULL;
	job = &self->job;
	self->next_reported = first_reported;
	if ((self->values = arena_alloc(&job->arena, source->nprompt, sizeof(float), err)) == NULL ||
		(self->records = arena_alloc(&job->arena, 1, room, err)) == NULL)
	{
		job_free(job);
		return NULL;
	}
	self->values[0] = NAN;

	/* It needs the logits of every token but the last, and the cache holds none. */
	job->first_pick = 0;
	job->sequence.ntokens--;
	job->sequence.is_private = true;
	job->finished = job->sequence.ntokens == 0;
	return job;
}
