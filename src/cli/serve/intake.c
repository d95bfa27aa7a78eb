/*
 * intake.c
 *		Puts requests together from frames, and answers or posts each.
 */
#include "cli/serve/intake.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/serve/reply.h"
#include "engine/job/answer.h"

typedef struct Unfinished
{
	Link link;
	WireHeader origin;
	size_t len;
	char bytes[];
} Unfinished;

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
detokenize(const Tokenizer *tokenizer, const WireHeader *origin, Slice ids, InferError *err)
{
	const Vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);
	size_t count = ids.len / sizeof(Token);
	Answer answer = {0};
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
			reply_output(origin, (Slice){answer.text, answer.ready});
			answer_consume(&answer);
		}
	}
	infer_free(answer.text);
	return i == count;
}

static bool
answer_now(Prompter *prompter, const WireHeader *origin, const WireRequest *request,
		   InferError *err)
{
	Slice input = request->fields[WIRE_INPUT];
	WireUsage usage = {0};

	switch (request->params.kind)
	{
		case WIRE_TOKENIZE:
		case WIRE_COUNT_TOKENS:
			if (!prompter_tokenize(prompter, input, err))
				return false;
			usage.prompt_tokens = prompter_count(prompter);
			if (request->params.kind == WIRE_TOKENIZE)
				reply_output(origin, buffer_slice(&prompter->tokens));
			break;
		case WIRE_DETOKENIZE:
			if (!detokenize(prompter->info->tokenizer, origin, input, err))
				return false;
			break;
		case WIRE_RENDER:
			if (!prompter_render(prompter, request, err))
				return false;
			reply_output(origin, buffer_slice(&prompter->prompt.text));
			break;
		default: /* WIRE_LOAD: this thread starts only once the model is loaded */
			break;
	}
	reply_done(origin, usage);
	return true;
}

static bool
post_job(Intake *intake, const WireHeader *origin, const WireRequest *request, InferError *err)
{
	Job *job = prompter_make_job(&intake->prompter, request, err);

	if (job == NULL)
		return false;
	job->origin = *origin;
	mailbox_post(intake->mailbox, (Letter){.kind = WIRE_BEGIN, .job = job});
	return true;
}

static void
take_request(Intake *intake, const WireHeader *origin, Slice bytes)
{
	WireRequest request;
	InferError err;

	if (!wire_request_decode(bytes, &request, &err) ||
		!(wire_kind_runs_model(request.params.kind)
			  ? post_job(intake, origin, &request, &err)
			  : answer_now(&intake->prompter, origin, &request, &err)))
		reply_failed(origin, &err);
	prompter_trim(&intake->prompter);
}

static Unfinished *
find_unfinished(Intake *intake, uint64_t id)
{
	LIST_EACH (Unfinished, request, &intake->unfinished, link)
		if (request->origin.job == id)
			return request;
	return NULL;
}

static void
forget(Unfinished *request)
{
	list_remove(&request->link);
	infer_free(request);
}

/* The request may have failed or been cancelled since its last frame. */
static void
take_more(Intake *intake, const WireFrame *frame)
{
	Unfinished *request = find_unfinished(intake, frame->header.job);
	size_t len;

	if (request == NULL)
		return;
	len = MIN_OF(frame->header.len, request->origin.total - request->len);
	memcpy(request->bytes + request->len, frame->payload, len);
	request->len += len;
	if (request->len < request->origin.total)
		return;
	take_request(intake, &request->origin, (Slice){request->bytes, request->len});
	forget(request);
}

static void
take_begin(Intake *intake, const WireFrame *frame)
{
	const WireHeader *header = &frame->header;
	Unfinished *request;
	InferError err;

	if (header->len >= header->total)
	{
		take_request(intake, header, (Slice){frame->payload, header->total});
		return;
	}
	request = infer_alloc(1, sizeof(Unfinished) + header->total, &err);
	if (request == NULL)
	{
		reply_failed(header, &err);
		return;
	}
	request->origin = *header;
	list_append(&intake->unfinished, &request->link);
	take_more(intake, frame);
}

static void
take_cancel(Intake *intake, uint64_t id)
{
	Unfinished *request = find_unfinished(intake, id);

	if (request != NULL)
		forget(request);
	else
		mailbox_post(intake->mailbox, (Letter){.kind = WIRE_CANCEL, .id = id});
}

static void
take_frame(Intake *intake, const WireFrame *frame)
{
	Letter letter = {.kind = WIRE_SHARE};

	if (frame->header.kind == WIRE_BEGIN)
		take_begin(intake, frame);
	else if (frame->header.kind == WIRE_MORE)
		take_more(intake, frame);
	else if (frame->header.kind == WIRE_CANCEL)
		take_cancel(intake, frame->header.job);
	else if (frame->header.kind == WIRE_SHARE && frame->header.len == sizeof letter.share)
	{
		memcpy(&letter.share, frame->payload, sizeof letter.share);
		mailbox_post(intake->mailbox, letter);
	}
}

void *
intake_main(void *argument)
{
	Intake *intake = argument;
	WireFrame frame;

	list_init(&intake->unfinished);
	for (;;)
	{
		ssize_t got = recv(WIRE_FD_SOCKET, &frame, sizeof frame, 0);

		if (got >= (ssize_t) sizeof(WireHeader) && (size_t) got == WIRE_FRAME_BYTES(&frame))
			take_frame(intake, &frame);
		else if (got >= 0 || errno != EINTR)
			_exit(got == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
	}
}
