/*
 * text.c
 *		A job that writes free text, up to an ending token, a stop string or max_tokens.
 */
#include "engine/job/kinds.h"
#include "engine/job/writer.h"

static void
take_pick(Job *job, const Pick *pick, int position)
{
	Writer *writer = (Writer *) job;
	bool ended;

	writer_append(writer, pick->token);
	writer_spell(writer, pick->token);
	ended = tokenizer_is_ender(job->tokenizer, pick->token) || writer->answer.stopped;
	if (!ended && !writer_is_full(writer))
		return;
	job->finished = true;
	job->usage.finish = ended ? WIRE_FINISH_STOP : WIRE_FINISH_LENGTH;
	answer_finish(&writer->answer);
}

static Slice
next_output(Job *job)
{
	writer_forget_taken((Writer *) job);
	return writer_take_text((Writer *) job);
}

static const JobKind text_kind = {
	.suppose = writer_suppose,
	.make_pick = writer_make_pick,
	.take_pick = take_pick,
	.next_output = next_output,
};

Job *
text_job_create(const JobSource *source, InferError *err)
{
	return writer_create(&text_kind, sizeof(Writer), source, err);
}
