/*
 * tokenize.c
 *		infer-engine tokenize: prints the token ids of texts.
 */
#include <stdio.h>

#include "base/clock.h"
#include "cli/command.h"
#include "cli/json_lines.h"
#include "cli/options.h"
#include "import/tokenizer_file.h"
#include "text/tokenizer.h"

typedef struct Tokenizing
{
	Tokenizer *tokenizer;
	bool raw;
	bool timed;
	ByteBuffer trusted;
	ByteBuffer tokens;
} Tokenizing;

static bool
print_tokens(void *state, const Json *line, InferError *err)
{
	Tokenizing *job = state;
	const Token *tokens;
	double start;

	if (!json_is(line, JSON_STRING))
		return infer_fail(err, INFER_ERR_INVALID_INPUT, "input line is not a JSON string");
	if (job->raw)
	{
		if (!buffer_reserve(&job->trusted, line->text.len, err))
			return false;
		memset(job->trusted.data, true, line->text.len);
	}
	job->tokens.len = 0;
	start = clock_thread_seconds();
	if (!tokenizer_encode(job->tokenizer, line->text, job->trusted.data, &job->tokens, err))
		return false;
	if (job->timed)
	{
		printf("%.9f\n", clock_thread_seconds() - start);
		return true;
	}
	tokens = (const Token *) job->tokens.data;
	putchar('[');
	for (size_t i = 0; i < job->tokens.len / sizeof(Token); i++)
		printf("%s%d", i > 0 ? ", " : "", tokens[i]);
	puts("]");
	return true;
}

static bool
run_tokenize(int argc, char **argv, InferError *err)
{
	const char *path = NULL;
	Tokenizing job = {0};
	const Option options[] = {
		{"MODEL", .text = &path}, {"--raw", .flag = &job.raw}, {"--time", .flag = &job.timed}, {0}};
	Gguf gguf = {0};
	bool ok = options_parse(options, argc, argv, err) && tokenizer_file_open(&gguf, path, err) &&
			  (job.tokenizer = tokenizer_load(&gguf, err)) != NULL &&
			  json_lines_read(stdin, print_tokens, &job, err);

	buffer_free(&job.trusted);
	buffer_free(&job.tokens);
	tokenizer_free(job.tokenizer);
	gguf_close(&gguf);
	return ok;
}

const Command tokenize_command = {
	.name = "tokenize",
	.summary = "print the token ids of texts",
	.usage = "MODEL [--raw] [--time]\n"
			 "MODEL is a GGUF file or a Hugging Face folder.\n"
			 "Each line of the standard input is a JSON string, and gives an array of ids.\n"
			 "  --raw   recognize control tokens in the text\n"
			 "  --time  give the seconds of processor time that it took instead\n",
	.run = run_tokenize,
};
