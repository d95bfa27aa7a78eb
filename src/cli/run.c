/*
 * run.c
 *		infer-engine run: answers one prompt, without PostgreSQL.
 */
#include <stdio.h>

#include "cli/command.h"
#include "cli/engine_options.h"
#include "cli/session.h"

static void
print_answer(Engine *engine)
{
	Job *job;

	while (engine_step(engine))
		while ((job = engine_next_update(engine)) != NULL)
		{
			for (Slice text; (text = job_next_output(job)).len > 0;)
				(void) fwrite(text.data, 1, text.len, stdout);
			(void) fflush(stdout);
			if (job->finished)
				job_free(job);
		}
	putchar('\n');
}

static bool
run(int argc, char **argv, InferError *err)
{
	EngineOptions engine_options = engine_defaults;
	WireRequest request = session_request(512);
	WireSampling *sampling = &request.params.sampling;
	const char *path = NULL;
	const char *prompt = NULL;
	const char *system_prompt = NULL;
	bool raw = false;
	const Option options[] = {
		{"MODEL", .text = &path},
		{"PROMPT", .text = &prompt},
		{"--system-prompt", .text = &system_prompt},
		{"--raw", .flag = &raw},
		{"--max-tokens", .integer = &sampling->max_tokens},
		{"--temperature", .real = &sampling->temperature},
		{"--seed", .large = &sampling->seed},
		{"--top-k", .integer = &sampling->top_k},
		{"--top-p", .real = &sampling->top_p},
		{"--min-p", .real = &sampling->min_p},
		ENGINE_OPTIONS(&engine_options),
		{0},
	};
	Session session;
	bool submitted;

	if (!options_parse(options, argc, argv, err))
		return false;
	request.params.flags |= WIRE_STREAM | (raw ? WIRE_RAW : 0);
	request.fields[WIRE_INPUT] = slice_of(prompt);
	if (system_prompt != NULL)
		request.fields[WIRE_SYSTEM_PROMPT] = slice_of(system_prompt);
	submitted = session_open(&session, path, &engine_options, err) &&
				session_submit(&session, prompter_make_job(&session.prompter, &request, err), err);
	if (submitted)
		print_answer(session.engine);
	submitted = submitted && engine_check_device(session.engine, err);
	session_close(&session);
	return submitted;
}

const Command run_command = {
	.name = "run",
	.summary = "answer one prompt",
	.usage = "MODEL PROMPT [OPTION]...\n"
			 "  --system-prompt TEXT\n"
			 "  --raw                 no chat template\n"
			 "  --max-tokens N, --temperature X, --seed N, --top-k N, --top-p X, --min-p X\n"
			 "                        as in SQL\n" ENGINE_USAGE,
	.run = run,
};
