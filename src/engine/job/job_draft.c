/*
 * job_draft.c
 *		Builds a job's draft, and keeps as much of it as the job goes on to write.
 */
#include "engine/job/job_draft.h"

void
draft_start(JobDraft *draft, Job *job, int room, DraftMemory *memory)
{
	draft->job = job;
	draft->kind = job->kind;
	draft->memory = memory;
	draft->room = MIN_OF(MIN_OF(room, DRAFT_MAX_ROWS), job->longest - job->sequence.ntokens);
	draft->nrows = 0;
	draft->next = job->kind->make_pick(job, job->sequence.ntokens - 1);
	draft->has_supposed = false;
}

bool
draft_append(JobDraft *draft, Token token)
{
	Sequence *sequence = &draft->job->sequence;

	if (draft->nrows >= draft->room)
		return false;
	sequence->tokens[sequence->ntokens + draft->nrows] = token;
	draft->tokens[draft->nrows] = token;
	draft->picks[draft->nrows++].sampling = NULL;
	return true;
}

void *
draft_take_memory(JobDraft *draft, size_t bytes)
{
	DraftMemory *memory = draft->memory;
	size_t taken = ROUND_UP(bytes, sizeof(uint64_t));

	if (taken > memory->left)
		return NULL;
	memory->left -= taken;
	memory->next += taken;
	return memory->next - taken;
}

bool
draft_extend(JobDraft *draft, Token guess)
{
	int before = draft->nrows;
	bool extended = draft->kind->suppose(draft->job, draft, guess);

	draft->has_supposed = true;
	if (extended)
		draft->picks[draft->nrows - 1] = draft->next;
	else
		draft->nrows = before;
	return extended;
}

void
draft_finish(JobDraft *draft)
{
	if (draft->has_supposed && draft->kind->retract != NULL)
		draft->kind->retract(draft->job);
}

void
draft_add_rows(const JobDraft *draft, Batch *batch)
{
	const Sequence *sequence = &draft->job->sequence;

	for (int i = 0; i < draft->nrows; i++)
		sequence_add_row(sequence, sequence->ntokens + i,
						 draft->picks[i].sampling != NULL ? &draft->picks[i] : NULL, batch);
}

/* A job that has left its thought wants other picks than those that were made for it. */
int
draft_verify(const JobDraft *draft, KvCache *cache, const Pick *pick)
{
	Job *job = draft->job;
	Sequence *sequence = &job->sequence;
	int nkept = 0;

	for (int i = 0; i < draft->nrows && !job->finished && job->kind == draft->kind; i++)
	{
		int position = sequence->ncomputed;
		bool wants_pick = position == sequence->ntokens - 1;
		bool has_pick = draft->picks[i].sampling != NULL;

		if (sequence->tokens[position] != draft->tokens[i] || wants_pick != has_pick)
			break;
		sequence_keep_ahead(cache, sequence);
		if (!has_pick)
			continue;
		job->kind->take_pick(job, pick++, position);
		nkept++;
	}
	return nkept;
}
