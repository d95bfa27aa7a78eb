/*
 * script.c
 *		Runs a job with no model: the test says which tokens are picked.
 */
#include "test/unit/script.h"

#include <stdlib.h>

#include "grammar/lexicon.h"
#include "import/tokenizer_file.h"

Script *
script_open(void **state, const char *tokenizer)
{
	Script *script = *state = calloc(1, sizeof(Script));
	char path[256];
	InferError err;

	assert_non_null(script);
	infer_set_text(path, sizeof path, "test/fixtures/tokenizers/%s", tokenizer);
	assert_true(tokenizer_file_open(&script->gguf, path, &err));
	assert_non_null(script->info.tokenizer = tokenizer_load(&script->gguf, &err));
	script->info.model = &script->model;
	script->info.context_length = SCRIPT_CONTEXT;
	prompter_init(&script->prompter, &script->info, &script->gguf);
	return script;
}

int
script_close(void **state)
{
	Script *script = *state;

	job_free(script->job);
	prompter_free(&script->prompter);
	tokenizer_free(script->info.tokenizer);
	gguf_close(&script->gguf);
	free(script);
	return 0;
}

WireRequest
script_request(const char *chat_template, int max_tokens)
{
	return (WireRequest){
		.params = {.kind = WIRE_GENERATE,
				   .flags = WIRE_STREAM,
				   .sampling = {.top_p = 1, .repeat_penalty = 1, .max_tokens = max_tokens}},
		.fields = {[WIRE_INPUT] = slice_of("hi"), [WIRE_TEMPLATE] = slice_of(chat_template)},
	};
}

static void
append(char *text, size_t size, Slice more)
{
	size_t len = strlen(text);

	infer_set_text(text + len, size - len, "%.*s", (int) more.len, more.data);
}

static void
take_output(Script *script)
{
	assert_true(script->job->sequence.ntokens <= script->job->longest + 1);
	for (Slice bytes; (bytes = job_next_output(script->job)).len > 0;)
		append(script->sent, sizeof script->sent, bytes);
}

bool
script_try_start(Script *script, const WireRequest *request, InferError *err)
{
	job_free(script->job);
	script->sent[0] = '\0';
	if ((script->job = prompter_make_job(&script->prompter, request, err)) == NULL)
		return false;
	assert_true(script->job->longest < SCRIPT_CONTEXT);
	if (script->job->kind->begin != NULL)
		script->job->kind->begin(script->job);
	if (wire_kind_generates(request->params.kind))
		take_output(script);
	return true;
}

void
script_start(Script *script, const WireRequest *request)
{
	InferError err;

	if (!script_try_start(script, request, &err))
		fail_msg("%s. %s", err.message, err.detail);
}

bool
script_allows(Script *script, Token token)
{
	Pick pick = script->job->kind->make_pick(script->job, script->job->first_pick);

	return pick.allowed == NULL || mask_allows(pick.allowed, token);
}

void
script_pick(Script *script, Token token)
{
	Job *job = script->job;

	assert_false(job->finished);
	assert_int_equal(job->first_pick, job->sequence.ntokens - 1);
	assert_true(script_allows(script, token));
	job->kind->take_pick(job, &(Pick){.token = token}, job->first_pick);
	take_output(script);
}

void
script_say(Script *script, const char *text)
{
	InferError err;

	assert_true(prompter_continue(&script->prompter, slice_of(text), true, &err));
	for (int i = 0; i < prompter_count(&script->prompter); i++)
		script_pick(script, ((Token *) script->prompter.tokens.data)[i]);
}

Token
script_token(Script *script, const char *text)
{
	InferError err;

	assert_true(prompter_continue(&script->prompter, slice_of(text), true, &err));
	assert_int_equal(prompter_count(&script->prompter), 1);
	return *(Token *) script->prompter.tokens.data;
}

const char *
script_spell(Script *script)
{
	const Sequence *sequence = &script->job->sequence;

	script->spelled[0] = '\0';
	for (int i = 0; i < sequence->ntokens; i++)
		append(script->spelled, sizeof script->spelled,
			   tokenizer_piece(script->info.tokenizer, sequence->tokens[i]));
	return script->spelled;
}
