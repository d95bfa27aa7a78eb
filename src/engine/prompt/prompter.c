/*
 * prompter.c
 *		Turns a conversation into its prompt and its tokens.
 */
#include "engine/prompt/prompter.h"

#define KEPT_BUFFER_BYTES (256 << 10)
#define KEPT_CHOICE_BYTES (4 << 20)

void
prompter_init(Prompter *prompter, const EngineInfo *info, const Gguf *gguf)
{
	*prompter = (Prompter){.info = info, .gguf = gguf};
	for (const GgufTensor *tensor = gguf->tensors; tensor < gguf->tensors + gguf->ntensors;
		 tensor++)
		prompter->model_weights += tensor->shape[0] * tensor->shape[1];
}

static void
free_buffers(Prompter *prompter)
{
	prompt_free(&prompter->prompt);
	buffer_free(&prompter->tokens);
}

static void
forget_choice(Prompter *prompter)
{
	arena_free(&prompter->choice.arena);
	prompter->choice.key = (Slice){0};
}

void
prompter_trim(Prompter *prompter)
{
	arena_free(&prompter->arena);
	if (prompter->choice.arena.reserved > KEPT_CHOICE_BYTES)
		forget_choice(prompter);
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
	label_cache_free(&prompter->label_cache);
	forget_choice(prompter);
	grammar_compiler_free(prompter->compiler);
	prompter->compiler = NULL;
}

static const Vocabulary *
vocabulary_of(const Prompter *prompter)
{
	return tokenizer_vocabulary(prompter->info->tokenizer);
}

static bool
choose_template(Prompter *prompter, const WireRequest *request, InferError *err)
{
	Slice source = request->fields[WIRE_TEMPLATE];
	ChatTemplate *compiled;

	if (source.data == NULL &&
		!gguf_get_string(prompter->gguf, "tokenizer.chat_template", &source, err))
		return false;
	if (source.data == NULL)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "the model has no chat template");
		if (request->params.kind != WIRE_GENERATE)
			return infer_hint(
				err, "Use a chat model, give this one a chat_template with infer_alter_model(), "
					 "or call infer_generate() with options => '{\"raw\": true}'.");
		return infer_hint(err, "Pass options => '{\"raw\": true}', or give the model a "
							   "chat_template with infer_alter_model().");
	}
	if (prompter->chat_template != NULL &&
		slice_equal(source, buffer_slice(&prompter->template_source)))
		return true;
	chat_template_free(prompter->chat_template);
	prompter->chat_template = NULL;
	prompter->template_source.len = 0;
	if (!buffer_append(&prompter->template_source, source.data, source.len, err) ||
		(compiled = chat_template_compile(source, err)) == NULL)
		return false;
	if (dialect_learn(&prompter->dialect, compiled, source, prompter->info->tokenizer, err))
		prompter->chat_template = compiled;
	else
		chat_template_free(compiled);
	return prompter->chat_template != NULL;
}

bool
prompter_start(Prompter *prompter, Conversation *conversation, const WireRequest *request,
			   InferError *err)
{
	arena_free(&prompter->arena);
	return conversation_start(conversation, request, prompter->model_weights, &prompter->arena,
							  err) &&
		   (conversation_is_raw(conversation) || choose_template(prompter, request, err));
}

/* The key is the request without its row, so a copy of it can stand in for the request. */
static bool
keep_choice(Prompter *prompter, Slice key, InferError *err)
{
	KeptChoice *kept = &prompter->choice;

	forget_choice(prompter);
	if ((key.data = arena_copy(&kept->arena, key, err)) == NULL ||
		!wire_request_decode(key, &kept->request, err) ||
		!conversation_start(&kept->conversation, &kept->request, prompter->model_weights,
							&kept->arena, err))
		return false;
	kept->key = key;
	return true;
}

