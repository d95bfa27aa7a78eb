/*
 * x86.h
 *		The x86 levels.  Call one only on a CPU that has its instructions.
 */
#ifndef INFER_X86_H
#define INFER_X86_H

#include "kernels/kernels.h"

extern void avx2_install_floats(Kernels *kernels);
extern void avx2_install_products(Kernels *kernels);
extern void avx512_install_floats(Kernels *kernels);
extern void avx512_install_products(Kernels *kernels);

#endif
