/*
 * cpu.c
 *		What an x86 CPU can run.  This file is compiled for the baseline instruction set.
 */
#include <cpuid.h>

#include "kernels/x86/x86.h"

/* The built-in also asks whether the operating system saves the registers, but lacks F16C. */
bool
has_avx2(void)
{
	unsigned int eax, ebx, ecx, edx;

	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
		   __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C) != 0;
}

/* The first part of leaf 7 says whether there is a second. */
bool
has_avx_vnni(void)
{
	unsigned int eax, ebx, ecx, edx;

	return has_avx2() && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && eax >= 1 &&
		   __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & bit_AVXVNNI) != 0;
}

bool
has_avx512(void)
{
	return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
		   __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}

bool
has_avx512_vnni(void)
{
	return has_avx512() && __builtin_cpu_supports("avx512vnni");
}
