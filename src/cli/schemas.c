/*
 * schemas.c
 *		infer-engine schemas: runs test cases through the masks, as MaskBench does.
 *
 * No model runs.  Each instance is written on one line, tokenized, and fed in a token at a time.
 * Times are the thread's processor time.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/command.h"
#include "cli/json_lines.h"
#include "cli/json_text.h"
#include "cli/options.h"
#include "grammar/lexicon.h"
#include "grammar/walk.h"

/* Room for the shortest answer to any reasonable schema. */
#define MIN_MAX_TOKENS 4096

typedef struct Trial
{
	int nwalks;
	bool verbose;
	Tokenizer *tokenizer;
	GrammarCompiler *compiler;
	uint64_t *mask;
	ByteBuffer text;
	ByteBuffer tokens;
	ByteBuffer mask_times; /* of doubles, in seconds */
	ByteBuffer compile_times;
	int schemas;
	int passed;
	int refused;
	int valid_refused;
	int invalid_accepted;
} Trial;

static bool
record_time(ByteBuffer *times, double start, InferError *err)
{
	double seconds = clock_thread_seconds() - start;

	return buffer_append(times, &seconds, sizeof seconds, err);
}

/* Prints {"name": ..., "LABEL": TEXT}. */
static bool
print_note(const Json *name, const char *label, Slice text, InferError *err)
{
	ByteBuffer line = {0};
	Json members[] = {name != NULL ? *name : (Json){0},
					  {JSON_STRING, slice_of(label), text, 0, NULL}};
	bool ok;

	members[0].key = slice_of("name");
	ok = json_text_append(&line, &(Json){JSON_OBJECT, .count = 2, .items = members}, err);
	if (ok)
		printf("%.*s\n", (int) line.len, line.data);
	buffer_free(&line);
	return ok;
}

/* *ntaken is the bytes that were taken; and one more if the answer may end there. */
static bool
feed_tokens(Trial *trial, Matcher *matcher, size_t *ntaken, InferError *err)
{
	const Token *tokens = (const Token *) (const void *) trial->tokens.data;

	*ntaken = 0;
	for (size_t i = 0; i < trial->tokens.len / sizeof(Token); i++)
	{
		double start = clock_thread_seconds();
		bool allowed;

		matcher_mask(matcher, trial->mask);
		allowed = mask_allows(trial->mask, tokens[i]);
		if (matcher_commit(matcher, tokens[i]) != allowed)
			return infer_fail(err, INFER_ERR_INTERNAL, "mask and matcher disagree on token %d",
							  tokens[i]);
		if (!record_time(&trial->mask_times, start, err))
			return false;
		if (!allowed)
			return true;
		*ntaken += tokenizer_piece(trial->tokenizer, tokens[i]).len;
	}
	*ntaken += matcher_may_end(matcher);
	return true;
}

static bool
feed_instance(Trial *trial, Grammar *grammar, const Json *data, size_t *ntaken, InferError *err)
{
	Matcher *matcher;
	bool ok;

	trial->text.len = trial->tokens.len = 0;
	if (data == NULL)
		return infer_fail(err, INFER_ERR_INVALID_INPUT, "test has no \"data\"");
	if (!json_text_append(&trial->text, data, err) ||
		!tokenizer_continue(trial->tokenizer, buffer_slice(&trial->text), NULL, &trial->tokens,
							err))
		return false;
	matcher = matcher_create(grammar, MIN_MAX_TOKENS + (int) trial->text.len, err);
	ok = matcher != NULL && feed_tokens(trial, matcher, ntaken, err);
	matcher_free(matcher);
	return ok;
}

static bool
run_tests(Trial *trial, Grammar *grammar, const Json *line, InferError *err)
{
	const Json *tests = json_get(line, "tests");
	bool wrong[2] = {false, false}; /* about an invalid instance, and about a valid one */

	for (size_t i = 0; tests != NULL && i < tests->count; i++)
	{
		bool valid = json_is(json_get(&tests->items[i], "valid"), JSON_TRUE);
		size_t ntaken;

		if (!feed_instance(trial, grammar, json_get(&tests->items[i], "data"), &ntaken, err))
			return false;
		if ((ntaken > trial->text.len) == valid)
			continue;
		wrong[valid] = true;
		if (trial->verbose &&
			!print_note(json_get(line, "name"), valid ? "valid_refused_after" : "invalid_accepted",
						(Slice){trial->text.data, MIN_OF(ntaken, trial->text.len)}, err))
			return false;
	}
	trial->invalid_accepted += wrong[false];
	trial->valid_refused += wrong[true];
	trial->passed += !wrong[false] && !wrong[true];
	return true;
}

static bool
run_walks(Trial *trial, Grammar *grammar, const Json *line, InferError *err)
{
	for (int i = 0; i < trial->nwalks; i++)
	{
		trial->text.len = 0;
		if (!grammar_walk(grammar, (uint64_t) trial->schemas << 32 | i, trial->mask, &trial->text,
						  err) ||
			!print_note(json_get(line, "name"), "walk", buffer_slice(&trial->text), err))
			return false;
	}
	return true;
}

