/*
 * levels.h
 *		Every set of kernels that this machine can run, natively or in emulation.
 */
#ifndef INFER_TEST_LEVELS_H
#define INFER_TEST_LEVELS_H

#include "kernels/kernels.h"

#define MAX_LEVELS 8

/* The reference comes first.  Returns their number. */
extern int available_levels(Kernels levels[MAX_LEVELS]);

/* The AVX-VNNI and AVX-512 sources, compiled for AVX2 through SIMDe. */
extern void emulated_install_vnni_products(Kernels *kernels);
extern void emulated_install_floats(Kernels *kernels);
extern void emulated_install_products(Kernels *kernels);

#endif
