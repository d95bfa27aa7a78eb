/*
 * check_template.c
 *		infer-engine check-template: says whether a chat template compiles.
 */
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "cli/verdict.h"
#include "text/chat.h"

static bool
read_input(ByteBuffer *input, InferError *err)
{
	char chunk[BUFSIZ];
	ssize_t got;

	while ((got = read(STDIN_FILENO, chunk, sizeof chunk)) > 0)
		if (!buffer_append(input, chunk, (size_t) got, err))
			return false;
	return got == 0 || infer_fail_errno(err, "could not read the template");
}

static bool
run_check_template(int argc, char **argv, InferError *err)
{
	bool for_backend = false;
	const Option options[] = {{"--report", .flag = &for_backend}, {0}};
	ChatTemplate *compiled = NULL;
	ByteBuffer source = {0};
	bool ok = options_parse(options, argc, argv, err) && read_input(&source, err) &&
			  (compiled = chat_template_compile(buffer_slice(&source), err)) != NULL;

	chat_template_free(compiled);
	buffer_free(&source);
	return give_verdict(ok, for_backend, err);
}

const Command check_template_command = {
	.name = "check-template",
	.summary = "say whether the chat template on the standard input compiles",
	.usage = "[--report]\n" VERDICT_USAGE,
	.run = run_check_template,
};
