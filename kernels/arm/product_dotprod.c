/*
 * product_dotprod.c
 *		Products with quantized weights, by sdot.
 */
#include "kernels/arm/arm.h"
#include "kernels/arm/lanes_neon.h"

#define TILE_TOKENS 2

INLINE SignedWords
dot_16(SignedWords sums, const Words weights[4], int8x16_t inputs)
{
	sums = vdotq_laneq_s32(sums, (int8x16_t) weights[0], inputs, 0);
	sums = vdotq_laneq_s32(sums, (int8x16_t) weights[1], inputs, 1);
	sums = vdotq_laneq_s32(sums, (int8x16_t) weights[2], inputs, 2);
	return vdotq_laneq_s32(sums, (int8x16_t) weights[3], inputs, 3);
}

#include "kernels/arm/dot_product.h"

void
dotprod_install_products(Kernels *kernels)
{
	install_block_products(kernels);
}

void
dotprod_product(const Panel *panel, const Activations *x, PanelRow *out)
{
#define CALL(TYPE, name, ...) \
	if (panel->type == TENSOR_##TYPE) \
		product_##name(panel, x, out);
	FOR_EACH_FORMAT(CALL)
}
