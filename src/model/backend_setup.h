/*
 * backend_setup.h
 *		What a back end is made from, on whichever devices.
 */
#ifndef INFER_BACKEND_SETUP_H
#define INFER_BACKEND_SETUP_H

#include "base/pool.h"
#include "model/backend.h"

/* The model, the pool and the cache's memory must outlive the back end. */
typedef struct BackendSetup
{
	const Model *model;
	const Kernels *kernels;
	Pool *pool;
	KvLayout layout;
	KvMemory memory;
	uint64_t kv_capacity; /* bytes, which either tier may fill */
	int context_length;
	void (*on_progress)(void); /* called now and then during a long load, if set */
} BackendSetup;

#endif
