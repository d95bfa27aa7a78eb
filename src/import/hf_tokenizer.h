/*
 * hf_tokenizer.h
 *		A model's tokenizer files, as the tokenizer.* keys of a GGUF file.
 */
#ifndef INFER_HF_TOKENIZER_H
#define INFER_HF_TOKENIZER_H

#include "import/folder.h"
#include "import/gguf_writer.h"

/* "config" is config.json, and "size" the number of rows in the embedding. */
extern bool hf_tokenizer_convert(Folder *folder, const Json *config, int size, GgufWriter *writer,
								 InferError *err);

#endif
