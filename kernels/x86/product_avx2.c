/*
 * product_avx2.c
 *		Products with quantized weights, by AVX2.
 */
#include "kernels/x86/vec_avx2.h"
#include "kernels/x86/x86.h"

#define LEVEL_WORDS (2 * WORDS) /* for eight-bit weights */
#define TILE_TOKENS 4

#include "kernels/x86/lanes_avx2.h"

INLINE Words
multiply_bytes(Words weights, Words inputs)
{
	return (Words) _mm256_maddubs_epi16((__m256i) weights, (__m256i) inputs);
}

INLINE Words
multiply_shorts(Words weights, Words inputs)
{
	return (Words) _mm256_madd_epi16((__m256i) weights, (__m256i) inputs);
}

#include "kernels/x86/madd.h"

void
avx2_install_products(Kernels *kernels)
{
	install_block_products(kernels);
}
