/*
 * tokenizer_file.h
 *		Opens a model for the sake of its tokenizer alone.
 */
#ifndef INFER_TOKENIZER_FILE_H
#define INFER_TOKENIZER_FILE_H

#include "model/gguf.h"

/* "path" is a GGUF file, or a Hugging Face folder, whose tokenizer is converted in memory. */
extern bool tokenizer_file_open(Gguf *gguf, const char *path, InferError *err);

#endif
