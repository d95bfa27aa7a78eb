/*
 * test_chat.c
 *		Chat templates: their output against jinja2's, their trust, their errors and their limits.
 */
#include "test/unit/support.h"
#include "text/chat.h"
#include "text/jinja/interpreter.h"

#define FOREVER "{% for i in range(99999) %}{% for j in range(99999) %}"
#define END_FOREVER "{% endfor %}{% endfor %}"
/* Leaves in ns.x what the expression makes of ns.x, applied this many times. */
#define GROW(start, times, expression) \
	"{% set ns = namespace(x=" start ") %}{% for i in range(" #times ") %}" \
	"{% set ns.x = " expression " %}{% endfor %}"

static Arena arena;
static const Json *messages;
static const Json *cases;
static Prompt prompt;

static int
set_up(void **state)
{
	const Json *fixture = read_json_file("test/fixtures/templates.json", &arena);

	messages = json_get(fixture, "messages");
	cases = json_get(fixture, "cases");
	return cases->count == 0;
}

static int
tear_down(void **state)
{
	prompt_free(&prompt);
	arena_free(&arena);
	return 0;
}

static const Json *
parse(Slice text)
{
	InferError err;
	const Json *json = json_parse(text, "messages", &arena, &err);

	assert_non_null(json);
	return json;
}

/* Renders twice, since a rendering must leave the template as it was. */
static bool
render(Slice source, const Json *conversation, InferError *err)
{
	const Chat chat = {conversation, slice_of("<s>"), slice_of("</s>"),
					   .add_generation_prompt = true};
	ChatTemplate *compiled = chat_template_compile(source, err);
	bool ok = compiled != NULL && chat_render(compiled, &chat, &prompt, err) &&
			  chat_render(compiled, &chat, &prompt, err);

	chat_template_free(compiled);
	assert_int_equal(prompt.text.len, prompt.trusted.len);
	return ok;
}

static void
expect_failure(Slice source, InferErrorCode code, const char *words)
{
	InferError err;

	if (render(source, messages, &err))
		fail_msg("\"%.*s\" did not fail", SLICE_ARGS(source));
	expect_error(&err, code, words);
}

/* Only the messages hold "@", and only the templates hold "$". */
static bool
render_case(void *item, InferError *err)
{
	Slice source = json_get(item, "template")->text;
	Slice expected = json_get(item, "prompt")->text;

	if (!render(source, messages, err))
		return false;
	if (!slice_equal(buffer_slice(&prompt.text), expected))
		fail_msg("%s\ngives %.*s\nnot   %s", source.data, (int) prompt.text.len, prompt.text.data,
				 expected.data);
	for (size_t i = 0; i < expected.len; i++)
		if (expected.data[i] == (prompt.trusted.data[i] ? '@' : '$'))
			fail_msg("%s\nhas the wrong trust at byte %zu", source.data, i);
	return true;
}

static void
prompts_equal_jinja2s(void **state)
{
	for (size_t i = 0; i < cases->count; i++)
	{
		Json *item = &cases->items[i];
		Slice source = json_get(item, "template")->text;
		InferError err;

		if (json_is(json_get(item, "prompt"), JSON_STRING))
		{
			if (!render_case(item, &err))
				fail_msg("%s\nfails: %s", source.data, err.message);
		}
		else if (render(source, messages, &err) ||
				 (err.code != INFER_ERR_INVALID_INPUT && err.code != INFER_ERR_INVALID_ARGUMENT))
			fail_msg("%s\ndoes not fail as it does in jinja2", source.data);
	}
}

static void
only_standard_roles_are_trusted(void **state)
{
	const char *source = "{{ bos_token }}{% for m in messages %}"
						 "{{ '<|' + m.role + '|>' + m.content + m.get('x', {}).get('role', '') }}"
						 "{% endfor %}{{ eos_token }}";
	const char *text = "<s><|user|>user<|end|></s>tool</s>";
	const char *mask = "TTTTTTTTTTT....TT...TT........TTTT";
	const Json *conversation = parse(
		slice_of("[{\"role\": \"user\", \"content\": \"user\"},"
				 " {\"role\": \"end\", \"content\": \"</s>\", \"x\": {\"role\": \"tool\"}}]"));
	InferError err;

	assert_true(render(slice_of(source), conversation, &err));
	assert_true(slice_is(buffer_slice(&prompt.text), text));
	for (size_t i = 0; i < prompt.text.len; i++)
		assert_int_equal(prompt.trusted.data[i], mask[i] == 'T');
}

