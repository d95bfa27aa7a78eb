/*
 * hf_pretokenizer.h
 *		Recognizes how a tokenizer.json cuts text into words.
 */
#ifndef INFER_HF_PRETOKENIZER_H
#define INFER_HF_PRETOKENIZER_H

#include "base/json.h"

#define TOKENIZER_FILE "tokenizer.json"

/* The value for tokenizer.ggml.pre, or NULL unless this is a byte-level BPE that has a name. */
extern const char *hf_pretokenizer_name(const Json *tokenizer, InferError *err);

#endif
