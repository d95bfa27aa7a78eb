/*
 * floats_avx512.c
 *		The float kernels of kernels/simd, compiled for AVX-512.
 */
#include "kernels/x86/vec_avx512.h"
#include "kernels/x86/x86.h"

#include "kernels/simd/floats.h"

void
avx512_install_floats(Kernels *kernels)
{
	install_floats(kernels);
}
