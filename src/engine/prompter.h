/*
 * prompter.h
 *		Turns a request into its prompt, its tokens and its job.
 *
 * All parsing of what users send happens here, so it belongs on a thread other than the one
 * that runs steps.  It is the only user of the tokenizer's encoder.
 */
#ifndef INFER_PROMPTER_H
#define INFER_PROMPTER_H

#include "engine/engine.h"
#include "text/chat.h"

typedef struct Prompter
{
	const EngineInfo *info;
	const Gguf *gguf;
	ChatTemplate *chat_template; /* the one last used */
	ByteBuffer template_source;
	Arena arena; /* for one request's messages */
	Prompt prompt;
	ByteBuffer tokens; /* of Token */
} Prompter;

extern void prompter_init(Prompter *prompter, const EngineInfo *info, const Gguf *gguf);
/* Frees what a large request has left behind. */
extern void prompter_trim(Prompter *prompter);
extern void prompter_free(Prompter *prompter);

/* Leaves the result in prompter->prompt. */
extern bool prompter_render(Prompter *prompter, const WireRequest *request, InferError *err);
/* Leaves the tokens of plain text in prompter->tokens. */
extern bool prompter_tokenize(Prompter *prompter, Slice text, InferError *err);
/* For WIRE_GENERATE and WIRE_LOGPROBS. */
extern Job *prompter_make_job(Prompter *prompter, const WireRequest *request, InferError *err);

static inline int
prompter_count(const Prompter *prompter)
{
	return (int) (prompter->tokens.len / sizeof(Token));
}

#endif
