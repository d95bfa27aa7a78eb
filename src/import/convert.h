/*
 * convert.h
 *		A Hugging Face model to a GGUF file.
 */
#ifndef INFER_CONVERT_H
#define INFER_CONVERT_H

#include "import/plan.h"

/* Appends to "out", an empty file in the store.  The small files are judged before any weights. */
extern bool convert_folder(Folder *folder, const Quantization *quantization, const Store *store,
						   File *out, InferError *err);

#endif
