/*
 * chat.c
 *		Gives a chat template its variables and its limits, and decides what of a chat is trusted.
 */
#include "text/chat.h"

#include "base/alloc.h"
#include "text/jinja/interpreter.h"

#define MAX_SOURCE_BYTES (256 << 10)
#define MAX_SYNTAX_DEPTH 100
#define MAX_RENDER_DEPTH 500

/* A rendering gets a fixed allowance, and more for each byte of the conversation. */
#define BASE_WORK ((size_t) 128 << 20)
#define WORK_PER_BYTE 64
#define BASE_MEMORY ((size_t) 64 << 20)
#define MEMORY_PER_BYTE 32
#define MAX_MEMORY ((size_t) 1 << 30)
#define BYTES_PER_JSON_VALUE 64

/* A clock would change answers at midnight.  This is the day in Llama 3.1's template. */
#define FIXED_DATE 20240726

struct ChatTemplate
{
	Arena arena;
	const Node *root;
};

ChatTemplate *
chat_template_compile(Slice source, InferError *err)
{
	Context cx = {.err = err,
				  .depth_left = MAX_SYNTAX_DEPTH,
				  .work_left = BASE_WORK,
				  .memory_left = BASE_MEMORY};
	ChatTemplate *chat_template;
	const Node *root;

	if (source.len > MAX_SOURCE_BYTES)
	{
		jinja_set_error(&cx, INFER_ERR_LIMIT, "is longer than %d bytes", MAX_SOURCE_BYTES);
		infer_detail(err, "It has %zu.", source.len);
	}
	root = jinja_parse(&cx, source);
	chat_template = root != NULL ? infer_alloc(1, sizeof *chat_template, err) : NULL;
	if (chat_template != NULL)
		*chat_template = (ChatTemplate){cx.arena, root};
	else
		arena_free(&cx.arena);
	return chat_template;
}

void
chat_template_free(ChatTemplate *chat_template)
{
	if (chat_template != NULL)
		arena_free(&chat_template->arena);
	infer_free(chat_template);
}

static size_t
json_size(const Json *json)
{
	size_t size = BYTES_PER_JSON_VALUE + json->key.len + json->text.len;

	for (size_t i = 0; i < json->count; i++)
		size += json_size(&json->items[i]);
	return size;
}

/* Some templates spell a control token from the role, as in '<|' + role + '|>'. */
static void
trust_standard_role(Context *cx, Value message)
{
	static const char *const roles[] = {"system", "developer", "user", "assistant", "tool"};
	Value *role = dict_find(cx, message.list, value_string(text_trusted(slice_of("role"))));

	for (size_t i = 0; i < COUNT_OF(roles) && role != NULL && role->kind == VALUE_STRING; i++)
		role->text.trusted |= slice_is(role->text.bytes, roles[i]);
}

static struct tm
start_of_day(int date)
{
	struct tm day = {
		.tm_year = date / 10000 - 1900, .tm_mon = date / 100 % 100 - 1, .tm_mday = date % 100};

	timegm(&day); /* for the day of the week */
	return day;
}

/* These are otherwise undefined, so that a template's own default holds. */
static void
set_optional_globals(Context *cx, Scope *scope, const Chat *chat)
{
	char date[32];
	Text text = {0};

	if (chat->thinking)
		scope_set(cx, scope, slice_of("thinking"), value_bool(true));
	if (chat->date == 0)
		return;
	text_append_copy(cx, &text, (Slice){date, strftime(date, sizeof date, "%d %b %Y", &cx->today)},
					 false);
	scope_set(cx, scope, slice_of("date_string"), value_string(text));
}

static Scope *
create_globals(Context *cx, const Chat *chat)
{
	Value messages = value_from_json(cx, chat->messages);
	Scope *scope = scope_create(cx, NULL);

	if (scope == NULL)
		return NULL;
	for (size_t i = 0; i < messages.list.count; i++)
		trust_standard_role(cx, messages.list.items[i]);
	scope_set(cx, scope, slice_of("tools"), NONE);
	scope_set(cx, scope, slice_of("documents"), NONE);
	scope_set(cx, scope, slice_of("enable_thinking"), value_bool(chat->thinking));
	scope_set(cx, scope, slice_of("bos_token"), value_string(text_trusted(chat->bos_token)));
	scope_set(cx, scope, slice_of("eos_token"), value_string(text_trusted(chat->eos_token)));
	scope_set(cx, scope, slice_of("add_generation_prompt"),
			  value_bool(chat->add_generation_prompt));
	scope_set(cx, scope, slice_of("messages"), messages);
	set_optional_globals(cx, scope, chat);
	return scope;
}

static bool
check_messages(const Json *messages, InferError *err)
{
	bool ok = json_is(messages, JSON_ARRAY);

	for (size_t i = 0; ok && i < messages->count; i++)
		ok = json_is(&messages->items[i], JSON_OBJECT);
	if (ok)
		return true;
	infer_fail(err, INFER_ERR_INVALID_INPUT, "messages must be an array of objects");
	return infer_hint(err, "Write them as [{\"role\": \"user\", \"content\": \"...\"}].");
}

static bool
fill_prompt(Prompt *prompt, Text text, InferError *err)
{
	if (!buffer_reserve(&prompt->trusted, text.bytes.len, err) ||
		!buffer_append(&prompt->text, text.bytes.data, text.bytes.len, err))
		return false;
	text_copy_trust(text, prompt->trusted.data);
	prompt->trusted.len = text.bytes.len;
	return true;
}

bool
chat_render(const ChatTemplate *chat_template, const Chat *chat, Prompt *prompt, InferError *err)
{
	Context cx = {.err = err, .depth_left = MAX_RENDER_DEPTH};
	size_t size;
	Value rendered;
	bool ok;

	prompt->text.len = prompt->trusted.len = 0;
	if (!check_messages(chat->messages, err))
		return false;
	cx.today = start_of_day(chat->date != 0 ? chat->date : FIXED_DATE);
	size = json_size(chat->messages);
	cx.work_left = BASE_WORK + WORK_PER_BYTE * size;
	cx.memory_left = MIN_OF(BASE_MEMORY + MEMORY_PER_BYTE * size, MAX_MEMORY);
	rendered = jinja_evaluate(&cx, create_globals(&cx, chat), chat_template->root);
	ok = !cx.failed && fill_prompt(prompt, rendered.text, err);
	arena_free(&cx.arena);
	return ok;
}

bool
prompt_extend(Prompt *prompt, Slice text, bool trusted, InferError *err)
{
	if (text.len == 0)
		return true;
	if (!buffer_append(&prompt->text, text.data, text.len, err) ||
		!buffer_reserve(&prompt->trusted, text.len, err))
		return false;
	memset(prompt->trusted.data + prompt->trusted.len, trusted, text.len);
	prompt->trusted.len += text.len;
	return true;
}

void
prompt_free(Prompt *prompt)
{
	buffer_free(&prompt->text);
	buffer_free(&prompt->trusted);
}