/* The time runs to the first mask.  NULL, with the reason in "refusal", if there is none. */
static Grammar *
compile_schema(Trial *trial, InferError *refusal)
{
	double start = clock_thread_seconds();
	Grammar *grammar =
		grammar_compile(trial->compiler, GRAMMAR_JSON_SCHEMA, buffer_slice(&trial->text), refusal);
	Matcher *matcher = grammar != NULL ? matcher_create(grammar, MIN_MAX_TOKENS, refusal) : NULL;
	bool ok = matcher != NULL;

	if (ok)
	{
		matcher_mask(matcher, trial->mask);
		ok = record_time(&trial->compile_times, start, refusal);
	}
	matcher_free(matcher);
	if (ok)
		return grammar;
	grammar_release(grammar);
	return NULL;
}

static bool
run_case(void *state, const Json *line, InferError *err)
{
	Trial *trial = state;
	const Json *schema = json_get(line, "schema");
	char reason[sizeof(InferError)];
	Grammar *grammar;
	bool ok;

	if (schema == NULL)
		return infer_fail(err, INFER_ERR_INVALID_INPUT, "case %d has no \"schema\"",
						  trial->schemas + 1);
	trial->schemas++;
	trial->text.len = 0;
	if (!json_text_append(&trial->text, schema, err))
		return false;
	if ((grammar = compile_schema(trial, err)) == NULL)
	{
		trial->refused++;
		(void) snprintf(reason, sizeof reason, "%s. %s", err->message, err->detail);
		return err->code != INFER_ERR_OUT_OF_MEMORY &&
			   (!trial->verbose ||
				print_note(json_get(line, "name"), "refused", slice_of(reason), err));
	}
	ok = run_tests(trial, grammar, line, err) && run_walks(trial, grammar, line, err);
	grammar_release(grammar);
	return ok;
}

static int
compare_times(const void *a, const void *b)
{
	return (*(const double *) a > *(const double *) b) -
		   (*(const double *) a < *(const double *) b);
}

static void
print_times(const char *name, ByteBuffer *buffer, double per_second)
{
	double none = 0;
	double *times = buffer->len > 0 ? (double *) (void *) buffer->data : &none;
	size_t count = MAX_OF(buffer->len / sizeof(double), 1);
	double sum = 0;

	qsort(times, count, sizeof(double), compare_times);
	for (size_t i = 0; i < count; i++)
		sum += times[i];
	printf(", \"%s_mean\": %.3f, \"%s_p50\": %.3f, \"%s_p99\": %.3f, \"%s_max\": %.3f", name,
		   per_second * sum / (double) count, name, per_second * times[count / 2], name,
		   per_second * times[count * 99 / 100], name, per_second * times[count - 1]);
}

static void
print_summary(Trial *trial)
{
	printf("{\"schemas\": %d, \"passed\": %d, \"refused\": %d, \"valid_refused\": %d, "
		   "\"invalid_accepted\": %d",
		   trial->schemas, trial->passed, trial->refused, trial->valid_refused,
		   trial->invalid_accepted);
	print_times("mask_us", &trial->mask_times, 1e6);
	print_times("compile_ms", &trial->compile_times, 1e3);
	puts("}");
}

static bool
run_file(Trial *trial, const char *path, InferError *err)
{
	FILE *in = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
	bool ok;

	if (in == NULL)
		return infer_fail_errno(err, "could not open file \"%s\"", path);
	ok = json_lines_read(in, run_case, trial, err);
	if (in != stdin)
		(void) fclose(in);
	if (ok)
		print_summary(trial);
	return ok;
}

static bool
run_schemas(int argc, char **argv, InferError *err)
{
	const char *model = NULL;
	const char *cases = NULL;
	Trial trial = {0};
	const Option options[] = {{"MODEL", .text = &model},
							  {"CASES", .text = &cases},
							  {"--verbose", .flag = &trial.verbose},
							  {"--walks", .integer = &trial.nwalks},
							  {0}};
	Gguf gguf = {0};
	bool ok = options_parse(options, argc, argv, err) && gguf_open(&gguf, model, err) &&
			  (trial.tokenizer = tokenizer_load(&gguf, err)) != NULL &&
			  (trial.compiler = grammar_compiler_create(&gguf, err)) != NULL &&
			  (trial.mask = infer_alloc(MASK_WORDS(tokenizer_vocabulary(trial.tokenizer)->size),
										sizeof(uint64_t), err)) != NULL &&
			  run_file(&trial, cases, err);

	buffer_free(&trial.text);
	buffer_free(&trial.tokens);
	buffer_free(&trial.mask_times);
	buffer_free(&trial.compile_times);
	infer_free(trial.mask);
	grammar_compiler_free(trial.compiler);
	tokenizer_free(trial.tokenizer);
	gguf_close(&gguf);
	return ok;
}

const Command schemas_command = {
	.name = "schemas",
	.summary = "run JSON Schema test cases through the token masks",
	.usage = "MODEL CASES [--verbose] [--walks N]\n"
			 "CASES is a file, or - for the standard input.  Each line of it is\n"
			 "{\"name\": ..., \"schema\": ..., \"tests\": [{\"valid\": true, \"data\": ...}]}.\n"
			 "  --verbose  print each refusal and each wrong verdict\n"
			 "  --walks N  print N random answers to each schema\n",
	.run = run_schemas,
};
