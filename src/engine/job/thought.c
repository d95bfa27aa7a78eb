/*
 * thought.c
 *		Lets a job think until it closes its thought, or until that must be done for it.
 */
#include "engine/job/thought.h"

struct Thought
{
	ThoughtPlan plan;
	const JobKind *answer_kind;
	size_t nmatched; /* bytes of the closer that the text ends with */
};

int
thought_closing_room(const ThoughtPlan *plan)
{
	int room = 0;

	for (int i = 0; i < CLOSINGS; i++)
		room = MAX_OF(room, plan->rests[i].count);
	return room;
}

static Closing
follow_closer(Thought *thought, Slice piece)
{
	const char *closer = thought->plan.closer;

	for (size_t i = 0; i < piece.len; i++)
	{
		if (piece.data[i] != closer[thought->nmatched])
			thought->nmatched = 0;
		thought->nmatched += piece.data[i] == closer[thought->nmatched];
		if (closer[thought->nmatched] == '\0')
			return CLOSING_DONE;
	}
	return closer[thought->nmatched + 1] == '\0' ? CLOSING_BUT_ONE_BYTE : CLOSING_NOT_BEGUN;
}

static void
start_answer(Writer *writer, Closing closing)
{
	const TokenRun *rest = &writer->thought->plan.rests[closing];
	Job *job = &writer->job;

	for (int i = 0; i < rest->count; i++)
		writer_append(writer, rest->tokens[i]);
	writer->nthought = job->usage.output_tokens;
	job->kind = writer->thought->answer_kind;
	if (job->kind->begin != NULL)
		job->kind->begin(job);
}

/* A model that would stop in the middle of its thought still owes an answer. */
static void
take_pick(Job *job, const Pick *pick, int position)
{
	Writer *writer = (Writer *) job;
	Closing closing;

	if (tokenizer_is_ender(job->tokenizer, pick->token))
	{
		start_answer(writer, CLOSING_NOT_BEGUN);
		return;
	}
	writer_append(writer, pick->token);
	closing = follow_closer(writer->thought, tokenizer_piece(job->tokenizer, pick->token));
	if (closing != CLOSING_NOT_BEGUN ||
		job->usage.output_tokens == writer->thought->plan.max_tokens)
		start_answer(writer, closing);
}

static Slice
no_output(Job *job)
{
	return (Slice){0};
}

static void
release(Job *job)
{
	const JobKind *answer_kind = ((Writer *) job)->thought->answer_kind;

	if (answer_kind->release != NULL)
		answer_kind->release(job);
}

static const JobKind thinking_kind = {
	.release = release,
	.suppose = writer_suppose,
	.make_pick = writer_make_pick,
	.take_pick = take_pick,
	.next_output = no_output,
};

bool
thought_start(Writer *writer, const ThoughtPlan *plan, InferError *err)
{
	Arena *arena = &writer->job.arena;
	Thought *thought = arena_alloc(arena, 1, sizeof *thought, err);

	if (thought == NULL)
		return false;
	*thought = (Thought){*plan, .answer_kind = writer->job.kind};
	for (int i = 0; i < CLOSINGS; i++)
		if (!token_run_keep(&thought->plan.rests[i], arena, err))
			return false;
	writer->thought = thought;
	writer->job.kind = &thinking_kind;
	return true;
}
