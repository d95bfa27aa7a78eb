/*
 * writer.c
 *		What the jobs that sample their tokens have in common: noise, penalties and text.
 */
#include "engine/job/writer.h"

#include <stdlib.h>
#include <xxhash.h>

static int
compare_seen(const void *left, const void *right)
{
	return ((const SeenToken *) left)->token - ((const SeenToken *) right)->token;
}

static bool
start_penalties(Writer *writer, const JobSource *source, InferError *err)
{
	const WireSampling *sampling = &writer->job.params.sampling;
	SeenToken *seen;

	if (sampling->repeat_penalty == 1 && sampling->presence_penalty == 0 &&
		sampling->frequency_penalty == 0)
		return true;
	seen = arena_alloc(&writer->job.arena, writer->job.longest + 1, sizeof(SeenToken), err);
	if (seen == NULL)
		return false;
	for (int i = 0; i < source->nprompt; i++)
		seen[i].token = source->prompt[i];
	qsort(seen, source->nprompt, sizeof(SeenToken), compare_seen);
	for (int i = 0; i < source->nprompt; i++)
		if (i == 0 || seen[i].token != seen[writer->nseen - 1].token)
			seen[writer->nseen++] = seen[i];
	writer->seen = seen;
	return true;
}

static bool
start_answer(Writer *writer, const JobSource *source, InferError *err)
{
	Slice stops = source->request->fields[WIRE_STOP];
	int longest_piece = tokenizer_vocabulary(source->tokenizer)->longest_piece;
	Arena *arena = &writer->job.arena;

	writer->answer.stops = (Slice){arena_copy(arena, stops, err), stops.len};
	writer->answer.text =
		arena_alloc(arena, 1, answer_capacity(JOB_OUTPUT_BATCH, longest_piece), err);
	return writer->answer.stops.data != NULL && writer->answer.text != NULL;
}

void *
writer_create(const JobKind *kind, size_t size, const JobSource *source, InferError *err)
{
	const WireSampling *sampling = &source->request->params.sampling;
	Writer *writer =
		job_create(kind, size, source, source->nprompt - 1 + sampling->max_tokens, err);

	if (writer == NULL)
		return NULL;
	writer->prompt_hash =
		XXH3_64bits_withSeed(source->prompt, source->nprompt * sizeof(Token), sampling->seed);
	if (start_answer(writer, source, err) && start_penalties(writer, source, err))
		return writer;
	job_free(&writer->job);
	return NULL;
}

/* The noise depends on the seed, the prompt and the place in the output, and on nothing else. */
Pick
writer_make_pick(Job *job, int position)
{
	const Writer *writer = (Writer *) job;
	const Vocabulary *vocabulary = tokenizer_vocabulary(job->tokenizer);
	const int32_t *place = &job->usage.output_tokens;

	return (Pick){
		.sampling = &job->params.sampling,
		.noise_key = XXH3_64bits_withSeed(place, sizeof *place, writer->prompt_hash),
		.seen = writer->seen,
		.nseen = writer->nseen,
		.banned = vocabulary->enders,
		.nbanned = (job->params.flags & WIRE_IGNORE_EOS) != 0 ? vocabulary->nenders : 0,
	};
}

static void
count_generated(Writer *writer, Token token)
{
	int at = 0;

	while (at < writer->nseen && writer->seen[at].token != token)
		at++;
	if (at == writer->nseen)
		writer->seen[writer->nseen++] = (SeenToken){token, 0};
	writer->seen[at].times_generated++;
}

void
writer_append(Writer *writer, Token token)
{
	Job *job = &writer->job;

	job->first_pick = job->sequence.ntokens;
	job->sequence.tokens[job->sequence.ntokens++] = token;
	job->usage.output_tokens++;
	if (writer->seen != NULL)
		count_generated(writer, token);
}

bool
writer_is_full(const Writer *writer)
{
	return writer->job.usage.output_tokens == writer->job.params.sampling.max_tokens;
}

bool
writer_is_ender(const Writer *writer, Token token)
{
	const Vocabulary *vocabulary = tokenizer_vocabulary(writer->job.tokenizer);

	for (int i = 0; i < vocabulary->nenders; i++)
		if (vocabulary->enders[i] == token)
			return true;
	return false;
}

void
writer_spell(Writer *writer, Token token)
{
	const Tokenizer *tokenizer = writer->job.tokenizer;

	if (!writer_is_ender(writer, token) && !tokenizer_is_control(tokenizer, token))
		answer_append(&writer->answer, tokenizer_piece(tokenizer, token));
}

void
writer_forget_taken(Writer *writer)
{
	if (writer->answer_taken)
		answer_consume(&writer->answer);
	writer->answer_taken = false;
}

Slice
writer_take_text(Writer *writer)
{
	const Answer *answer = &writer->answer;
	bool due = writer->job.finished || (writer->job.params.flags & WIRE_STREAM) != 0 ||
			   answer->ready >= JOB_OUTPUT_BATCH;

	writer->answer_taken = due && answer->ready > 0;
	return (Slice){answer->text, due ? answer->ready : 0};
}
