/*
 * desk.c
 *		Answers a request, or makes its job.
 */
#include "cli/serve/desk.h"

#include "base/alloc.h"
#include "cli/serve/reply.h"
#include "engine/job/answer.h"

void
desk_init(Desk *desk, EngineInfo info, const Gguf *gguf)
{
	desk->info = info;
	prompter_init(&desk->prompter, &desk->info, gguf);
}

static bool
read_token(const Vocabulary *vocabulary, Slice ids, size_t i, Token *token, InferError *err)
{
	memcpy(token, ids.data + i * sizeof(Token), sizeof(Token));
	if (*token >= 0 && *token < vocabulary->size)
		return true;
	infer_fail(err, INFER_ERR_INVALID_INPUT, "token %d is not in the model's vocabulary", *token);
	return infer_hint(err, "Tokens are numbered from 0 to %d.", vocabulary->size - 1);
}

/* Goes out as it is made: a few megabytes of ids can stand for far more text. */
static bool
detokenize(const Tokenizer *tokenizer, const Parcel *parcel, Slice ids, InferError *err)
{
	const Vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
	size_t count = ids.len / sizeof(Token);
	Answer answer = {.skips_space = vocabulary->adds_space};
	Token token;
	size_t i;

	answer.text =
		infer_alloc(1, answer_capacity(WIRE_PAYLOAD_BYTES, vocabulary->longest_piece), err);
	if (answer.text == NULL)
		return false;
	for (i = 0; i < count && read_token(vocabulary, ids, i, &token, err); i++)
	{
		answer_append(&answer, tokenizer_piece(tokenizer, token));
		if (i + 1 == count)
			answer_mark_unfinished(&answer);
		if (i + 1 == count || answer.ready >= WIRE_PAYLOAD_BYTES)
		{
			if (!atomic_load(&parcel->cancelled))
				reply_output(&parcel->origin, (Slice){answer.text, answer.ready});
			answer_consume(&answer);
		}
	}
	infer_free(answer.text);
	return i == count;
}

static bool
answer_now(Prompter *prompter, const Parcel *parcel, const WireRequest *request, InferError *err)
{
	Slice input = request->fields[WIRE_INPUT];
	Slice output = {0};
	WireUsage usage = {0};

	switch (request->params.kind)
	{
		case WIRE_TOKENIZE:
		case WIRE_COUNT_TOKENS:
			if (!prompter_tokenize(prompter, input, err))
				return false;
			usage.prompt_tokens = prompter_count(prompter);
			if (request->params.kind == WIRE_TOKENIZE)
				output = buffer_slice(&prompter->tokens);
			break;
		case WIRE_DETOKENIZE:
			if (!detokenize(prompter->info->tokenizer, parcel, input, err))
				return false;
			break;
		case WIRE_RENDER:
			if (!prompter_render(prompter, request, err))
				return false;
			output = buffer_slice(&prompter->prompt.text);
			break;
		default: /* WIRE_LOAD: the lanes start only once the model is loaded */
			break;
	}
	if (atomic_load(&parcel->cancelled))
		return true;
	reply_output(&parcel->origin, output);
	reply_done(&parcel->origin, usage);
	return true;
}

static bool
take_request(Desk *desk, const Parcel *parcel, Job **job, InferError *err)
{
	WireRequest request;

	if (desk->info.tokenizer == NULL &&
		(desk->info.tokenizer = tokenizer_load(desk->prompter.gguf, err)) == NULL)
		return false;
	if (!wire_request_decode((Slice){parcel->bytes, parcel->len}, &request, err))
		return false;
	if (!wire_kind_runs_model(request.params.kind))
		return answer_now(&desk->prompter, parcel, &request, err);
	if ((*job = prompter_make_job(&desk->prompter, &request, err)) == NULL)
		return false;
	(*job)->origin = parcel->origin;
	return true;
}

Job *
desk_prepare(Desk *desk, const Parcel *parcel)
{
	Job *job = NULL;
	InferError err;

	if (!take_request(desk, parcel, &job, &err) && !atomic_load(&parcel->cancelled))
		reply_failed(&parcel->origin, &err);
	prompter_trim(&desk->prompter);
	return job;
}
