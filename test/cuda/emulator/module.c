/*
 * module.c
 *		The driver's functions for modules, and its limits on a launch.
 *
 * The image must be a fat binary, but what runs is the emulator's own build of the same source.
 */
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#include "test/cuda/emulator/internal.h"

#define FAT_BINARY_MAGIC 0xba55ed50
#define MAX_FUNCTIONS 32
#define DEFAULT_SHARED_BYTES (48 << 10)
/* The least of any card from compute capability 8.0 on. */
#define MOST_SHARED_BYTES (99 << 10)
#define MOST_GRID_HEIGHT 65535

struct CUfunc_st
{
	const KernelEntry *kernel;
	unsigned max_shared_bytes;
};

struct CUmod_st
{
	struct CUfunc_st functions[MAX_FUNCTIONS];
	int count;
};

static void
add_functions(CUmodule module, const KernelEntry *kernels)
{
	for (; kernels->name != NULL; kernels++)
		module->functions[module->count++] = (struct CUfunc_st){kernels, DEFAULT_SHARED_BYTES};
}

CUresult
cuModuleLoadData(CUmodule *module, const void *image)
{
	ENTER(true);
	if ((uintptr_t) image % 8 != 0 || *(const uint32_t *) image != FAT_BINARY_MAGIC)
		return CUDA_ERROR_INVALID_IMAGE;
	if ((*module = calloc(1, sizeof **module)) == NULL)
		return CUDA_ERROR_OUT_OF_MEMORY;
	add_functions(*module, product_kernels);
	add_functions(*module, faulty_kernels);
	emulator_counts.held++;
	return CUDA_SUCCESS;
}

CUresult
cuModuleUnload(CUmodule module)
{
	free(module);
	emulator_counts.held--;
	return refusal(__func__, true);
}

CUresult
cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	ENTER(true);
	for (int i = 0; i < module->count; i++)
		if (strcmp(module->functions[i].kernel->name, name) == 0)
		{
			*function = &module->functions[i];
			return CUDA_SUCCESS;
		}
	return CUDA_ERROR_NOT_FOUND;
}

CUresult
cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
	ENTER(true);
	if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0 ||
		value > MOST_SHARED_BYTES)
		return CUDA_ERROR_INVALID_VALUE;
	function->max_shared_bytes = value;
	return CUDA_SUCCESS;
}

/* Our kernels also count on whole warps. */
bool
function_accepts(const void *handle, KernelLaunch *launch)
{
	const struct CUfunc_st *function = handle;

	launch->kernel = function->kernel;
	return launch->grid[0] - 1 < INT32_MAX && launch->grid[1] - 1 < MOST_GRID_HEIGHT &&
		   launch->grid[2] - 1 < MOST_GRID_HEIGHT &&
		   launch->threads - 1 < function->kernel->max_threads && launch->threads % LANES == 0 &&
		   launch->shared_bytes <= function->max_shared_bytes;
}
