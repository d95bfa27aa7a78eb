/*
 * self_check.h
 *		A quick proof that a GPU, its driver and our kernels compute what the CPU reference does.
 */
#ifndef INFER_CUDA_SELF_CHECK_H
#define INFER_CUDA_SELF_CHECK_H

#include "model/cuda/cuda.h"

extern bool cuda_self_check(Gpu *gpu, InferError *err);

#endif
