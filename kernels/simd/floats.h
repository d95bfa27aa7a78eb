/*
 * floats.h
 *		Every kernel that is written once for all levels.
 */
#include "kernels/simd/attention.h"
#include "kernels/simd/elementwise.h"
#include "kernels/simd/float_product.h"
#include "kernels/simd/sampling.h"

static void
install_floats(Kernels *kernels)
{
	install_attention(kernels);
	install_elementwise(kernels);
	install_float_products(kernels);
	install_sampling(kernels);
}
