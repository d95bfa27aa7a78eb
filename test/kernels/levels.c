/*
 * levels.c
 *		Every set of kernels that this machine can run, natively or in emulation.
 */
#include "test/kernels/levels.h"

int
available_levels(Kernels levels[MAX_LEVELS])
{
	int count = 0;

	for (const KernelLevel *level = kernel_levels; level->name != NULL && level->runs_here();
		 level++)
		kernels_select(&levels[count++], level->name);
#ifdef __x86_64__
	/* Even where AVX-512 runs, so that the emulation stays in working order. */
	if (count > 1)
	{
		levels[count] = levels[1];
		levels[count].name = "avx512, emulated";
		emulated_install_floats(&levels[count]);
		emulated_install_products(&levels[count++]);
	}
#endif
	return count;
}
