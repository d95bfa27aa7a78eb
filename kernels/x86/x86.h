/*
 * x86.h
 *		The x86 levels.  Install one only on a CPU that has its instructions.
 */
#ifndef INFER_X86_H
#define INFER_X86_H

#include "kernels/kernels.h"

extern bool has_avx2(void);
extern bool has_avx_vnni(void);
extern bool has_avx512(void);
extern bool has_avx512_vnni(void);

extern void avx2_install_floats(Kernels *kernels);
extern void avx2_install_products(Kernels *kernels);
extern void avx_vnni_install_products(Kernels *kernels);
extern void avx512_install_floats(Kernels *kernels);
extern void avx512_install_products(Kernels *kernels);
extern void avx512_vnni_install_products(Kernels *kernels);

#endif
