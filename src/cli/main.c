/*
 * main.c
 *		infer-engine: finds the command, and prints its error if it fails.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/release.h"
#include "wire/frame.h"

static const Command *const commands[] = {
	&run_command,
	&import_command,
	&inspect_command,
	&tokenize_command,
	&render_command,
	&check_template_command,
	&check_draft_command,
	&bench_command,
	&serve_command,
	&schemas_command,
	NULL,
};

static void
print_commands(FILE *out)
{
	(void) fputs("usage: infer-engine COMMAND [--help] ...\n\n", out);
	for (const Command *const *command = commands; *command != NULL; command++)
		(void) fprintf(out, "  %-16s%s\n", (*command)->name, (*command)->summary);
}

static void
print_error(const InferError *err)
{
	(void) fprintf(stderr, "infer-engine: error: %s\n", err->message);
	if (err->detail[0] != '\0')
		(void) fprintf(stderr, "infer-engine: detail: %s\n", err->detail);
	if (err->hint[0] != '\0')
		(void) fprintf(stderr, "infer-engine: hint: %s\n", err->hint);
}

static int
execute(const Command *command, int argc, char **argv)
{
	InferError err;

	if (argc == 2 && strcmp(argv[1], "--help") == 0)
		printf("usage: infer-engine %s %s", command->name, command->usage);
	else if (!command->run(argc, argv, &err))
	{
		print_error(&err);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

int
main(int argc, char **argv)
{
	const char *name = argc > 1 ? argv[1] : "";

	release_check_library(strcmp(name, serve_command.name) == 0 ? WIRE_FD_SOCKET : STDOUT_FILENO);
	for (const Command *const *command = commands; *command != NULL; command++)
		if (strcmp(name, (*command)->name) == 0)
			return execute(*command, argc - 1, argv + 1);
	if (strcmp(name, "--version") == 0)
		puts("infer-engine " INFER_VERSION);
	else if (strcmp(name, "--help") == 0)
		print_commands(stdout);
	else
	{
		print_commands(stderr);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
