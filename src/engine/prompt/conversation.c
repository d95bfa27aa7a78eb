/*
 * conversation.c
 *		A request as messages: the system prompt, the examples as earlier turns, and the row.
 */
#include "engine/prompt/conversation.h"

#include "engine/prompt/argument.h"
#include "engine/prompt/examples.h"
#include "engine/prompt/outline.h"

static bool
add_message(Conversation *conversation, const char *role, Phrase *content)
{
	Json *messages = &conversation->messages;
	Json *members;
	Slice text;

	if (!phrase_finish(content, conversation->arena, &text) ||
		(members = arena_alloc(conversation->arena, 2, sizeof(Json), content->err)) == NULL)
		return false;
	members[0] = (Json){.kind = JSON_STRING, .key = slice_of("role"), .text = slice_of(role)};
	members[1] = (Json){.kind = JSON_STRING, .key = slice_of("content"), .text = text};
	messages->items[messages->count++] = (Json){.kind = JSON_OBJECT, .count = 2, .items = members};
	return true;
}

static Phrase
frame_input(const Conversation *conversation, Slice input, InferError *err)
{
	Phrase phrase = {.err = err};

	phrase_add(&phrase, conversation->wording.before);
	phrase_add(&phrase, input);
	phrase_add(&phrase, conversation->wording.after);
	return phrase;
}

static bool
add_input(Conversation *conversation, Slice input, InferError *err)
{
	Phrase phrase = frame_input(conversation, input, err);

	return add_message(conversation, "user", &phrase);
}

static bool
add_output(Conversation *conversation, const Example *example, InferError *err)
{
	Phrase phrase = {.err = err};

	if (example->label != NULL)
	{
		phrase_add(&phrase, conversation->wording.lead_in);
		phrase_say(&phrase, " ");
		phrase_add(&phrase, example->label->words);
	}
	else if ((conversation->request->params.flags & WIRE_ITEMS) != 0)
		outline_print_items(conversation->schema, example->output, &phrase);
	else if (conversation->schema == NULL && example->output->kind == JSON_STRING)
		phrase_add(&phrase, example->output->text);
	else
		outline_print(conversation->schema, example->output, &phrase);
	return add_message(conversation, "assistant", &phrase);
}

static bool
add_examples(Conversation *conversation, const Examples *examples, InferError *err)
{
	for (int i = 0; i < examples->count; i++)
		if (!add_input(conversation, examples->items[i].input, err) ||
			!add_output(conversation, &examples->items[i], err))
			return false;
	return true;
}

static bool
add_text(Conversation *conversation, const char *role, Slice text, InferError *err)
{
	Phrase phrase = {.err = err};

	phrase_add(&phrase, text);
	return add_message(conversation, role, &phrase);
}

static bool
add_lesson(Conversation *conversation, InferError *err)
{
	const Wording *wording = &conversation->wording;

	return wording->lesson_input.data == NULL ||
		   (add_text(conversation, "user", wording->lesson_input, err) &&
			add_text(conversation, "assistant", wording->lesson_answer, err));
}

static const Json empty_array = {.kind = JSON_ARRAY};

static const Json *
parse_messages(Conversation *conversation, InferError *err)
{
	Slice text = conversation->request->fields[WIRE_MESSAGES];
	const Json *messages;

	if (text.data == NULL)
		return &empty_array;
	messages =
		parse_argument(text, "the conversation", INFER_ERR_INVALID_INPUT, conversation->arena, err);
	if (messages == NULL || (messages->kind == JSON_ARRAY && messages->count > 0))
		return messages;
	infer_fail(err, INFER_ERR_INVALID_INPUT, "the conversation %s",
			   messages->kind == JSON_ARRAY ? "has no messages" : "is not an array of messages");
	infer_hint(err, "Give at least one, as in [{\"role\": \"user\", \"content\": \"Hello\"}].");
	return NULL;
}

/* The tree lies in our own arena, so we may change its text. */
static Json *
last_content(const Conversation *conversation)
{
	const Json *messages = &conversation->messages;

	return (Json *) json_get(&messages->items[messages->count - 1], "content");
}

/* Examples go after a system message, whoever gave it. */
static bool
add_turns(Conversation *conversation, const Examples *examples, const Json *given, InferError *err)
{
	Json *messages = &conversation->messages;
	size_t taken = 0;

	if (given->count > 1 && json_is_string(json_get(&given->items[0], "role"), "system"))
		messages->items[messages->count++] = given->items[taken++];
	if (!add_lesson(conversation, err) || !add_examples(conversation, examples, err))
		return false;
	if (given->count == 0)
		return add_input(conversation, conversation->row, err);
	while (taken < given->count)
		messages->items[messages->count++] = given->items[taken++];
	conversation->row = json_is(last_content(conversation), JSON_STRING)
							? last_content(conversation)->text
							: (Slice){0};
	return true;
}

