/*
 * kernels.c
 *		The product's kernels, compiled for the host.
 */
#include "test/cuda/emulator/device.h"

#include "kernels/cuda/all.h"

CUDA_KERNELS(ENTRY_POINT)

const KernelEntry product_kernels[] = {CUDA_KERNELS(ENTRY){0}};
