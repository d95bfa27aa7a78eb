/*
 * ref.h
 *		The reference kernels: plain C that defines every result to the bit.
 */
#ifndef INFER_REF_H
#define INFER_REF_H

#include "kernels/kernels.h"

extern void ref_install_products(Kernels *kernels);
extern void ref_install_elementwise(Kernels *kernels);
extern void ref_install_attention(Kernels *kernels);
extern void ref_install_sampling(Kernels *kernels);

#endif
