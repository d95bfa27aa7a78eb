/*
 * target_jinja.c
 *		Compiles a chat template and renders it.  After a NUL, the input has messages of its own.
 */
#include "test/fuzz/fuzz.h"
#include "text/chat.h"

#define FIXTURES "test/fixtures/templates.json"

typedef struct Trial
{
	Slice source;
	Chat chat;
} Trial;

static const Json *
fixtures(void)
{
	static Arena arena;
	static const Json *json;

	if (json == NULL)
		json = read_json_file(FIXTURES, &arena);
	return json;
}

static bool
render(void *state, InferError *err)
{
	const Trial *trial = state;
	ChatTemplate *compiled = chat_template_compile(trial->source, err);
	Prompt prompt = {0};
	bool ok = compiled != NULL && chat_render(compiled, &trial->chat, &prompt, err);

	assert_true(!ok || prompt.trusted.len == prompt.text.len);
	prompt_free(&prompt);
	chat_template_free(compiled);
	return ok;
}

static void
run(Slice input)
{
	Trial trial = {
		.source = {input.data, strnlen(input.data, input.len)},
		.chat = {.bos_token = slice_of("<s>"),
				 .eos_token = slice_of("</s>"),
				 .add_generation_prompt = true,
				 .thinking = input.len % 2 == 1,
				 .date = input.len % 3 == 0 ? 20240229 : 0},
	};
	size_t skipped = MIN_OF(trial.source.len + 1, input.len);
	Arena arena = {0};

	trial.chat.messages =
		fuzz_description((Slice){input.data + skipped, input.len - skipped}, JSON_ARRAY, &arena);
	if (trial.chat.messages == NULL)
		trial.chat.messages = json_get(fixtures(), "messages");
	fuzz_attempt(input, 1, render, &trial);
	arena_free(&arena);
}

static void
make_seeds(SeedTaker take)
{
	static const char with_messages[] = "{{ messages | tojson }}{{ messages }}\0[{\"role\": "
										"\"user\", \"a\": [1e999, \"\\udc00\"]}]";
	const Json *cases = json_get(fixtures(), "cases");

	for (size_t i = 0; i < cases->count; i++)
		take(json_get(&cases->items[i], "template")->text);
	take((Slice){with_messages, sizeof with_messages - 1});
}

const FuzzTarget jinja_target = {"jinja", run, make_seeds, mutate_jinja};
