/*
 * script.h
 *		Runs a job with no model: the test says which tokens are picked.
 */
#ifndef INFER_SCRIPT_H
#define INFER_SCRIPT_H

#include "engine/prompt/prompter.h"
#include "test/unit/support.h"

#define SCRIPT_CONTEXT 400

typedef struct Script
{
	Gguf gguf;
	ModelConfig model;
	EngineInfo info;
	Prompter prompter;
	Job *job;
	char sent[4096]; /* by the job so far */
	char spelled[4096];
} Script;

/* With a tokenizer from test/fixtures/tokenizers.  It becomes *state, for script_close(). */
extern Script *script_open(void **state, const char *tokenizer);
extern int script_close(void **state);

#define script_test(test) cmocka_unit_test_teardown(test, script_close)

/* Streamed, with "hi" as its input. */
extern WireRequest script_request(const char *chat_template, int max_tokens);
/* These replace the job. */
extern bool script_try_start(Script *script, const WireRequest *request, InferError *err);
extern void script_start(Script *script, const WireRequest *request);

extern bool script_allows(Script *script, Token token);
extern void script_pick(Script *script, Token token);
/* Picks the tokens of a text, which may spell control tokens. */
extern void script_say(Script *script, const char *text);
/* The one token that a text is. */
extern Token script_token(Script *script, const char *text);

/* The pieces of all the job's tokens, from its prompt on.  Valid until the next call. */
extern const char *script_spell(Script *script);

#endif
