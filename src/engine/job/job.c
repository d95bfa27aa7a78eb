/*
 * job.c
 *		What all kinds of job have in common.
 */
#include "engine/job/job.h"

#include "base/alloc.h"

bool
token_run_keep(TokenRun *run, Arena *arena, InferError *err)
{
	Slice bytes = {(const char *) run->tokens, run->count * sizeof(Token)};

	run->tokens = (const Token *) arena_copy(arena, bytes, err);
	return run->tokens != NULL;
}

static bool
start_sequence(Job *job, const JobSource *source, InferError *err)
{
	Sequence *sequence = &job->sequence;
	int room = job->longest + 1; /* the last token chosen is never computed */

	sequence->tokens = arena_alloc(&job->arena, room, sizeof(Token), err);
	if (sequence->tokens == NULL)
		return false;
	for (int tier = 0; tier < KV_TIERS; tier++)
		if ((sequence->pages[tier] = arena_alloc(&job->arena, DIVIDE_UP(room, PAGE_TOKENS),
												 sizeof(int32_t), err)) == NULL)
			return false;
	memcpy(sequence->tokens, source->prompt, source->nprompt * sizeof(Token));
	sequence->ntokens = source->nprompt;
	sequence->nfixed = room;
	sequence->is_private = (job->params.flags & WIRE_NO_PREFIX_CACHE) != 0;
	sequence->scope = job->params.scope;
	return true;
}

static bool
start_drafting(Job *job, InferError *err)
{
	Sequence *sequence = &job->drafting.sequence;

	*sequence = job->sequence;
	sequence->pages[KV_RECENT] = NULL;
	sequence->pages[KV_STORED] =
		arena_alloc(&job->arena, DIVIDE_UP(job->longest + 1, PAGE_TOKENS), sizeof(int32_t), err);
	return sequence->pages[KV_STORED] != NULL;
}

void *
job_create(const JobKind *kind, size_t size, const JobSource *source, int longest, InferError *err)
{
	Job *job = infer_alloc(1, size, err);

	if (job == NULL)
		return NULL;
	job->kind = kind;
	job->tokenizer = source->tokenizer;
	job->params = source->request->params;
	job->longest = longest;
	job->first_pick = source->nprompt - 1;
	job->usage.prompt_tokens = source->nprompt;
	list_init(&job->in_updates);
	if (start_sequence(job, source, err) && (kind->suppose == NULL || start_drafting(job, err)))
		return job;
	job_free(job);
	return NULL;
}

void
job_free(Job *job)
{
	if (job == NULL)
		return;
	if (job->kind->release != NULL)
		job->kind->release(job);
	arena_free(&job->arena);
	infer_free(job);
}

void
job_replace_tokens(Job *job, TokenRun run)
{
	sequence_rewind(&job->sequence, job->sequence.nfixed);
	memcpy(job->sequence.tokens, run.tokens, run.count * sizeof(Token));
	job->sequence.ntokens = run.count;
}

void
job_fail_on_damage(Job *job, InferError *storage)
{
	infer_fail(storage, INFER_ERR_INVALID_INPUT, "the model's output is not a number");
	infer_hint(storage, "Check the model's file: its weights may be damaged.");
	job->finished = true;
	job->failure = storage;
}

void
job_add_rows(Job *job, int nrows, Batch *batch)
{
	const Sequence *sequence = &job->sequence;

	for (int at = sequence->ncomputed; at < sequence->ncomputed + nrows; at++)
	{
		Pick pick;

		if (at >= job->first_pick)
			pick = job->kind->make_pick(job, at);
		sequence_add_row(sequence, at, at >= job->first_pick ? &pick : NULL, batch);
	}
}
