/*
 * kernels.c
 *		Chooses the kernels for this CPU.  This file is compiled for the baseline instruction set.
 */
#include "kernels/kernels.h"

#include "kernels/ref/ref.h"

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

#ifdef __x86_64__
#include <cpuid.h>

#include "kernels/x86/x86.h"

/* The built-in also asks whether the operating system saves the registers, but lacks F16C. */
static bool
has_avx2(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
		   __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C) != 0;
}

static bool
has_avx512(void)
{
	return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
		   __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
		   __builtin_cpu_supports("avx512vnni");
}

static void
install_avx2(Kernels *kernels)
{
	avx2_install_floats(kernels);
	avx2_install_products(kernels);
}

static void
install_avx512(Kernels *kernels)
{
	avx512_install_floats(kernels);
	avx512_install_products(kernels);
}
#endif

const KernelLevel kernel_levels[] = {
	{"scalar", always, install_reference},
#ifdef __x86_64__
	{"avx2", has_avx2, install_avx2},
	{"avx512", has_avx512, install_avx512},
#endif
	{NULL, NULL, NULL},
};

bool
kernels_select(Kernels *kernels, const char *max_level)
{
	bool runs = true;

	*kernels = (Kernels){0};
	for (const KernelLevel *level = kernel_levels; level->name != NULL; level++)
	{
		runs = runs && level->runs_here();
		if (runs)
		{
			level->install(kernels);
			kernels->name = level->name;
		}
		if (strcmp(level->name, max_level) == 0)
			return true;
	}
	return strcmp(max_level, "auto") == 0;
}
