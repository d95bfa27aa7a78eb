/*
 * job.c
 *		What a job puts into a step, and what it makes of the result.
 */
#include "engine/job.h"

#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/alloc.h"

int
job_longest(const Job *job)
{
	return job->usage.prompt_tokens - 1 +
		   (job_is_scoring(job) ? 0 : job->params.sampling.max_tokens);
}

bool
job_is_decoding(const Job *job)
{
	return job->usage.output_tokens > 0 && job->sequence.ncomputed == job->sequence.ntokens - 1;
}

static bool
start_sequence(Job *job, const Token *prompt, InferError *err)
{
	Sequence *sequence = &job->sequence;
	int room = job_longest(job) + 1;

	sequence->tokens = arena_alloc(&job->arena, room, sizeof(Token), err);
	if (sequence->tokens == NULL)
		return false;
	for (int tier = 0; tier < KV_TIERS; tier++)
		if ((sequence->pages[tier] = arena_alloc(&job->arena, DIVIDE_UP(room, PAGE_TOKENS),
												 sizeof(int32_t), err)) == NULL)
			return false;
	memcpy(sequence->tokens, prompt, job->usage.prompt_tokens * sizeof(Token));
	/* Scoring needs the logits of every token but the last, and the cache holds none. */
	sequence->ntokens = job->usage.prompt_tokens - job_is_scoring(job);
	sequence->is_private = job_is_scoring(job) || (job->params.flags & WIRE_NO_PREFIX_CACHE) != 0;
	sequence->scope = job->params.scope;
	return true;
}

static int
compare_seen(const void *left, const void *right)
{
	return ((const SeenToken *) left)->token - ((const SeenToken *) right)->token;
}

static bool
start_penalties(Job *job, InferError *err)
{
	const WireSampling *sampling = &job->params.sampling;
	int nprompt = job->usage.prompt_tokens;

	if (sampling->repeat_penalty == 1 && sampling->presence_penalty == 0 &&
		sampling->frequency_penalty == 0)
		return true;
	job->seen = arena_alloc(&job->arena, job_longest(job) + 1, sizeof(SeenToken), err);
	if (job->seen == NULL)
		return false;
	for (int i = 0; i < nprompt; i++)
		job->seen[i].token = job->sequence.tokens[i];
	qsort(job->seen, nprompt, sizeof(SeenToken), compare_seen);
	for (int i = 0; i < nprompt; i++)
		if (i == 0 || job->seen[i].token != job->seen[job->nseen - 1].token)
			job->seen[job->nseen++] = job->seen[i];
	return true;
}

static bool
start_generating(Job *job, Slice stops, const Vocabulary *vocabulary, InferError *err)
{
	job->prompt_hash = XXH3_64bits_withSeed(
		job->sequence.tokens, job->usage.prompt_tokens * sizeof(Token), job->params.sampling.seed);
	job->answer.stops = (Slice){arena_copy(&job->arena, stops, err), stops.len};
	job->answer.text = arena_alloc(&job->arena, 1,
								   answer_capacity(JOB_TEXT_BATCH, vocabulary->longest_piece), err);
	return job->answer.stops.data != NULL && job->answer.text != NULL && start_penalties(job, err);
}

static bool
start_scoring(Job *job, InferError *err)
{
	job->logprobs = arena_alloc(&job->arena, job->usage.prompt_tokens, sizeof(float), err);
	if (job->logprobs == NULL)
		return false;
	job->logprobs[0] = NAN;
	job->finished = job->sequence.ntokens == 0;
	return true;
}

Job *
job_create(const WireRequest *request, const Token *prompt, int nprompt,
		   const Vocabulary *vocabulary, InferError *err)
{
	Job *job = infer_alloc(1, sizeof(Job), err);

	if (job == NULL)
		return NULL;
	job->params = request->params;
	job->usage.prompt_tokens = nprompt;
	list_init(&job->in_updates);
	if (start_sequence(job, prompt, err) &&
		(job_is_scoring(job) ? start_scoring(job, err)
							 : start_generating(job, request->fields[WIRE_STOP], vocabulary, err)))
		return job;
	job_free(job);
	return NULL;
}

void
job_free(Job *job)
{
	if (job == NULL)
		return;
	arena_free(&job->arena);
	infer_free(job);
}

/* The noise depends on the seed, the prompt and the place in the output, and on nothing else. */
static Pick
choosing_pick(const Job *job, const Vocabulary *vocabulary)
{
	const int32_t *place = &job->usage.output_tokens;

	return (Pick){
		.sampling = &job->params.sampling,
		.noise_key = XXH3_64bits_withSeed(place, sizeof *place, job->prompt_hash),
		.seen = job->seen,
		.nseen = job->nseen,
		.banned = vocabulary->enders,
		.nbanned = (job->params.flags & WIRE_IGNORE_EOS) != 0 ? vocabulary->nenders : 0,
	};
}

void
job_add_rows(const Job *job, int nrows, const Vocabulary *vocabulary, Batch *batch)
{
	const Sequence *sequence = &job->sequence;

	for (int at = sequence->ncomputed; at < sequence->ncomputed + nrows; at++)
	{
		if (job_is_scoring(job) || at == sequence->ntokens - 1)
		{
			Pick *pick = &batch->picks[batch->npicks++];

			*pick = job_is_scoring(job) ? (Pick){.token = sequence->tokens[at + 1]}
										: choosing_pick(job, vocabulary);
			pick->row = batch->nrows;
		}
		batch->rows[batch->nrows++] = (BatchRow){
			sequence->tokens[at], at, {sequence->pages[KV_STORED], sequence->pages[KV_RECENT]}};
	}
}

static void
count_generated(Job *job, Token token)
{
	int at = 0;

	while (at < job->nseen && job->seen[at].token != token)
		at++;
	if (at == job->nseen)
		job->seen[job->nseen++] = (SeenToken){token, 0};
	job->seen[at].times_generated++;
}

static bool
ends_generation(const Vocabulary *vocabulary, Token token)
{
	for (int i = 0; i < vocabulary->nenders; i++)
		if (vocabulary->enders[i] == token)
			return true;
	return false;
}

static void
take_token(Job *job, Token token, const Tokenizer *tokenizer)
{
	bool ended = ends_generation(tokenizer_vocabulary(tokenizer), token);

	job->sequence.tokens[job->sequence.ntokens++] = token;
	job->usage.output_tokens++;
	if (job->seen != NULL)
		count_generated(job, token);
	if (!ended && !tokenizer_is_control(tokenizer, token))
		answer_append(&job->answer, tokenizer_piece(tokenizer, token));
	ended |= job->answer.stopped;
	if (!ended && job->usage.output_tokens < job->params.sampling.max_tokens)
		return;
	job->finished = true;
	job->usage.finish = ended ? WIRE_FINISH_STOP : WIRE_FINISH_LENGTH;
	answer_finish(&job->answer);
}

void
job_take_pick(Job *job, const Pick *pick, int position, const Tokenizer *tokenizer)
{
	if (!job_is_scoring(job))
	{
		take_token(job, pick->token, tokenizer);
		return;
	}
	job->logprobs[position + 1] = pick->logprob;
	job->finished = position + 1 == job->sequence.ntokens;
}

Slice
job_due_text(const Job *job)
{
	bool due = job->finished || (job->params.flags & WIRE_STREAM) != 0 ||
			   job->answer.ready >= JOB_TEXT_BATCH;

	return (Slice){job->answer.text, due ? job->answer.ready : 0};
}
