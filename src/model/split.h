/*
 * split.h
 *		The back end that runs a model's first layers on the CPU, and the rest on a GPU.
 */
#ifndef INFER_SPLIT_H
#define INFER_SPLIT_H

#include "model/cuda/cuda.h"

/* The CPU may have no layer at all: it still looks up the tokens.  The GPU must outlive it. */
extern Backend *split_backend_create(const BackendSetup *setup, Gpu *gpu, const CudaPlan *plan,
									 InferError *err);

#endif
