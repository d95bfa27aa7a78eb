/*
 * trial.h
 *		Runs the same batches on a GPU and on the CPU, and compares every result bit for bit.
 */
#ifndef INFER_CUDA_TRIAL_H
#define INFER_CUDA_TRIAL_H

#include "model/cuda/cuda.h"

#define TRIAL_SEQUENCES 8

/* One step, in which each of some sequences gets so many more tokens. */
typedef struct TrialStep
{
	int tokens[TRIAL_SEQUENCES];
	int repeats; /* after the first time */
	int fork;	 /* if set, this sequence first becomes a copy of sequence 0 */
} TrialStep;

typedef struct Trial
{
	const Model *model;
	const Kernels *kernels; /* for the CPU */
	KvType kv_type;
	int window;
	int cpu_layers;
	int gpu_pages;		  /* that its cache has room for, in each tier; 0 for all */
	size_t partial_bytes; /* 0 keeps attention whole */
	bool reads_logits;	  /* which ends a step's launches early */
	const TrialStep *steps;
	int nsteps;
} Trial;

/* A difference is an INFER_ERR_DEVICE_FAULT that says where. */
extern bool trial_run(const Trial *trial, Gpu *gpu, Pool *pool, InferError *err);

#endif
