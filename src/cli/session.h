/*
 * session.h
 *		An engine with its file and its prompter, for a command that runs it on one thread.
 */
#ifndef INFER_SESSION_H
#define INFER_SESSION_H

#include "engine/prompt/prompter.h"

typedef struct Session
{
	Gguf gguf;
	Gguf draft;
	Engine *engine;
	Prompter prompter;
} Session;

/* Call session_close() even if this fails. */
extern bool session_open(Session *session, const char *path, const EngineOptions *options,
						 InferError *err);
extern void session_close(Session *session);

/* Greedy, with speculation, through the chat template, with no input yet. */
extern WireRequest session_request(int max_tokens);
/* Submits a job, or frees it and fails.  NULL stands for one that could not be made. */
extern bool session_submit(Session *session, Job *job, InferError *err);

#endif
