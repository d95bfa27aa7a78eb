/*
 * emulated_product_avx2.c
 *		kernels/x86/product_avx512_vnni.c, for a CPU that has only AVX2.
 */
#include "test/kernels/emulation.h"

#include "kernels/x86/product_avx512_vnni.c" /* NOLINT(bugprone-suspicious-include) */
