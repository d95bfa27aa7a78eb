/*
 * cuda.h
 *		The back end that runs a model's last layers, its head and its sampling on an NVIDIA GPU.
 *
 * Its results equal the CPU's bit for bit.  It has no embed(): it takes its rows over from the
 * back end that has the layers before its own.
 */
#ifndef INFER_CUDA_H
#define INFER_CUDA_H

#include "model/backend_setup.h"
#include "model/cuda/gpu.h"
#include "model/handover.h"

/* What a GPU is to hold. */
typedef struct CudaPlan
{
	int nlayers;
	uint64_t kv_bytes;
	size_t partial_bytes; /* for attention that is split by tile */
} CudaPlan;

extern bool cuda_supports(const Model *model, InferError *err);
/* Fits so many layers, or for 0 as many as it can, into the memory that is free now. */
extern bool cuda_plan(const BackendSetup *setup, Gpu *gpu, int nlayers, CudaPlan *plan,
					  InferError *err);

/* The GPU must outlive it. */
extern Backend *cuda_backend_create(const BackendSetup *setup, Gpu *gpu, const CudaPlan *plan,
									InferError *err);
/* Begins a step, in place of embed().  The batch must stay as it is until pick(). */
extern void cuda_take_over(Backend *backend, const Batch *batch, const Handover *handover);

#endif
