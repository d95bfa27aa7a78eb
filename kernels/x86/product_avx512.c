/*
 * product_avx512.c
 *		Products with quantized weights, by AVX-512 without VNNI.
 */
#include "kernels/x86/vec_avx512.h"
#include "kernels/x86/x86.h"

#define LEVEL_WORDS (2 * WORDS) /* for eight-bit weights */
#define TILE_TOKENS 4

#include "kernels/x86/lanes_avx512.h"

INLINE Words
multiply_bytes(Words weights, Words inputs)
{
	return (Words) _mm512_maddubs_epi16((__m512i) weights, (__m512i) inputs);
}

INLINE Words
multiply_shorts(Words weights, Words inputs)
{
	return (Words) _mm512_madd_epi16((__m512i) weights, (__m512i) inputs);
}

#include "kernels/x86/madd.h"

void
avx512_install_products(Kernels *kernels)
{
	install_block_products(kernels);
}
