/*
 * common_tokens.h
 *		The tokens that a draft model shares with its target.
 *
 * The sizes of one family often pad the same vocabulary to different lengths.
 */
#ifndef INFER_COMMON_TOKENS_H
#define INFER_COMMON_TOKENS_H

#include "model/backend.h"
#include "model/gguf.h"

/* Fails unless one list begins with the other, and goes on with no ordinary token. */
extern bool common_tokens_count(const Gguf *target, const Gguf *draft, int draft_embeddings,
								int *count, InferError *err);
/* Rids a draft model's batch of the tokens from "count" on.  That can only spoil a guess. */
extern void common_tokens_confine(Batch *batch, int count);

#endif
