/*
 * check_draft.c
 *		infer-engine check-draft: says whether one model can draft for another.
 */
#include "cli/command.h"
#include "cli/options.h"
#include "cli/verdict.h"
#include "engine/draft/draft_model.h"

static bool
run_check_draft(int argc, char **argv, InferError *err)
{
	const char *target_path = NULL;
	const char *draft_path = NULL;
	bool for_backend = false;
	const Option options[] = {
		{"MODEL", .text = &target_path},
		{"DRAFT", .text = &draft_path},
		{"--report", .flag = &for_backend},
		{0},
	};
	Gguf target = {0};
	Gguf draft = {0};
	bool ok = options_parse(options, argc, argv, err) && gguf_open(&target, target_path, err) &&
			  gguf_open(&draft, draft_path, err) && draft_model_check(&target, &draft, err);

	gguf_close(&draft);
	gguf_close(&target);
	return give_verdict(ok, for_backend, err);
}

const Command check_draft_command = {
	.name = "check-draft",
	.summary = "say whether one model can draft for another",
	.usage = "MODEL DRAFT [--report]\n" VERDICT_USAGE,
	.run = run_check_draft,
};
