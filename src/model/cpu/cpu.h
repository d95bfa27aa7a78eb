/*
 * cpu.h
 *		The back end that runs a model on kernels and threads.
 */
#ifndef INFER_CPU_H
#define INFER_CPU_H

#include "base/pool.h"
#include "model/backend.h"

/* The model, the pool and the cache's memory must outlive it. */
extern Backend *cpu_backend_create(const Model *model, const Kernels *kernels, Pool *pool,
								   const KvLayout *layout, const KvMemory *memory, InferError *err);

#endif
