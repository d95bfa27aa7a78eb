/*
 * levels.c
 *		Every set of kernels that this machine can run, natively or in emulation.
 */
#include "test/kernels/levels.h"

#ifdef __x86_64__
#include "kernels/x86/x86.h"

static const KernelLevel emulated[] = {
	{"avx_vnni, emulated", has_avx2, {emulated_install_vnni_products}},
	{"avx512_vnni, emulated", has_avx2, {emulated_install_floats, emulated_install_products}},
};
#endif

int
available_levels(Kernels levels[MAX_LEVELS])
{
	int count = 0;

	for (const KernelLevel *level = kernel_levels; level->name != NULL; level++)
		if (level->runs_here())
			kernels_select(&levels[count++], level->name);
#ifdef __x86_64__
	/* Even where the real ones run, so that the emulation stays in working order. */
	for (size_t i = 0; i < sizeof emulated / sizeof *emulated && has_avx2(); i++)
		kernels_select_among((KernelLevel[]){kernel_levels[0], kernel_levels[1], emulated[i], {0}},
							 &levels[count++], "auto");
#endif
	return count;
}
