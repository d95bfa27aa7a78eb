/*
 * hf_pretokenizer.h
 *		Recognizes how a tokenizer.json cuts text into words.
 */
#ifndef INFER_HF_PRETOKENIZER_H
#define INFER_HF_PRETOKENIZER_H

#include "base/json.h"
#include "text/spelling.h"

#define TOKENIZER_FILE "tokenizer.json"

/* What a GGUF file says of a tokenizer, apart from its tokens. */
typedef struct HfAlgorithm
{
	enum
	{
		HF_BYTE_LEVEL,
		HF_SENTENCEPIECE,
		HF_WORDPIECE
	} kind;
	const char *rule; /* the value for tokenizer.ggml.pre */
	SpacePrefix space_prefix;
	bool lowercase;
	bool strip_accents;
} HfAlgorithm;

/* Fails, naming what it found, unless the engine would give the same tokens. */
extern bool hf_algorithm_read(HfAlgorithm *algorithm, const Json *tokenizer, InferError *err);

#endif