static bool
gather_messages(Conversation *conversation, InferError *err)
{
	Slice system = conversation->wording.system;
	Examples examples;
	const Json *given;

	if (!examples_read(&examples, conversation->request, &conversation->labels, conversation->arena,
					   err) ||
		(given = parse_messages(conversation, err)) == NULL)
		return false;
	conversation->messages.items =
		arena_alloc(conversation->arena, 2 * (size_t) (examples.count + 1) + given->count + 2,
					sizeof(Json), err);
	if (conversation->messages.items == NULL)
		return false;
	return (system.data == NULL || add_text(conversation, "system", system, err)) &&
		   add_turns(conversation, &examples, given, err);
}

static bool
check_raw(const WireRequest *request, InferError *err)
{
	const Slice *fields = request->fields;

	if (request->params.kind == WIRE_EXTRACT || wire_kind_chooses(request->params.kind))
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT,
				   "option \"raw\" cannot be used with this function");
		return infer_hint(err, "Give the model a chat_template, or use infer_json() or the option "
							   "\"regex\" with a prompt of your own.");
	}
	if (request->params.thought_tokens > 0)
		return infer_fail(err, INFER_ERR_INVALID_ARGUMENT,
						  "option \"raw\" cannot be used with option \"thinking\"");
	if (fields[WIRE_MESSAGES].data == NULL && fields[WIRE_SYSTEM_PROMPT].data == NULL &&
		fields[WIRE_EXAMPLES].data == NULL)
		return true;
	infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "option \"raw\" cannot be used with %s",
			   fields[WIRE_EXAMPLES].data != NULL ? "examples" : "messages or a system prompt");
	return infer_hint(err, "Put the whole text into the prompt, or leave out \"raw\".");
}

bool
conversation_start(Conversation *conversation, const WireRequest *request, uint64_t model_weights,
				   Arena *arena, InferError *err)
{
	const Slice *fields = request->fields;

	*conversation = (Conversation){
		.request = request, .arena = arena, .messages = empty_array, .row = fields[WIRE_INPUT]};
	if (conversation_is_raw(conversation))
		return check_raw(request, err);
	if (fields[WIRE_SCHEMA].data != NULL &&
		(request->params.kind == WIRE_EXTRACT || fields[WIRE_EXAMPLES].data != NULL) &&
		(conversation->schema = parse_argument(fields[WIRE_SCHEMA], "the schema",
											   INFER_ERR_INVALID_ARGUMENT, arena, err)) == NULL)
		return false;
	if (wire_kind_chooses(request->params.kind) &&
		!labels_read(&conversation->labels, request, arena, err))
		return false;
	return wording_choose(
			   &conversation->wording,
			   &(Question){request, conversation->schema, &conversation->labels, model_weights},
			   arena, err) &&
		   gather_messages(conversation, err);
}

bool
conversation_set_row(Conversation *conversation, Slice row, InferError *err)
{
	Phrase phrase;

	conversation->row = row;
	if (conversation_is_raw(conversation))
		return true;
	phrase = frame_input(conversation, row, err);
	return phrase_finish(&phrase, conversation->arena, &last_content(conversation)->text);
}

bool
conversation_fold_system(const Conversation *conversation, Json *messages, InferError *err)
{
	const Json *given = conversation->messages.items;
	size_t count = conversation->messages.count;
	Conversation folded = {.arena = conversation->arena, .messages = empty_array};
	Phrase content = {.err = err};

	if (conversation->wording.system.data == NULL ||
		!json_is_string(json_get(&given[1], "role"), "user") ||
		!json_is(json_get(&given[1], "content"), JSON_STRING))
		return true;
	if ((folded.messages.items = arena_alloc(folded.arena, count, sizeof(Json), err)) == NULL)
		return false;
	phrase_add(&content, conversation->wording.system);
	phrase_separate(&content, "\n\n");
	phrase_add(&content, json_get(&given[1], "content")->text);
	if (!add_message(&folded, "user", &content))
		return false;
	for (size_t i = 2; i < count; i++)
		folded.messages.items[folded.messages.count++] = given[i];
	*messages = folded.messages;
	return true;
}
