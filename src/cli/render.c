/*
 * render.c
 *		infer-engine render: prints the prompts that chat templates make.
 */
#include <stdio.h>

#include "cli/command.h"
#include "cli/json_lines.h"
#include "cli/options.h"
#include "grammar/spelling.h"
#include "text/chat.h"

static void
print_string(const char *key, Slice text)
{
	printf("{\"%s\": \"", key);
	for (size_t i = 0; i < text.len; i++)
	{
		char spelled[MAX_SPELLING];

		(void) fwrite(spelled, 1, spell_byte(text.data[i], spelled), stdout);
	}
	puts("\"}");
}

static Slice
string_member(const Json *object, const char *key)
{
	const Json *member = json_get(object, key);

	return json_is(member, JSON_STRING) ? member->text : slice_of("");
}

/* A template's failure is that line's result, and the next line is still read. */
static bool
print_prompt(void *state, const Json *line, InferError *err)
{
	Prompt *prompt = state;
	int64_t date = 0;
	Chat chat = {
		.messages = json_get(line, "messages"),
		.bos_token = string_member(line, "bos_token"),
		.eos_token = string_member(line, "eos_token"),
		.add_generation_prompt = !json_is(json_get(line, "add_generation_prompt"), JSON_FALSE),
		.thinking = json_is(json_get(line, "thinking"), JSON_TRUE),
	};
	ChatTemplate *chat_template;
	char problem[sizeof err->message + sizeof err->detail + 1];

	if (!json_is(json_get(line, "template"), JSON_STRING))
		return infer_fail(err, INFER_ERR_INVALID_INPUT, "input line has no \"template\" string");
	if (json_to_int(json_get(line, "date"), &date) && date > 0 && date <= 99991231)
		chat.date = (int) date;
	chat_template = chat_template_compile(string_member(line, "template"), err);
	if (chat_template != NULL && chat_render(chat_template, &chat, prompt, err))
		print_string("prompt", buffer_slice(&prompt->text));
	else
	{
		infer_set_text(problem, sizeof problem, "%s. %s", err->message, err->detail);
		print_string("error", slice_of(problem));
	}
	chat_template_free(chat_template);
	return true;
}

static bool
run_render(int argc, char **argv, InferError *err)
{
	const Option options[] = {{0}};
	Prompt prompt = {0};
	bool ok = options_parse(options, argc, argv, err) &&
			  json_lines_read(stdin, print_prompt, &prompt, err);

	prompt_free(&prompt);
	return ok;
}

const Command render_command = {
	.name = "render",
	.summary = "print the prompts that chat templates make",
	.usage =
		"\n"
		"Each line of the standard input is a JSON object with \"template\" and \"messages\",\n"
		"and optionally \"bos_token\", \"eos_token\", \"add_generation_prompt\", \"thinking\"\n"
		"and \"date\" (a number such as 20250131).\n"
		"It gives an object with \"prompt\" or \"error\".\n",
	.run = run_render,
};
