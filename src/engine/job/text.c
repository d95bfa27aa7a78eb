/*
 * text.c
 *		A job that writes free text, up to an ending token, a stop string or max_tokens.
 */
#include "engine/job/kinds.h"
#include "engine/job/writer.h"

typedef struct Text
{
	Writer writer;
	size_t nsent; /* bytes */
	Slice unsent; /* of the text that was taken last */
} Text;

static void
take_pick(Job *job, const Pick *pick, int position)
{
	Writer *writer = (Writer *) job;
	bool ended;

	writer_append(writer, pick->token);
	writer_spell(writer, pick->token);
	ended = tokenizer_is_ender(job->tokenizer, pick->token) || writer->answer.stopped;
	if (!ended && !writer_is_full(writer))
	{
		writer_end_piece(writer, ((Text *) job)->nsent + writer->answer.ready);
		return;
	}
	job->finished = true;
	job->usage.finish = ended ? WIRE_FINISH_STOP : WIRE_FINISH_LENGTH;
	answer_finish(&writer->answer);
}

static Slice
next_output(Job *job)
{
	Text *self = (Text *) job;
	Slice piece;

	if (self->unsent.len == 0)
	{
		writer_forget_taken(&self->writer);
		self->unsent = writer_take_text(&self->writer);
	}
	piece = self->unsent;
	piece.len = writer_piece_end(&self->writer, self->nsent, self->nsent + piece.len) - self->nsent;
	self->unsent = (Slice){piece.data + piece.len, self->unsent.len - piece.len};
	self->nsent += piece.len;
	return piece;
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
	return writer_create(&text_kind, sizeof(Text), source, err);
}