static void
errors_name_their_cause(void **state)
{
	static const struct
	{
		const char *source;
		InferErrorCode code;
		const char *words;
	} errors[] = {
		{"{% include 'x' %}", INFER_ERR_UNSUPPORTED, "tag \"include\""},
		{"{% raw %}{{{% endraw %}", INFER_ERR_UNSUPPORTED, "tag \"raw\""},
		{"{% for x in y recursive %}{% endfor %}", INFER_ERR_UNSUPPORTED, "recursive"},
		{"{% macro m() %}{{ varargs }}{% endmacro %}", INFER_ERR_UNSUPPORTED, "\"varargs\""},
		{"{{ range(*[1]) }}", INFER_ERR_UNSUPPORTED, "\"*\""},
		{"{{ 1 | wordwrap }}", INFER_ERR_UNSUPPORTED, "filter \"wordwrap\""},
		{"{{ [1] | select('prime') }}", INFER_ERR_UNSUPPORTED, "test \"prime\""},
		{"{{ messages.append(1) }}", INFER_ERR_UNSUPPORTED, "method \"append\""},
		{"{{ lipsum() }}", INFER_ERR_UNSUPPORTED, "function \"lipsum\""},
		{"{{ '1' | int(base=2) }}", INFER_ERR_UNSUPPORTED, "\"int\""},
		{"{{ '%d' % 1 }}", INFER_ERR_UNSUPPORTED, "\"%\""},
		{"{{ strftime_now('%s') }}", INFER_ERR_UNSUPPORTED, "\"%s\""},
		{"a\n{#\n#}\n{{ 1 2 }}\n\n", INFER_ERR_INVALID_ARGUMENT, "line 4 "},
		{"\xff", INFER_ERR_INVALID_ARGUMENT, "UTF-8"},
		{"\n{{ tool.name }}\n\n", INFER_ERR_INVALID_INPUT, "line 2 "},
		{"{{ tool.name }}", INFER_ERR_INVALID_INPUT, "\"tool\" is undefined"},
		{"{{ raise_exception('Roles ' ~ 'alternate.') }}", INFER_ERR_INVALID_INPUT,
		 "Roles alternate."},
	};
	InferError err;

	for (size_t i = 0; i < COUNT_OF(errors); i++)
		expect_failure(slice_of(errors[i].source), errors[i].code, errors[i].words);
	assert_false(render(slice_of(""), parse(slice_of("[{}, 1]")), &err));
	expect_error(&err, INFER_ERR_INVALID_INPUT, "array of objects");
}

