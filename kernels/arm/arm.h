/*
 * arm.h
 *		The levels of 64-bit Arm.  Install one only on a CPU that has its instructions.
 */
#ifndef INFER_ARM_H
#define INFER_ARM_H

#include "kernels/kernels.h"

extern bool has_neon(void);
extern bool has_dotprod(void);
extern bool has_i8mm(void);

extern void neon_install_floats(Kernels *kernels);
extern void neon_install_products(Kernels *kernels);
extern void dotprod_install_products(Kernels *kernels);
extern void i8mm_install_products(Kernels *kernels);

/* The products that i8mm leaves a few tokens to. */
extern void dotprod_product(const Panel *panel, const Activations *x, PanelRow *out);

#endif
