/*
 * floats_neon.c
 *		The float kernels of kernels/simd, compiled for NEON.
 */
#include "kernels/arm/arm.h"
#include "kernels/arm/vec_neon.h"

#include "kernels/simd/floats.h"

void
neon_install_floats(Kernels *kernels)
{
	install_floats(kernels);
}
