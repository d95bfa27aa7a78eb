/*
 * cpu.c
 *		What an Arm CPU can run.  This file is compiled for the baseline instruction set.
 *
 * Linux reports only what every core of the machine has.
 */
#include <asm/hwcap.h>
#include <sys/auxv.h>

#include "kernels/arm/arm.h"

bool
has_neon(void)
{
	return (getauxval(AT_HWCAP) & HWCAP_ASIMD) != 0;
}

bool
has_dotprod(void)
{
	return has_neon() && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
}

bool
has_i8mm(void)
{
	return has_dotprod() && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
}
