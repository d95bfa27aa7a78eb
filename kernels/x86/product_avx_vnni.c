/*
 * product_avx_vnni.c
 *		Products with quantized weights, by the 256-bit VNNI of CPUs that may lack AVX-512.
 */
#include "kernels/x86/vec_avx2.h"
#include "kernels/x86/x86.h"

#define LEVEL_WORDS WORDS
#define TILE_TOKENS 3 /* with more, the sums spill from 16 registers */

#include "kernels/x86/lanes_avx2.h"

INLINE Words
dot_words(Words sums, Words weights, int32_t inputs)
{
	return (Words) _mm256_dpbusd_avx_epi32((__m256i) sums, (__m256i) weights,
										   _mm256_set1_epi32(inputs));
}

#include "kernels/x86/vnni.h"

void
avx_vnni_install_products(Kernels *kernels)
{
	install_block_products(kernels);
}
