/*
 * session.c
 *		An engine with its file and its prompter.
 */
#include "cli/session.h"

#include <stdio.h>

static bool
add_draft_model(Session *session, const char *path, InferError *err)
{
	if (!gguf_open(&session->draft, path, err) ||
		!engine_add_draft_model(session->engine, &session->draft, err))
		return false;
	engine_warm(session->engine, &session->draft, 0, session->draft.file.len);
	return true;
}

static void
mention_refused_gpu(const Engine *engine)
{
	const InferError *refusal = &engine_info(engine)->device->refusal;

	if (refusal->message[0] != '\0')
		(void) fprintf(stderr, "infer-engine: running on the CPU: %s\n", refusal->message);
}

bool
session_open(Session *session, const char *path, const EngineOptions *options, InferError *err)
{
	*session = (Session){0};
	if (!gguf_open(&session->gguf, path, err) ||
		(session->engine = engine_create(&session->gguf, options, err)) == NULL)
		return false;
	mention_refused_gpu(session->engine);
	engine_warm(session->engine, &session->gguf, 0, session->gguf.file.len);
	if (options->draft_model[0] != '\0' && !add_draft_model(session, options->draft_model, err))
		return false;
	prompter_init(&session->prompter, engine_info(session->engine), &session->gguf);
	return true;
}

void
session_close(Session *session)
{
	prompter_free(&session->prompter);
	engine_free(session->engine);
	gguf_close(&session->draft);
	gguf_close(&session->gguf);
}

WireRequest
session_request(int max_tokens)
{
	return (WireRequest){
		.params = {.kind = WIRE_GENERATE,
				   .flags = WIRE_SPECULATE,
				   .sampling = {.top_p = 1, .repeat_penalty = 1, .max_tokens = max_tokens}},
	};
}

bool
session_submit(Session *session, Job *job, InferError *err)
{
	if (job != NULL && engine_submit(session->engine, job, err))
		return true;
	job_free(job);
	return false;
}
