/*
 * command.h
 *		The commands of infer-engine.
 */
#ifndef INFER_COMMAND_H
#define INFER_COMMAND_H

#include "base/error.h"

typedef struct Command
{
	const char *name;
	const char *summary;
	const char *usage; /* the arguments, then a line for each option */
	/* argv[0] is the command's name.  main() prints the error and sets the exit status. */
	bool (*run)(int argc, char **argv, InferError *err);
} Command;

extern const Command run_command;
extern const Command bench_command;
extern const Command serve_command;
extern const Command import_command;
extern const Command inspect_command;
extern const Command tokenize_command;
extern const Command render_command;
extern const Command check_template_command;
extern const Command check_draft_command;
extern const Command schemas_command;

#endif
