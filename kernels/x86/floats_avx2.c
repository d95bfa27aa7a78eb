/*
 * floats_avx2.c
 *		The float kernels of kernels/simd, compiled for AVX2.
 */
#include "kernels/x86/vec_avx2.h"
#include "kernels/x86/x86.h"

#include "kernels/simd/floats.h"

void
avx2_install_floats(Kernels *kernels)
{
	install_floats(kernels);
}
