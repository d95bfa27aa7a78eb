/*
 * quantize.h
 *		Weights from one type to another, by way of floats.
 */
#ifndef INFER_QUANTIZE_H
#define INFER_QUANTIZE_H

#include "kernels/tensor_type.h"

/* "from" holds F32, F16 or BF16 weights, and need not be aligned. */
extern void widen_weights(TensorType type, const void *from, float *to, size_t count);

/*
 * "to" receives F32, F16, Q8_0 or Q4_0 weights, in whole blocks.  Returns false if a weight is
 * not finite, or is too large for the type.
 */
extern bool quantize_weights(TensorType type, const float *from, void *to, size_t count);

#endif
