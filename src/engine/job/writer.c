/*
 * writer.c
 *		What the jobs that sample their tokens have in common: noise, penalties and text.
 */
#include "engine/job/writer.h"

#include <stdlib.h>
#include <xxhash.h>

#include "engine/job/thought.h"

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
	size_t step_bytes =
		(size_t) tokenizer_vocabulary(source->tokenizer)->longest_piece * (1 + DRAFT_MAX_ROWS);
	Arena *arena = &writer->job.arena;
	Slice end = slice_of(source->thought != NULL ? source->thought->answer_end : "");
	char *all_stops = arena_alloc(arena, stops.len + end.len + 1, 1, err);

	if (all_stops == NULL)
		return false;
	if (stops.len > 0)
		memcpy(all_stops, stops.data, stops.len);
	memcpy(all_stops + stops.len, end.data, end.len);
	writer->answer.stops = (Slice){all_stops, stops.len + (end.len > 0 ? end.len + 1 : 0)};
	writer->answer.skips_space = source->opens_with_space;
	writer->answer.text = arena_alloc(arena, 1, answer_capacity(JOB_OUTPUT_BATCH, step_bytes), err);
	return writer->answer.text != NULL;
}

void *
writer_create(const JobKind *kind, size_t size, const JobSource *source, InferError *err)
{
	const WireSampling *sampling = &source->request->params.sampling;
	const ThoughtPlan *thought = source->thought;
	int before_answer = source->nprompt +
						(thought != NULL ? thought->max_tokens + thought_closing_room(thought) : 0);
	Writer *writer = job_create(kind, size, source, before_answer - 1 + sampling->max_tokens, err);

	if (writer == NULL)
		return NULL;
	writer->prompt_hash =
		XXH3_64bits_withSeed(source->prompt, source->nprompt * sizeof(Token), sampling->seed);
	if (start_answer(writer, source, err) && start_penalties(writer, source, err) &&
		(thought == NULL || thought_start(writer, thought, err)))
		return writer;
	job_free(&writer->job);
	return NULL;
}

/* The noise depends on the seed, the prompt and the place in the output, and on nothing else. */
static uint64_t
noise_key(const Writer *writer, int32_t place)
{
	return XXH3_64bits_withSeed(&place, sizeof place, writer->prompt_hash);
}

Pick
writer_make_pick(Job *job, int position)
{
	const Writer *writer = (Writer *) job;
	const Vocabulary *vocabulary = tokenizer_vocabulary(job->tokenizer);

	return (Pick){
		.sampling = &job->params.sampling,
		.noise_key = noise_key(writer, job->usage.output_tokens),
		.seen = writer->seen,
		.nseen = writer->nseen,
		.banned = vocabulary->enders,
		.nbanned = (job->params.flags & WIRE_IGNORE_EOS) != 0 ? vocabulary->nenders : 0,
	};
}

static void
count_generated(SeenToken *seen, int *nseen, Token token)
{
	int at = 0;

	while (at < *nseen && seen[at].token != token)
		at++;
	if (at == *nseen)
		seen[(*nseen)++] = (SeenToken){token, 0};
	seen[at].times_generated++;
}

bool
writer_pick_after(const Writer *writer, JobDraft *draft)
{
	Pick *pick = &draft->next;
	SeenToken *seen;

	pick->noise_key = noise_key(writer, writer->job.usage.output_tokens + draft->nrows);
	if (writer->seen == NULL)
		return true;
	seen = draft_take_memory(draft, (writer->nseen + draft->nrows) * sizeof(SeenToken));
	if (seen == NULL)
		return false;
	pick->seen = memcpy(seen, writer->seen, writer->nseen * sizeof(SeenToken));
	pick->nseen = writer->nseen;
	for (int i = 0; i < draft->nrows; i++)
		count_generated(seen, &pick->nseen, draft->tokens[i]);
	return true;
}

bool
writer_suppose(Job *job, JobDraft *draft, Token guess)
{
	return !tokenizer_is_ender(job->tokenizer, guess) && draft_append(draft, guess) &&
		   writer_pick_after((Writer *) job, draft);
}

void
writer_append(Writer *writer, Token token)
{
	Job *job = &writer->job;

	job->first_pick = job->sequence.ntokens;
	job->sequence.tokens[job->sequence.ntokens++] = token;
	job->usage.output_tokens++;
	if (writer->seen != NULL)
		count_generated(writer->seen, &writer->nseen, token);
}

bool
writer_is_full(const Writer *writer)
{
	return writer->job.usage.output_tokens - writer->nthought ==
		   writer->job.params.sampling.max_tokens;
}

void
writer_spell(Writer *writer, Token token)
{
	const Tokenizer *tokenizer = writer->job.tokenizer;

	if (!tokenizer_is_ender(tokenizer, token) && !tokenizer_is_control(tokenizer, token))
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

void
writer_end_piece(Writer *writer, size_t place)
{
	if ((writer->job.params.flags & WIRE_STREAM) != 0 && writer->npiece_ends < WRITER_MAX_PIECES)
		writer->piece_ends[writer->npiece_ends++] = place;
}

size_t
writer_piece_end(Writer *writer, size_t from, size_t limit)
{
	for (int i = 0; i < writer->npiece_ends; i++)
		if (writer->piece_ends[i] > from)
			return MIN_OF(writer->piece_ends[i], limit);
	writer->npiece_ends = 0;
	return limit;
}
