/*
 * prompter.c
 *		Turns a request into its prompt, its tokens and its job.
 */
#include "engine/prompter.h"

#define KEPT_BUFFER_BYTES (256 << 10)

/* A request's conversation, and the part of it that came from the row and may be cut. */
typedef struct Conversation
{
	const WireRequest *request;
	Json messages;
	Slice *row_text; /* NULL if there is no such part */
	Slice raw_input;
} Conversation;

void
prompter_init(Prompter *prompter, const EngineInfo *info, const Gguf *gguf)
{
	*prompter = (Prompter){.info = info, .gguf = gguf};
}

static void
free_buffers(Prompter *prompter)
{
	prompt_free(&prompter->prompt);
	buffer_free(&prompter->tokens);
}

void
prompter_trim(Prompter *prompter)
{
	arena_free(&prompter->arena);
	if (prompter->prompt.text.capacity + prompter->tokens.capacity > KEPT_BUFFER_BYTES)
		free_buffers(prompter);
}

void
prompter_free(Prompter *prompter)
{
	arena_free(&prompter->arena);
	free_buffers(prompter);
	chat_template_free(prompter->chat_template);
	prompter->chat_template = NULL;
	buffer_free(&prompter->template_source);
}

static const Vocabulary *
vocabulary_of(const Prompter *prompter)
{
	return tokenizer_vocabulary(prompter->info->tokenizer);
}

static bool
is_raw(const WireRequest *request)
{
	return (request->params.flags & WIRE_RAW) != 0;
}

static bool
choose_template(Prompter *prompter, Slice source, InferError *err)
{
	if (source.data == NULL &&
		!gguf_get_string(prompter->gguf, "tokenizer.chat_template", &source, err))
		return false;
	if (source.data == NULL)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "the model has no chat template");
		return infer_hint(err, "Pass options => '{\"raw\": true}', or give the model a "
							   "chat_template with infer_alter_model().");
	}
	if (prompter->chat_template != NULL &&
		slice_equal(source, buffer_slice(&prompter->template_source)))
		return true;
	chat_template_free(prompter->chat_template);
	prompter->chat_template = NULL;
	prompter->template_source.len = 0;
	return buffer_append(&prompter->template_source, source.data, source.len, err) &&
		   (prompter->chat_template = chat_template_compile(source, err)) != NULL;
}

static bool
add_message(Prompter *prompter, Json *messages, const char *role, Slice content, InferError *err)
{
	Json *members = arena_alloc(&prompter->arena, 2, sizeof(Json), err);
	char *text = members != NULL ? arena_copy(&prompter->arena, content, err) : NULL;

	if (text == NULL)
		return false;
	members[0] = (Json){.kind = JSON_STRING, .key = slice_of("role"), .text = slice_of(role)};
	members[1] =
		(Json){.kind = JSON_STRING, .key = slice_of("content"), .text = {text, content.len}};
	messages->items[messages->count++] = (Json){.kind = JSON_OBJECT, .count = 2, .items = members};
	return true;
}

static const Json *
parse_messages(Prompter *prompter, Slice text, InferError *err)
{
	const Json *messages = json_parse(text, "the conversation", &prompter->arena, err);

	if (json_is(messages, JSON_ARRAY) && messages->count > 0)
		return messages;
	if (messages != NULL)
		infer_fail(err, INFER_ERR_INVALID_INPUT, "the conversation is not an array of messages");
	else if (err->code == INFER_ERR_CORRUPT)
		err->code = INFER_ERR_INVALID_INPUT;
	return NULL;
}

static bool
gather_messages(Prompter *prompter, Conversation *conversation, InferError *err)
{
	const Slice *fields = conversation->request->fields;
	Json *messages = &conversation->messages;
	const Json *given = NULL;
	const Json *content;

	if (fields[WIRE_MESSAGES].data != NULL &&
		(given = parse_messages(prompter, fields[WIRE_MESSAGES], err)) == NULL)
		return false;
	*messages = (Json){.kind = JSON_ARRAY};
	messages->items =
		arena_alloc(&prompter->arena, (given ? given->count : 1) + 1, sizeof(Json), err);
	if (messages->items == NULL ||
		(fields[WIRE_SYSTEM_PROMPT].data != NULL &&
		 !add_message(prompter, messages, "system", fields[WIRE_SYSTEM_PROMPT], err)) ||
		(given == NULL && !add_message(prompter, messages, "user", fields[WIRE_INPUT], err)))
		return false;
	for (size_t i = 0; given != NULL && i < given->count; i++)
		messages->items[messages->count++] = given->items[i];

	/* The tree lies in our own arena, so we may cut its text. */
	content = json_get(&messages->items[messages->count - 1], "content");
	conversation->row_text = json_is(content, JSON_STRING) ? (Slice *) &content->text : NULL;
	return true;
}

