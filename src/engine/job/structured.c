/*
 * structured.c
 *		A job that writes only what a grammar allows.
 *
 * The model is asked only where there is a choice.  Text that must come next is appended at once,
 * and computed as a chunk with the token before it.
 */
#include "engine/job/kinds.h"
#include "engine/job/writer.h"

typedef struct Structured
{
	Writer writer;
	Matcher *matcher;
	uint64_t *mask; /* for the next pick */
	int nspelled;	/* output tokens whose text is in the answer, or has been */
	bool owes_item_end;
	InferError error;
} Structured;

/* Items get no ending, which would make up the rest of one: those that are whole stand alone. */
static bool
closes_in_time(const Structured *self)
{
	return (self->writer.job.params.flags & (WIRE_CLOSE | WIRE_ITEMS)) == WIRE_CLOSE;
}

static void
finish(Structured *self, WireFinish reason)
{
	self->writer.job.finished = true;
	self->writer.job.usage.finish = reason;
}

static void
append_ending(Structured *self)
{
	const Token *ending;
	int count = matcher_ending(self->matcher, &ending);

	for (int i = 0; i < count && matcher_commit(self->matcher, ending[i]); i++)
		writer_append(&self->writer, ending[i]);
}

static void
fail_as_cut(Structured *self)
{
	int count = self->writer.job.usage.output_tokens - self->writer.nthought;

	infer_fail(&self->error, INFER_ERR_CUT_SHORT, "the structured answer was cut short");
	infer_detail(&self->error, "It was not whole after %d token%s.", count, count == 1 ? "" : "s");
	infer_hint(&self->error,
			   "Raise max_tokens, bound the answer's strings and arrays, or pass options => "
			   "'{\"on_length\": \"close\"}'.");
	self->writer.job.failure = &self->error;
}

/* Even text that is valid as it stands may be only the start of a number or of a match. */
static void
run_out_of_tokens(Structured *self)
{
	if (closes_in_time(self))
		append_ending(self);
	else if ((self->writer.job.params.flags & WIRE_CLOSE) == 0)
		fail_as_cut(self);
	finish(self, WIRE_FINISH_LENGTH);
}

static void
commit(Structured *self, Token token)
{
	if (closes_in_time(self) ? matcher_commit_closable(self->matcher, token)
							 : matcher_commit(self->matcher, token))
		writer_append(&self->writer, token);
	else if (closes_in_time(self) || writer_is_full(&self->writer))
		run_out_of_tokens(self);
	else
		job_fail_on_damage(&self->writer.job, &self->error);
}

static void
advance_to_choice(Job *job)
{
	Structured *self = (Structured *) job;
	const Token *forced;
	int nforced = matcher_forced(self->matcher, &forced);

	for (int i = 0; i < nforced && !job->finished; i++)
		commit(self, forced[i]);
	writer_end_piece(&self->writer, job->usage.output_tokens);
	if (job->finished)
		return;
	if (matcher_must_end(self->matcher))
		finish(self, WIRE_FINISH_STOP);
	else if (writer_is_full(&self->writer))
		run_out_of_tokens(self);
	else
		matcher_choices(self->matcher, self->mask);
}

static Pick
make_pick(Job *job, int position)
{
	Pick pick = writer_make_pick(job, position);

	pick.allowed = ((Structured *) job)->mask;
	return pick;
}

static void
take_pick(Job *job, const Pick *pick, int position)
{
	Structured *self = (Structured *) job;

	if (tokenizer_is_ender(job->tokenizer, pick->token) && matcher_may_end(self->matcher))
	{
		writer_append(&self->writer, pick->token);
		finish(self, WIRE_FINISH_STOP);
		return;
	}
	commit(self, matcher_stand_in(self->matcher, pick->token));
	if (!job->finished)
		advance_to_choice(job);
}

static size_t
mask_bytes(const Tokenizer *tokenizer)
{
	return MASK_WORDS(tokenizer_vocabulary(tokenizer)->size) * sizeof(uint64_t);
}

static bool
suppose_token(Structured *self, JobDraft *draft, Token token)
{
	return draft_append(draft, token) && matcher_commit(self->matcher, token);
}

/* Where a token would leave no room for an ending, the job ends, and its draft goes unused. */
static bool
suppose(Job *job, JobDraft *draft, Token guess)
{
	Structured *self = (Structured *) job;
	const Token *forced;
	uint64_t *mask;

	if (!draft->has_supposed)
		matcher_save(self->matcher);
	if (!suppose_token(self, draft, guess))
		return false;
	for (int i = 0, nforced = matcher_forced(self->matcher, &forced); i < nforced; i++)
		if (!suppose_token(self, draft, forced[i]))
			return false;
	if (matcher_must_end(self->matcher) ||
		job->usage.output_tokens + draft->nrows - self->writer.nthought >=
			job->params.sampling.max_tokens ||
		(mask = draft_take_memory(draft, mask_bytes(job->tokenizer))) == NULL)
		return false;
	matcher_choices(self->matcher, mask);
	draft->next.allowed = mask;
	return writer_pick_after(&self->writer, draft);
}

static void
retract(Job *job)
{
	matcher_restore(((Structured *) job)->matcher);
}

static Slice
next_item(Structured *self)
{
	static const char item_end = WIRE_ITEM_END;
	Slice item = {0};

	if (self->owes_item_end)
	{
		self->owes_item_end = false;
		return (Slice){&item_end, 1};
	}
	self->owes_item_end = matcher_next_item(self->matcher, &item);
	return self->owes_item_end ? item : (Slice){0};
}

/* One step can force more text than the answer holds, so it is spelled only as it is taken. */
static void
spell_piece(Structured *self)
{
	const Job *job = &self->writer.job;
	const Token *output = job->sequence.tokens + job->usage.prompt_tokens;
	int end = (int) writer_piece_end(&self->writer, self->nspelled, job->usage.output_tokens);

	while (self->nspelled < end && self->writer.answer.ready < JOB_OUTPUT_BATCH)
		writer_spell(&self->writer, output[self->nspelled++]);
}

static Slice
next_output(Job *job)
{
	Structured *self = (Structured *) job;

	if ((job->params.flags & WIRE_ITEMS) != 0)
		return next_item(self);
	writer_forget_taken(&self->writer);
	self->nspelled = MAX_OF(self->nspelled, self->writer.nthought);
	do
		spell_piece(self);
	while (self->writer.answer.ready == 0 && self->nspelled < job->usage.output_tokens);
	return writer_take_text(&self->writer);
}

static void
release(Job *job)
{
	matcher_free(((Structured *) job)->matcher);
}

static const JobKind structured_kind = {
	.begin = advance_to_choice,
	.release = release,
	.suppose = suppose,
	.retract = retract,
	.make_pick = make_pick,
	.take_pick = take_pick,
	.next_output = next_output,
};

Job *
structured_job_create(const JobSource *source, Grammar *grammar, InferError *err)
{
	Structured *self = writer_create(&structured_kind, sizeof(Structured), source, err);
	Job *job;

	if (self == NULL)
		return NULL;
	job = &self->writer.job;
	if ((self->mask = arena_alloc(&job->arena, 1, mask_bytes(source->tokenizer), err)) != NULL &&
		(self->matcher = matcher_create(grammar, job->params.sampling.max_tokens, err)) != NULL)
	{
		self->writer.answer.skips_space =
			source->opens_with_space && matcher_skip_space(self->matcher);
		return job;
	}
	job_free(job);
	return NULL;
}
