/*
 * examine.h
 *		Whether we can run a GGUF file, found by loading it as the engine would.
 */
#ifndef INFER_EXAMINE_H
#define INFER_EXAMINE_H

#include "import/file.h"
#include "model/model.h"

/* Like gguf_open_fd(), but says more of a file that is something else. */
extern bool examine_open(Gguf *gguf, const File *file, InferError *err);

/* Fails, naming the cause, unless we can run it.  The chat template plays no part. */
extern bool examine_model(const Gguf *gguf, ModelConfig *config, InferError *err);

static inline uint64_t
tensor_weights(const GgufTensor *tensor)
{
	return tensor->shape[0] * tensor->shape[1] * tensor->shape[2] * tensor->shape[3];
}

/* The type that holds most of the weights in the layers. */
extern const char *examine_quantization(const Gguf *gguf);

#endif