static bool
start_conversation(Prompter *prompter, Conversation *conversation, InferError *err)
{
	const Slice *fields = conversation->request->fields;

	arena_free(&prompter->arena);
	if (!is_raw(conversation->request))
		return choose_template(prompter, fields[WIRE_TEMPLATE], err) &&
			   gather_messages(prompter, conversation, err);
	if (fields[WIRE_MESSAGES].data != NULL || fields[WIRE_SYSTEM_PROMPT].data != NULL)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT,
				   "option \"raw\" cannot be used with messages or a system prompt");
		return infer_hint(err, "Put the whole text into the prompt, or leave out \"raw\".");
	}
	conversation->raw_input = fields[WIRE_INPUT];
	conversation->row_text = &conversation->raw_input;
	return true;
}

static Slice
piece_or_nothing(const Prompter *prompter, Token token)
{
	return token != NO_TOKEN ? tokenizer_piece(prompter->info->tokenizer, token) : slice_of("");
}

static bool
render_raw(Prompt *prompt, Slice text, InferError *err)
{
	prompt->text.len = prompt->trusted.len = 0;
	if (!buffer_append(&prompt->text, text.data, text.len, err) ||
		!buffer_reserve(&prompt->trusted, text.len, err))
		return false;
	memset(prompt->trusted.data, true, text.len);
	prompt->trusted.len = text.len;
	return true;
}

static bool
render(Prompter *prompter, const Conversation *conversation, InferError *err)
{
	Chat chat = {
		.messages = &conversation->messages,
		.bos_token = piece_or_nothing(prompter, vocabulary_of(prompter)->bos),
		.eos_token = piece_or_nothing(prompter, vocabulary_of(prompter)->eos),
		.add_generation_prompt = true,
	};

	return is_raw(conversation->request)
			   ? render_raw(&prompter->prompt, conversation->raw_input, err)
			   : chat_render(prompter->chat_template, &chat, &prompter->prompt, err);
}

bool
prompter_render(Prompter *prompter, const WireRequest *request, InferError *err)
{
	Conversation conversation = {.request = request};

	return start_conversation(prompter, &conversation, err) && render(prompter, &conversation, err);
}

bool
prompter_tokenize(Prompter *prompter, Slice text, InferError *err)
{
	prompter->tokens.len = 0;
	return tokenizer_encode(prompter->info->tokenizer, text, NULL, &prompter->tokens, err);
}

static bool
too_long(const Prompter *prompter, size_t amount, const char *unit, InferError *err)
{
	infer_fail(err, INFER_ERR_LIMIT, "prompt is too long for the model's context");
	infer_detail(err, "The prompt has %zu %s, and the context holds %d tokens, answer included.",
				 amount, unit, prompter->info->context_length);
	return infer_hint(err, "Shorten the input, or use a model with a longer context.");
}

/* No text of more bytes than this can fit the context, so it need not be tokenized. */
static size_t
most_bytes(const Prompter *prompter)
{
	return (size_t) prompter->info->context_length * vocabulary_of(prompter)->longest_piece;
}

static bool
encode(Prompter *prompter, Slice text, const char *trusted, bool with_bos, InferError *err)
{
	const Token *bos = &vocabulary_of(prompter)->bos;

	if (text.len > most_bytes(prompter))
		return too_long(prompter, text.len, "bytes", err);
	prompter->tokens.len = 0;
	return (!with_bos || buffer_append(&prompter->tokens, bos, sizeof *bos, err)) &&
		   tokenizer_encode(prompter->info->tokenizer, text, trusted, &prompter->tokens, err);
}

