/*
 * emulated_floats_avx2.c
 *		kernels/x86/floats_avx512.c, for a CPU that has only AVX2.
 */
#include "test/kernels/emulation.h"

#include "kernels/x86/floats_avx512.c" /* NOLINT(bugprone-suspicious-include) */
