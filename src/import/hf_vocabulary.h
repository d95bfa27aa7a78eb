/*
 * hf_vocabulary.h
 *		A model's tokens, from tokenizer.json or else tokenizer.model, with those added later.
 */
#ifndef INFER_HF_VOCABULARY_H
#define INFER_HF_VOCABULARY_H

#include "import/folder.h"
#include "import/gguf_writer.h"
#include "import/hf_pretokenizer.h"

#define NO_ID (-1)

/* The caller sets the first three.  The rest lies in the folder's arena. */
typedef struct HfVocabulary
{
	Folder *folder;
	InferError *err;
	int size;
	const Json *tokenizer; /* tokenizer.json, or NULL */
	const Json *settings;  /* tokenizer_config.json, or NULL */
	HfAlgorithm algorithm;
	Slice *tokens; /* as GGUF spells them */
	int32_t *types;
	float *scores;
	bool *strips[2]; /* whether each token swallows the white space before it, and after it */
} HfVocabulary;

extern bool hf_vocabulary_read(HfVocabulary *self);
extern bool hf_vocabulary_write(HfVocabulary *self, GgufWriter *writer);

/* NO_ID unless the value is a token's number. */
extern int hf_token_id(const Json *number);

#endif
