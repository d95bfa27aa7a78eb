/*
 * product_neon.c
 *		Products with quantized weights, for the Arm CPUs that have no dot product instruction.
 */
#include "kernels/arm/arm.h"
#include "kernels/arm/lanes_neon.h"

#define TILE_TOKENS 1

/* Sixteen bits hold two products, since no activation is -128.  A row has two lanes of sums. */
INLINE SignedWords
dot_16(SignedWords sums, const Words weights[4], int8x16_t inputs)
{
	int32x4_t pairs[2];

	UNROLLED
	for (int j = 0; j < 4; j += 2)
	{
		int8x16_t w[2] = {(int8x16_t) weights[j], (int8x16_t) weights[j + 1]};
		int8x16_t x[2] = {(int8x16_t) vdupq_n_s32(((int32x4_t) inputs)[j]),
						  (int8x16_t) vdupq_n_s32(((int32x4_t) inputs)[j + 1])};
		int16x8_t low = vmlal_s8(vmull_s8(vget_low_s8(w[0]), vget_low_s8(x[0])), vget_low_s8(w[1]),
								 vget_low_s8(x[1]));
		int16x8_t high = vmlal_high_s8(vmull_high_s8(w[0], x[0]), w[1], x[1]);

		pairs[0] = j == 0 ? vpaddlq_s16(low) : vpadalq_s16(pairs[0], low);
		pairs[1] = j == 0 ? vpaddlq_s16(high) : vpadalq_s16(pairs[1], high);
	}
	return sums + vpaddq_s32(pairs[0], pairs[1]);
}

#include "kernels/arm/dot_product.h"

void
neon_install_products(Kernels *kernels)
{
	install_block_products(kernels);
}