/* A template prints its own first token, and so may the author of a raw prompt. */
static bool
encode_conversation(Prompter *prompter, const Conversation *conversation, InferError *err)
{
	const Vocabulary *vocabulary = vocabulary_of(prompter);
	Slice text;

	if (!render(prompter, conversation, err))
		return false;
	text = buffer_slice(&prompter->prompt.text);
	return encode(prompter, text, prompter->prompt.trusted.data,
				  is_raw(conversation->request) && vocabulary->wants_bos &&
					  !slice_starts_with(text, piece_or_nothing(prompter, vocabulary->bos)),
				  err);
}

static void
cut_at_character(Slice *text, size_t len)
{
	if (len >= text->len)
		return;
	while (len > 0 && (text->data[len] & 0xc0) == 0x80)
		len--;
	text->len = len;
}

/* Takes "count" tokens off the end of some text. */
static bool
cut_tokens(Prompter *prompter, Slice *text, int count, InferError *err)
{
	size_t kept = 0;

	if (!prompter_tokenize(prompter, *text, err))
		return false;
	for (int i = 0; i < prompter_count(prompter) - count; i++)
		kept +=
			tokenizer_piece(prompter->info->tokenizer, ((Token *) prompter->tokens.data)[i]).len;
	cut_at_character(text, MIN_OF(kept, text->len - 1));
	return true;
}

/* Leaves room for the answer, up to half the context.  Tokens can merge anew at the cut. */
static bool
encode_truncated(Prompter *prompter, const Conversation *conversation, InferError *err)
{
	int context = prompter->info->context_length;
	int limit = context - MIN_OF(conversation->request->params.sampling.max_tokens, context / 2);
	Slice *text = conversation->row_text;

	cut_at_character(text, most_bytes(prompter) / 2);
	while (encode_conversation(prompter, conversation, err))
	{
		int excess = prompter_count(prompter) - limit;

		if (excess <= 0)
			return true;
		if (text->len > 0 && !cut_tokens(prompter, text, excess, err))
			return false;
		if (text->len == 0)
		{
			too_long(prompter, limit + excess, "tokens", err);
			return infer_hint(err, "Shorten the system prompt or the earlier messages, or lower "
								   "max_tokens: they leave no room for the input.");
		}
	}
	return false;
}

static Job *
make_generating_job(Prompter *prompter, const WireRequest *request, InferError *err)
{
	Conversation conversation = {.request = request};
	WireRequest fitted = *request;
	int room;

	if (!start_conversation(prompter, &conversation, err) ||
		!((request->params.flags & WIRE_TRUNCATE) != 0 && conversation.row_text != NULL
			  ? encode_truncated(prompter, &conversation, err)
			  : encode_conversation(prompter, &conversation, err)))
		return NULL;
	room = prompter->info->context_length - prompter_count(prompter);
	fitted.params.sampling.max_tokens = MIN_OF(request->params.sampling.max_tokens, room);
	if (room <= 0)
		too_long(prompter, prompter_count(prompter), "tokens", err);
	else if (prompter_count(prompter) == 0)
		infer_fail(err, INFER_ERR_INVALID_INPUT, "prompt is empty");
	else
		return job_create(&fitted, (Token *) prompter->tokens.data, prompter_count(prompter),
						  vocabulary_of(prompter), err);
	return NULL;
}

static Job *
make_scoring_job(Prompter *prompter, const WireRequest *request, InferError *err)
{
	static const Token placeholder = 0;
	bool with_bos = vocabulary_of(prompter)->wants_bos;
	int count;
	Job *job;

	if (!encode(prompter, request->fields[WIRE_INPUT], NULL, with_bos, err))
		return NULL;
	count = prompter_count(prompter);
	if (count > prompter->info->context_length)
	{
		too_long(prompter, count, "tokens", err);
		return NULL;
	}
	/* A job has at least one token, though none need be reported. */
	job = job_create(request, count > 0 ? (Token *) prompter->tokens.data : &placeholder,
					 MAX_OF(count, 1), vocabulary_of(prompter), err);
	if (job != NULL)
		job->nscored = count - with_bos;
	return job;
}

Job *
prompter_make_job(Prompter *prompter, const WireRequest *request, InferError *err)
{
	if (!wire_request_check(request, err))
		return NULL;
	return request->params.kind == WIRE_LOGPROBS ? make_scoring_job(prompter, request, err)
												 : make_generating_job(prompter, request, err);
}
