/*
 * kernels.cu
 *		What nvcc compiles: every kernel, each with an entry point.
 */
#include "kernels/cuda/device.h"

#include "kernels/cuda/all.h"

#define ENTRY_POINT(name, Arguments, threads, blocks) \
	extern "C" __global__ void __launch_bounds__(threads, blocks) \
		infer_##name(const __grid_constant__ Arguments arguments) \
	{ \
		name(&arguments); \
	}

CUDA_KERNELS(ENTRY_POINT)
