/*
 * check.h
 *		gpu-check: compares every kernel with the reference, and times a model, on a bare machine.
 *
 * It uses no library, so that it builds wherever there are make, a C compiler and nvcc.
 */
#ifndef INFER_GPU_CHECK_H
#define INFER_GPU_CHECK_H

#include "model/cuda/state.h"
#include "model/cuda/synthetic.h"

typedef struct Checker
{
	Gpu *gpu;
	Pool *pool;
	Kernels reference;
	int nchecks;
	int nfailures;
	InferError err;
} Checker;

/* Prints a line of TAP, and for a failure the checker's error. */
extern void report(Checker *checker, bool passed, const char *format, ...) PRINTF_LIKE(3, 4);

extern void check_products(Checker *checker);
extern void check_layers(Checker *checker);
extern void check_sampler(Checker *checker);
/* The small model only shows that the timing works. */
extern void time_model(Checker *checker, bool is_small);

#endif
