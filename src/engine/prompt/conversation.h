/*
 * conversation.h
 *		A request as the messages that a chat template takes.
 */
#ifndef INFER_CONVERSATION_H
#define INFER_CONVERSATION_H

#include "engine/prompt/wording.h"

/* All of it lies in the arena, or in the request. */
typedef struct Conversation
{
	const WireRequest *request;
	Arena *arena;
	const Json *schema; /* if the prompt needs it */
	Labels labels;
	Wording wording;
	Json messages; /* none if the request is raw */
	Slice row;	   /* the input, or the last message; its data is NULL if that is not text */
} Conversation;

static inline bool
conversation_is_raw(const Conversation *conversation)
{
	return (conversation->request->params.flags & WIRE_RAW) != 0;
}

extern bool conversation_start(Conversation *conversation, const WireRequest *request,
							   uint64_t model_weights, Arena *arena, InferError *err);
/* Puts other text in the row's place. */
extern bool conversation_set_row(Conversation *conversation, Slice row, InferError *err);
/* For a template without system messages: moves our own into the first user turn of a copy. */
extern bool conversation_fold_system(const Conversation *conversation, Json *messages,
									 InferError *err);

#endif
