/*
 * sentencepiece_model.h
 *		Reads tokenizer.model, which is SentencePiece's model as a protocol buffer.
 */
#ifndef INFER_SENTENCEPIECE_MODEL_H
#define INFER_SENTENCEPIECE_MODEL_H

#include "base/error.h"
#include "base/slice.h"

#define SENTENCEPIECE_FILE "tokenizer.model"

typedef struct SentencePiece
{
	Slice text; /* points into the model */
	float score;
	int32_t type; /* numbered as in tokenizer.ggml.token_type */
} SentencePiece;

typedef bool (*PieceTaker)(void *state, int id, const SentencePiece *piece);

/* Hands over each piece, unless the model has a setting that the engine does not follow. */
extern bool sentencepiece_model_read(Slice model, PieceTaker take, void *state, bool *adds_space,
									 InferError *err);

#endif
