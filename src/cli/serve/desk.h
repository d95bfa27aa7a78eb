/*
 * desk.h
 *		What a lane does with a request: answers it, or makes its job if it needs a forward pass.
 *
 * Each lane has a desk of its own, because an encoder and a prompter's caches serve one thread.
 */
#ifndef INFER_DESK_H
#define INFER_DESK_H

#include "engine/prompt/backlog.h"
#include "engine/prompt/prompter.h"

typedef struct Desk
{
	EngineInfo info;
	Prompter prompter;
} Desk;

/* If info.tokenizer is NULL, the desk loads one for its first request. */
extern void desk_init(Desk *desk, EngineInfo info, const Gguf *gguf);
/* Returns NULL once it has sent the answer or the failure. */
extern Job *desk_prepare(Desk *desk, const Parcel *parcel);

#endif
