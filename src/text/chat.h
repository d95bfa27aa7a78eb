/*
 * chat.h
 *		A conversation to a prompt, through a model's Jinja chat template.
 */
#ifndef INFER_CHAT_H
#define INFER_CHAT_H

#include "base/buffer.h"
#include "base/json.h"

typedef struct ChatTemplate ChatTemplate;

typedef struct Chat
{
	const Json *messages; /* an array of objects, none of whose text is trusted */
	Slice bos_token;
	Slice eos_token;
	bool add_generation_prompt;
	bool thinking;
	int date; /* a valid one as YYYYMMDD, or 0 for the fixed one */
} Chat;

/* Text, and for each of its bytes whether the template wrote it: see tokenizer_encode(). */
typedef struct Prompt
{
	ByteBuffer text;
	ByteBuffer trusted;
} Prompt;

/* Keeps a copy of the source. */
extern ChatTemplate *chat_template_compile(Slice source, InferError *err);
extern void chat_template_free(ChatTemplate *chat_template);

/* Replaces the prompt's contents.  A template's raise_exception is INFER_ERR_INVALID_INPUT. */
extern bool chat_render(const ChatTemplate *chat_template, const Chat *chat, Prompt *prompt,
						InferError *err);
extern bool prompt_extend(Prompt *prompt, Slice text, bool trusted, InferError *err);
extern void prompt_free(Prompt *prompt);

#endif
