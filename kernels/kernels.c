/*
 * kernels.c
 *		Chooses the kernels for this CPU.
 */
#include "kernels/kernels.h"

#include "kernels/arm/arm.h"
#include "kernels/ref/ref.h"
#include "kernels/x86/x86.h"

static bool
always(void)
{
	return true;
}

static void
install_reference(Kernels *kernels)
{
	ref_install_products(kernels);
	ref_install_elementwise(kernels);
	ref_install_attention(kernels);
	ref_install_sampling(kernels);
}

const KernelLevel kernel_levels[] = {
	{"scalar", always, {install_reference}},
#if defined(__x86_64__)
	{"avx2", has_avx2, {avx2_install_floats, avx2_install_products}},
	{"avx_vnni", has_avx_vnni, {avx_vnni_install_products}},
	{"avx512", has_avx512, {avx512_install_floats, avx512_install_products}},
	{"avx512_vnni", has_avx512_vnni, {avx512_vnni_install_products}},
#elif defined(__aarch64__)
	{"neon", has_neon, {neon_install_floats, neon_install_products}},
	{"dotprod", has_dotprod, {dotprod_install_products}},
	{"i8mm", has_i8mm, {i8mm_install_products}},
#endif
	{NULL, NULL, {NULL}},
};

bool
kernels_select_among(const KernelLevel *levels, Kernels *kernels, const char *max_level)
{
	*kernels = (Kernels){0};
	for (const KernelLevel *level = levels; level->name != NULL; level++)
	{
		if (level->runs_here())
		{
			for (int part = 0; part < LEVEL_PARTS && level->install[part] != NULL; part++)
				level->install[part](kernels);
			kernels->name = level->name;
		}
		if (strcmp(level->name, max_level) == 0)
			return true;
	}
	return strcmp(max_level, "auto") == 0;
}

bool
kernels_select(Kernels *kernels, const char *max_level)
{
	return kernels_select_among(kernel_levels, kernels, max_level);
}