bool
prompter_start_choice(Prompter *prompter, Conversation *conversation, const WireRequest *request,
					  Slice *key, InferError *err)
{
	if ((request->params.flags & WIRE_RAW) != 0 || request->fields[WIRE_MESSAGES].data != NULL)
		return prompter_start(prompter, conversation, request, err) &&
			   label_cache_key(request, &prompter->arena, key, err);

	arena_free(&prompter->arena);
	if (!label_cache_key(request, &prompter->arena, key, err) ||
		!(slice_equal(prompter->choice.key, *key) || keep_choice(prompter, *key, err)))
		return false;
	*conversation = prompter->choice.conversation;
	conversation->request = request;
	conversation->arena = &prompter->arena;
	return conversation_set_row(conversation, request->fields[WIRE_INPUT], err) &&
		   choose_template(prompter, request, err);
}

static bool
render(Prompter *prompter, const Conversation *conversation, InferError *err)
{
	const WireParams *params = &conversation->request->params;
	Prompt *prompt = &prompter->prompt;
	Json messages = conversation->messages;
	Chat chat = dialect_chat(prompter->info->tokenizer, &messages);

	chat.date = params->date;
	chat.thinking = prompter->in_thought = params->thought_tokens > 0;
	prompt->text.len = prompt->trusted.len = 0;
	if (conversation_is_raw(conversation))
		return prompt_extend(prompt, conversation->row, true, err);
	return (!prompter->dialect.lacks_system ||
			conversation_fold_system(conversation, &messages, err)) &&
		   chat_render(prompter->chat_template, &chat, prompt, err) &&
		   dialect_settle_thought(&prompter->dialect, prompt, &prompter->in_thought, err) &&
		   prompt_extend(prompt, conversation->wording.lead_in, false, err);
}

bool
prompter_render(Prompter *prompter, const WireRequest *request, InferError *err)
{
	Conversation conversation;

	return prompter_start(prompter, &conversation, request, err) &&
		   render(prompter, &conversation, err);
}

bool
prompter_tokenize(Prompter *prompter, Slice text, InferError *err)
{
	prompter->tokens.len = 0;
	return tokenizer_encode(prompter->info->tokenizer, text, NULL, &prompter->tokens, err);
}

/* Any text serves as the mask that trusts all of it, unless it holds a NUL. */
bool
prompter_continue(Prompter *prompter, Slice text, bool trusted, InferError *err)
{
	prompter->tokens.len = 0;
	return tokenizer_continue(prompter->info->tokenizer, text, trusted ? text.data : NULL,
							  &prompter->tokens, err);
}

static bool
too_long(const Prompter *prompter, int tokens, InferError *err)
{
	infer_fail(err, INFER_ERR_LIMIT, "prompt is too long for the model's context");
	infer_detail(err, "The prompt has %d tokens, and the context holds %d tokens, answer included.",
				 tokens, prompter->info->context_length);
	return infer_hint(err, "Shorten the input, or use a model with a longer context.");
}

size_t
prompter_most_bytes(const Prompter *prompter)
{
	return (size_t) prompter->info->context_length * vocabulary_of(prompter)->longest_piece;
}

static bool
encode(Prompter *prompter, Slice text, const char *trusted, bool with_bos, InferError *err)
{
	const Token *bos = &vocabulary_of(prompter)->bos;

	if (text.len > prompter_most_bytes(prompter))
	{
		too_long(prompter, 0, err);
		return infer_detail(
			err,
			"The prompt has %zu bytes, which cannot fit in the context's %d tokens: "
			"no token is longer than %d bytes.",
			text.len, prompter->info->context_length, vocabulary_of(prompter)->longest_piece);
	}
	prompter->tokens.len = 0;
	return (!with_bos || buffer_append(&prompter->tokens, bos, sizeof *bos, err)) &&
		   tokenizer_encode(prompter->info->tokenizer, text, trusted, &prompter->tokens, err);
}

/* A raw prompt that does not end with a control token is a text that the model goes on with. */
bool
prompter_expects_space(const Prompter *prompter, const Conversation *conversation)
{
	const Tokenizer *tokenizer = prompter->info->tokenizer;
	Token last;

	if (!vocabulary_of(prompter)->adds_space || prompter_count(prompter) == 0 ||
		prompter->in_thought)
		return false;
	last = ((const Token *) prompter->tokens.data)[prompter_count(prompter) - 1];
	return tokenizer_is_control(tokenizer, last) ||
		   !(conversation_is_raw(conversation) ||
			 slice_ends_with(tokenizer_piece(tokenizer, last), slice_of(" ")) ||
			 slice_ends_with(tokenizer_piece(tokenizer, last), slice_of("\n")));
}

