/*
 * pretokenizer.h
 *		Splits text into the words that BPE works on, by the rule that a model file names.
 */
#ifndef INFER_PRETOKENIZER_H
#define INFER_PRETOKENIZER_H

#include "base/buffer.h"
#include "model/gguf.h"

#define MAX_PASSES 2

typedef struct PretokenizerRule
{
	const char *name; /* the value of tokenizer.ggml.pre */
	/* Each pass cuts every piece of the pass before at both ends of each match. */
	const char *passes[MAX_PASSES];
	bool ignore_merges; /* a word that is in the vocabulary is that token */
	bool wants_bos;
} PretokenizerRule;

typedef struct Pretokenizer Pretokenizer;
typedef bool (*WordEncoder)(void *state, Slice word, ByteBuffer *tokens, InferError *err);

extern const PretokenizerRule *pretokenizer_rule(const Gguf *gguf, InferError *err);
extern Pretokenizer *pretokenizer_create(const PretokenizerRule *rule, InferError *err);
extern void pretokenizer_free(Pretokenizer *pretokenizer);

/* Calls "encode" on each word of valid UTF-8 text, in order. */
extern bool pretokenizer_split(Pretokenizer *pretokenizer, Slice text, WordEncoder encode,
							   void *state, ByteBuffer *tokens, InferError *err);

#endif