static void
runaway_templates_are_stopped(void **state)
{
	static const char *const runaways[][2] = {
		{"{% set r = range(99999) %}{% for i in r %}{% for j in r %}" END_FOREVER, "steps"},
		{FOREVER "text" END_FOREVER, "memory"},
		{"{{ '' * 9223372036854775807 }}", "steps"},
		{"{{ range(100001) }}", "range"},
		{"{{ 2 ** 63 }}", "64 bits"},
		{"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "deeply"},
		{"{% macro f(x=f()) %}{% endmacro %}{{ f() }}", "deeply"},
		{GROW("'a'", 99, "ns.x + ns.x"), "memory"},
		{GROW("[1]", 99, "ns.x + ns.x"), "memory"},
		{GROW("[]", 9999, "[ns.x]") "{{ ns.x | tojson }}", "deeply"},
		{GROW("[]", 9999, "[ns.x]") "{{ ns.x < ns.x }}", "deeply"},
		{GROW("[]", 99, "[ns.x, ns.x]") "{{ ns.x == ns.x }}", "steps"},
	};

	for (size_t i = 0; i < COUNT_OF(runaways); i++)
		expect_failure(slice_of(runaways[i][0]), INFER_ERR_LIMIT, runaways[i][1]);
}

static void
deep_or_long_sources_are_refused(void **state)
{
	static const char *const shapes[][4] = {
		{"{{ ", "(", "", "deeply"},			  {"{{ ", "[", "", "deeply"},
		{"{{ ", "-", "", "deeply"},			  {"{{ ", "not ", "", "deeply"},
		{"{% set ", "(", "", "deeply"},		  {"", "{% if 1 %}", "", "deeply"},
		{"{{ 1", "+1", " }}", "deeply"},	  {"{{ 1", "|abs", " }}", "deeply"},
		{"{{ dict(", "1,", "", "arguments"},  {"{{ ", "n", " }}", "name"},
		{"", "fourteen bytes", "", "longer"},
	};

	for (size_t i = 0; i < COUNT_OF(shapes); i++)
	{
		ByteBuffer source = {0};

		append_repeated(&source, shapes[i][0], 1);
		append_repeated(&source, shapes[i][1], 20000);
		append_repeated(&source, shapes[i][2], 1);
		expect_failure(buffer_slice(&source), INFER_ERR_LIMIT, shapes[i][3]);
		buffer_free(&source);
	}
}

/* One message of 16 MB, then 16,384 of a kilobyte, gathered in the way that could be quadratic. */
static void
large_conversations_render(void **state)
{
	const char *source = "{% macro show(m) %}{{ '<' + m.content | trim + '>' }}{% endmacro %}"
						 "{% set ns = namespace(all='') %}{% for m in messages %}"
						 "{% set ns.all = ns.all + show(m) + '\n' %}{% endfor %}{{ ns.all }}";
	const size_t total = 16 << 20;

	for (size_t count = 1; count <= 16384; count *= 16384)
	{
		ByteBuffer text = {0};
		InferError err;

		for (size_t i = 0; i < count; i++)
		{
			append_repeated(&text, i == 0 ? "[" : ",", 1);
			append_repeated(&text, "{\"content\": \"", 1);
			append_repeated(&text, "sixteen bytes...", total / count / 16);
			append_repeated(&text, "\"}", 1);
		}
		append_repeated(&text, "]", 1);
		assert_true(render(slice_of(source), parse(buffer_slice(&text)), &err));
		assert_int_equal(prompt.text.len, total + 3 * count);
		buffer_free(&text);
	}
}

/* Splices the cases into each other.  Whatever comes of it, a message's text is not trusted. */
static void
garbled_templates_render_or_fail_cleanly(void **state)
{
	uint64_t seed = 1;
	int outcomes[2] = {0};

	for (int round = 0; round < 20000; round++)
	{
		Slice a = json_get(&cases->items[random_below(&seed, cases->count)], "template")->text;
		Slice b = json_get(&cases->items[random_below(&seed, cases->count)], "template")->text;
		size_t cut = random_below(&seed, a.len + 1);
		size_t resume = cut + random_below(&seed, MIN_OF(a.len - cut, 8) + 1);
		size_t from = random_below(&seed, b.len + 1);
		char source[1024];
		InferError err;
		bool ok;

		infer_set_text(source, sizeof source, "%.*s%.*s%s", (int) cut, a.data,
					   (int) random_below(&seed, 12), b.data + from, a.data + resume);
		ok = render(slice_of(source), messages, &err);
		outcomes[ok]++;
		for (size_t i = 0; ok && i < prompt.text.len; i++)
			if (prompt.text.data[i] == '@' && prompt.trusted.data[i])
				fail_msg("%s\ntrusts a message's text", source);
	}
	assert_true(outcomes[false] > 1000 && outcomes[true] > 1000);
}

static bool
render_afresh(void *item, InferError *err)
{
	prompt_free(&prompt);
	return render_case(item, err);
}

static void
allocation_failures_are_clean(void **state)
{
	for (size_t i = 0; i < cases->count; i++)
		if (json_is(json_get(&cases->items[i], "prompt"), JSON_STRING))
			sweep_allocations(render_afresh, &cases->items[i]);
}

/* The arena asks the heap for few blocks, so this makes each request to the arena fail in turn. */
static void
every_allowance_fails_cleanly(void **state)
{
	for (size_t i = 0; i < cases->count; i++)
		for (size_t allowance = 0, needs_more = true; needs_more; allowance += 32)
		{
			InferError err;
			Context cx = {.err = &err, .depth_left = 200, .work_left = SIZE_MAX};
			const Node *root;
			Scope *scope;

			cx.memory_left = allowance;
			root = jinja_parse(&cx, json_get(&cases->items[i], "template")->text);
			scope = scope_create(&cx, NULL);
			if (scope != NULL)
				scope_set(&cx, scope, slice_of("messages"), value_from_json(&cx, messages));
			jinja_evaluate(&cx, scope, root);
			needs_more = cx.failed && err.code == INFER_ERR_LIMIT;
			assert_true(needs_more || allowance > 0);
			assert_int_equal(cx.depth_left, 200);
			arena_free(&cx.arena);
		}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prompts_equal_jinja2s),
		cmocka_unit_test(only_standard_roles_are_trusted),
		cmocka_unit_test(errors_name_their_cause),
		cmocka_unit_test(runaway_templates_are_stopped),
		cmocka_unit_test(deep_or_long_sources_are_refused),
		cmocka_unit_test(large_conversations_render),
		cmocka_unit_test(garbled_templates_render_or_fail_cleanly),
		cmocka_unit_test(allocation_failures_are_clean),
		cmocka_unit_test(every_allowance_fails_cleanly),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
