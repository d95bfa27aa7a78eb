/*
 * dialect.c
 *		Tries a chat template on small conversations, to learn its ways.
 */
#include "text/dialect.h"

/* No template has these of its own, and no change of case or quoting alters them. */
#define SYSTEM_TEXT "7301946"
#define USER_TEXT "8412057"
#define ANSWER_TEXT "9523168"
#define MESSAGE(role, text) "{\"role\": \"" role "\", \"content\": \"" text "\"}"

static const ThoughtStyle thought_styles[] = {
	{"<response></response>", "<think>", "", "</think>", "<response>", "</response>"},
	{"</think>", "<think>", "\n", "</think>", "\n\n", ""},
	{"<think>", "<think>", "\n", "</think>", "\n\n", ""},
	{"[/THINK]", "[THINK]", "", "[/THINK]", "", ""},
	{"<channel|>", "<|channel>thought", "\n", "<channel|>", "", ""},
};

typedef struct Trial
{
	const ChatTemplate *chat_template;
	Tokenizer *tokenizer;
	Arena arena;
	Prompt prompt;
	ByteBuffer tokens;
	InferError *err;
} Trial;

Chat
dialect_chat(const Tokenizer *tokenizer, const Json *messages)
{
	const Vocabulary *vocabulary = tokenizer_vocabulary(tokenizer);

	return (Chat){
		.messages = messages,
		.bos_token = tokenizer_piece(tokenizer, vocabulary->bos),
		.eos_token = tokenizer_piece(tokenizer, vocabulary->eos),
		.add_generation_prompt = true,
	};
}

static const char *
find_text(Slice text, const char *part)
{
	return memmem(text.data, text.len, part, strlen(part));
}

/* *found is where the prompt has the text; or NULL, also if the template refuses the messages. */
static bool
try_messages(Trial *trial, const char *messages, const char *text, const char **found)
{
	Chat chat = dialect_chat(trial->tokenizer,
							 json_parse(slice_of(messages), "a trial", &trial->arena, trial->err));

	*found = NULL;
	if (chat.messages == NULL)
		return false;
	chat.add_generation_prompt = strstr(messages, ANSWER_TEXT) == NULL;
	if (!chat_render(trial->chat_template, &chat, &trial->prompt, trial->err))
		return trial->err->code != INFER_ERR_OUT_OF_MEMORY;
	*found = find_text(buffer_slice(&trial->prompt.text), text);
	return true;
}

static bool
try_system_message(Trial *trial, Dialect *dialect)
{
	const char *system;
	const char *user;

	if (!try_messages(trial, "[" MESSAGE("user", USER_TEXT) "]", USER_TEXT, &user))
		return false;
	if (user == NULL)
		return true;
	if (!try_messages(trial, "[" MESSAGE("system", SYSTEM_TEXT) "," MESSAGE("user", USER_TEXT) "]",
					  SYSTEM_TEXT, &system))
		return false;
	dialect->lacks_system = system == NULL;
	return true;
}

/* The file's eos often ends a whole text, and another token a turn: Gemma's and Phi-3's do. */
static bool
try_answer(Trial *trial, Dialect *dialect)
{
	const Prompt *prompt = &trial->prompt;
	const char *answer;
	size_t at;

	if (!try_messages(trial,
					  "[" MESSAGE("user", USER_TEXT) "," MESSAGE("assistant", ANSWER_TEXT) "]",
					  ANSWER_TEXT, &answer))
		return false;
	if (answer == NULL)
		return true;
	at = (size_t) (answer - prompt->text.data);
	if (!tokenizer_continue(trial->tokenizer, (Slice){answer, prompt->text.len - at},
							prompt->trusted.data + at, &trial->tokens, trial->err))
		return trial->err->code != INFER_ERR_OUT_OF_MEMORY;
	for (size_t i = trial->tokens.len / sizeof(Token); i-- > 0;)
		if (tokenizer_is_ender(trial->tokenizer, ((Token *) trial->tokens.data)[i]))
			dialect->turn_end = ((Token *) trial->tokens.data)[i];
	return true;
}

bool
dialect_learn(Dialect *dialect, const ChatTemplate *chat_template, Slice source,
			  Tokenizer *tokenizer, InferError *err)
{
	Trial trial = {chat_template, tokenizer, .err = err};
	bool ok;

	*dialect = (Dialect){.turn_end = tokenizer_vocabulary(tokenizer)->eos};
	for (size_t i = 0; i < COUNT_OF(thought_styles) && dialect->thought == NULL; i++)
		if (find_text(source, thought_styles[i].sign) != NULL)
			dialect->thought = &thought_styles[i];
	ok = try_system_message(&trial, dialect) && try_answer(&trial, dialect);
	arena_free(&trial.arena);
	prompt_free(&trial.prompt);
	buffer_free(&trial.tokens);
	return ok;
}

/* White space aside, has the template itself ended the prompt with this marker? */
static bool
ends_with_marker(const Prompt *prompt, const char *marker)
{
	Slice text = buffer_slice(&prompt->text);

	while (text.len > 0 && (text.data[text.len - 1] == '\n' || text.data[text.len - 1] == ' '))
		text.len--;
	return slice_ends_with(text, slice_of(marker)) && prompt->trusted.data[text.len - 1] != 0;
}

static bool
say(Prompt *prompt, const char *text, InferError *err)
{
	return prompt_extend(prompt, slice_of(text), true, err);
}

bool
dialect_settle_thought(const Dialect *dialect, Prompt *prompt, bool *thinks, InferError *err)
{
	const ThoughtStyle *style = dialect->thought;

	if (style == NULL && *thinks)
	{
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "the model cannot think before it answers");
		infer_detail(err, "Its chat template has no marker for a thought, such as \"<think>\".");
		return infer_hint(err, "Leave out the option \"thinking\", or use a model such as Qwen3.");
	}
	if (style == NULL)
		return true;
	if (ends_with_marker(prompt, style->opener))
		return *thinks || (say(prompt, style->margin, err) && say(prompt, style->closer, err) &&
						   say(prompt, style->bridge, err));
	if (ends_with_marker(prompt, style->closer))
		*thinks = false;
	return !*thinks || (say(prompt, style->opener, err) && say(prompt, style->margin, err));
}
