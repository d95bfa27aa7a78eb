/*
 * product_avx512_vnni.c
 *		Products with quantized weights, by AVX-512 VNNI.
 */
#include "kernels/x86/vec_avx512.h"
#include "kernels/x86/x86.h"

#define LEVEL_WORDS WORDS
#define TILE_TOKENS 4

#include "kernels/x86/lanes_avx512.h"

INLINE Words
dot_words(Words sums, Words weights, int32_t inputs)
{
	return (Words) _mm512_dpbusd_epi32((Ints) sums, (Ints) weights, ints_set(inputs));
}

#include "kernels/x86/vnni.h"

void
avx512_vnni_install_products(Kernels *kernels)
{
	install_block_products(kernels);
}
