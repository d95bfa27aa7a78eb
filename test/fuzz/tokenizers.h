/*
 * tokenizers.h
 *		For the targets whose input holds a tokenizer.
 */
#ifndef INFER_FUZZ_TOKENIZERS_H
#define INFER_FUZZ_TOKENIZERS_H

#include "model/gguf.h"

/* A fixture of each kind.  Ends with NULL. */
extern const char *const tokenizer_folders[];

/* Loads the file's tokenizer, encodes some text, and writes an answer to a schema in its tokens. */
extern bool exercise_tokenizer(const Gguf *gguf, InferError *err);

#endif
