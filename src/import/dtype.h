/*
 * dtype.h
 *		The types of the numbers in a safetensors file.
 */
#ifndef INFER_DTYPE_H
#define INFER_DTYPE_H

#include "base/slice.h"

#define DTYPE_HINT "Use the model's F32, F16, BF16 or FP8 E4M3 weights, or a GGUF file of it."

typedef struct Dtype
{
	const char *name;
	size_t bytes;
	/* "from" need not be aligned.  NULL for a type that we can only pass over. */
	void (*widen)(const void *from, float *to, size_t count);
	bool is_scaled; /* another tensor holds its scales */
} Dtype;

/* NULL if there is none. */
extern const Dtype *dtype_named(Slice name);

#endif
