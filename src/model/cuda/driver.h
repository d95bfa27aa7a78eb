/*
 * driver.h
 *		The part of NVIDIA's driver library that we call, which is opened at run time.
 *
 * It is declared here so that a build needs no toolkit.  test/cuda/declarations.c has the compiler
 * compare every line with the toolkit's cuda.h.
 */
#ifndef INFER_CUDA_DRIVER_H
#define INFER_CUDA_DRIVER_H

#include "base/error.h"

#define DRIVER_LIBRARY "libcuda.so.1"

typedef unsigned int DriverResult;
typedef unsigned long long DriverAddress;
typedef struct CUctx_st *DriverContext;
typedef struct CUmod_st *DriverModule;
typedef struct CUfunc_st *DriverFunction;
typedef struct CUstream_st *DriverStream;
typedef struct CUgraph_st *DriverGraph;
typedef struct CUgraphExec_st *DriverGraphExec;

/* Our name, the toolkit's, and the value. */
#define DRIVER_CONSTANTS(X) \
	X(DRIVER_SUCCESS, CUDA_SUCCESS, 0) \
	X(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY, 2) \
	X(DRIVER_NO_DEVICE, CUDA_ERROR_NO_DEVICE, 100) \
	X(DRIVER_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
	X(DRIVER_MEMORY_KILOHERTZ, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36) \
	X(DRIVER_BUS_BITS, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37) \
	X(DRIVER_MAJOR_CAPABILITY, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
	X(DRIVER_MAX_SHARED_BYTES, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
	X(DRIVER_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1) \
	X(DRIVER_CAPTURE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)

/* A function's documented name, what its symbol adds to that, and its parameters. */
/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
	X(cuInit, "", (unsigned flags)) \
	X(cuGetErrorString, "", (DriverResult result, const char **text)) \
	X(cuDeviceGetCount, "", (int *count)) \
	X(cuDeviceGet, "", (int *device, int number)) \
	X(cuDeviceGetName, "", (char *name, int size, int device)) \
	X(cuDeviceGetAttribute, "", (int *value, unsigned attribute, int device)) \
	X(cuDevicePrimaryCtxRetain, "", (DriverContext *context, int device)) \
	X(cuDevicePrimaryCtxRelease, "_v2", (int device)) \
	X(cuCtxSetCurrent, "", (DriverContext context)) \
	X(cuModuleLoadData, "", (DriverModule *module, const void *image)) \
	X(cuModuleUnload, "", (DriverModule module)) \
	X(cuModuleGetFunction, "", (DriverFunction *function, DriverModule module, const char *name)) \
	X(cuFuncSetAttribute, "", (DriverFunction function, unsigned attribute, int value)) \
	X(cuMemGetInfo, "_v2", (size_t *free_bytes, size_t *total_bytes)) \
	X(cuMemAlloc, "_v2", (DriverAddress *address, size_t bytes)) \
	X(cuMemFree, "_v2", (DriverAddress address)) \
	X(cuMemHostAlloc, "", (void **block, size_t bytes, unsigned flags)) \
	X(cuMemFreeHost, "", (void *block)) \
	X(cuMemcpyHtoDAsync, "_v2", (DriverAddress to, const void *from, size_t bytes, DriverStream)) \
	X(cuMemcpyDtoHAsync, "_v2", (void *to, DriverAddress from, size_t bytes, DriverStream)) \
	X(cuMemcpyDtoDAsync, "_v2", (DriverAddress to, DriverAddress from, size_t bytes, DriverStream)) \
	X(cuMemsetD8Async, "", (DriverAddress to, unsigned char byte, size_t bytes, DriverStream)) \
	X(cuStreamCreate, "", (DriverStream *stream, unsigned flags)) \
	X(cuStreamDestroy, "_v2", (DriverStream stream)) \
	X(cuStreamSynchronize, "", (DriverStream stream)) \
	X(cuStreamBeginCapture, "_v2", (DriverStream stream, unsigned mode)) \
	X(cuStreamEndCapture, "", (DriverStream stream, DriverGraph *graph)) \
	X(cuGraphInstantiate, "WithFlags", (DriverGraphExec *, DriverGraph, unsigned long long flags)) \
	X(cuGraphLaunch, "", (DriverGraphExec exec, DriverStream stream)) \
	X(cuGraphExecDestroy, "", (DriverGraphExec exec)) \
	X(cuGraphDestroy, "", (DriverGraph graph)) \
	X(cuLaunchKernel, "", (DriverFunction function, unsigned grid_x, unsigned grid_y, \
						   unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z, \
						   unsigned shared_bytes, DriverStream, void **arguments, void **extra))
/* clang-format on */

#define DRIVER_CONSTANT(name, theirs, value) name = (value),
enum
{
	DRIVER_CONSTANTS(DRIVER_CONSTANT)
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): its arguments are a name and parameters */
#define DRIVER_FIELD(name, suffix, parameters) DriverResult(*name) parameters;
typedef struct Driver
{
	DRIVER_FUNCTIONS(DRIVER_FIELD)
} Driver;

/* Fails with INFER_ERR_NO_DEVICE.  The library is never closed, since it starts threads. */
extern bool driver_load(Driver *driver, InferError *err);
extern bool driver_is_installed(void);

#endif