/* Most templates print the first token themselves, and so may the author of a raw prompt. */
static bool
lacks_bos(const Prompter *prompter)
{
	const Vocabulary *vocabulary = vocabulary_of(prompter);
	Slice bos = tokenizer_piece(prompter->info->tokenizer, vocabulary->bos);

	return vocabulary->wants_bos &&
		   !(slice_starts_with(buffer_slice(&prompter->prompt.text), bos) &&
			 (bos.len == 0 || prompter->prompt.trusted.data[0] != 0));
}

/* A lead-in is the start of the answer, so SentencePiece may put its space before it. */
static bool
encode_conversation(Prompter *prompter, const Conversation *conversation, InferError *err)
{
	Slice lead_in =
		vocabulary_of(prompter)->adds_space ? conversation->wording.lead_in : (Slice){0};
	const Prompt *prompt = &prompter->prompt;

	if (!render(prompter, conversation, err) ||
		!encode(prompter, (Slice){buffer_slice(&prompt->text).data, prompt->text.len - lead_in.len},
				prompt->trusted.data, lacks_bos(prompter), err))
		return false;
	return (prompter_expects_space(prompter, conversation) ? tokenizer_encode : tokenizer_continue)(
		prompter->info->tokenizer, lead_in, NULL, &prompter->tokens, err);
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

	if (!prompter_continue(prompter, *text, false, err))
		return false;
	for (int i = 0; i < prompter_count(prompter) - count; i++)
		kept +=
			tokenizer_piece(prompter->info->tokenizer, ((Token *) prompter->tokens.data)[i]).len;
	cut_at_character(text, MIN_OF(kept, text->len - 1));
	return true;
}

static bool
encode_whole(Prompter *prompter, const Conversation *conversation, int limit, InferError *err)
{
	return encode_conversation(prompter, conversation, err) &&
		   (prompter_count(prompter) <= limit || too_long(prompter, prompter_count(prompter), err));
}

/* Tokens can merge anew at the cut, so it may take more than one. */
static bool
encode_truncated(Prompter *prompter, Conversation *conversation, int limit, InferError *err)
{
	Slice text = conversation->row;

	cut_at_character(&text, prompter_most_bytes(prompter) / 2);
	while (conversation_set_row(conversation, text, err) &&
		   encode_conversation(prompter, conversation, err))
	{
		int excess = prompter_count(prompter) - limit;

		if (excess <= 0)
			return true;
		if (text.len > 0 && !cut_tokens(prompter, &text, excess, err))
			return false;
		if (text.len == 0)
		{
			too_long(prompter, limit + excess, err);
			return infer_hint(err, "Shorten the system prompt or the earlier messages, or lower "
								   "max_tokens: they leave no room for the input.");
		}
	}
	return false;
}

bool
prompter_encode(Prompter *prompter, Conversation *conversation, int least_room, int wanted_room,
				InferError *err)
{
	int context = prompter->info->context_length;
	int limit = context - MAX_OF(MIN_OF(wanted_room, context / 2), least_room);
	bool may_cut = (conversation->request->params.flags & WIRE_TRUNCATE) != 0 &&
				   conversation->row.data != NULL;

	if (!encode_whole(prompter, conversation, context - least_room, err) &&
		!(may_cut && encode_truncated(prompter, conversation, limit, err)))
		return false;
	if (prompter_count(prompter) > 0)
		return true;
	infer_fail(err, INFER_ERR_INVALID_INPUT, "prompt is empty");
	return infer_hint(err, "Give the model some text to continue, or pass NULL to skip the row.");
}

bool
prompter_begin_plain(Prompter *prompter, InferError *err)
{
	return encode(prompter, slice_of(""), NULL, vocabulary_of(prompter)->wants_bos, err);
}

bool
prompter_encode_plain(Prompter *prompter, Slice text, InferError *err)
{
	if (!encode(prompter, text, NULL, vocabulary_of(prompter)->wants_bos, err))
		return false;
	return prompter_count(prompter) <= prompter->info->context_length ||
		   too_long(prompter, prompter_count(prompter), err);
}
