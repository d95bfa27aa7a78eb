/*
 * report.c
 *		Tells the worker what has changed in the engine.
 *
 * The status goes first, so that a client that has its answer also finds it in the counters.
 */
#include "cli/serve/report.h"

#include "base/buffer.h"
#include "cli/serve/reply.h"

#define PROGRESS_PER_FRAME ((WIRE_PAYLOAD_BYTES - sizeof(WireStatus)) / sizeof(WireProgress))

typedef struct StatusFrame
{
	WireStatus status;
	WireProgress progress[PROGRESS_PER_FRAME];
} StatusFrame;

static bool
append_logprob(ByteBuffer *out, Token token, float logprob, Slice piece, InferError *err)
{
	WireLogprob record = {token, logprob, 0};

	if (!buffer_reserve(out, sizeof record + answer_capacity(0, piece.len), err))
		return false;
	record.piece_len = (uint32_t) answer_clean_piece(piece, out->data + out->len + sizeof record);
	memcpy(out->data + out->len, &record, sizeof record);
	out->len += sizeof record + record.piece_len;
	return true;
}

static bool
send_logprobs(const Job *job, const Tokenizer *tokenizer, InferError *err)
{
	int end = job->usage.prompt_tokens;
	ByteBuffer out = {0};
	bool built = true;

	for (int i = end - job->nscored; built && i < end; i++)
	{
		Token token = job->sequence.tokens[i];

		built =
			append_logprob(&out, token, job->logprobs[i], tokenizer_piece(tokenizer, token), err);
	}
	if (built)
		reply_output(&job->origin, buffer_slice(&out));
	buffer_free(&out);
	return built;
}

static void
send_output(Job *job, const Tokenizer *tokenizer)
{
	Slice text = job_due_text(job);
	InferError err;

	if (text.len > 0)
	{
		reply_output(&job->origin, text);
		answer_consume(&job->answer);
	}
	if (!job->finished)
		return;
	if (job_is_scoring(job) && !send_logprobs(job, tokenizer, &err))
		reply_failed(&job->origin, &err);
	else
		reply_done(&job->origin, job->usage);
	job_free(job);
}

static WireProgress
progress_of(const Job *job)
{
	return (WireProgress){
		.job = job->origin.job,
		.client = job->origin.client,
		.slot = job->origin.slot,
		.state = job->state,
		.prompt_tokens = job->usage.prompt_tokens,
		.cached_tokens = job->usage.cached_tokens,
		.output_tokens = job->usage.output_tokens,
	};
}

void
report_changes(Engine *engine)
{
	StatusFrame frame = {.status = engine_status(engine)};
	Job *jobs[PROGRESS_PER_FRAME];
	size_t count;

	do
	{
		for (count = 0; count < PROGRESS_PER_FRAME; count++)
		{
			if ((jobs[count] = engine_next_update(engine)) == NULL)
				break;
			frame.progress[count] = progress_of(jobs[count]);
		}
		reply(&about_engine, WIRE_STATUS, &frame,
			  sizeof(WireStatus) + count * sizeof(WireProgress));
		for (size_t i = 0; i < count; i++)
			send_output(jobs[i], engine_info(engine)->tokenizer);
	} while (count == PROGRESS_PER_FRAME);
}
