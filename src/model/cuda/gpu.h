/*
 * gpu.h
 *		One GPU with our kernels loaded: its memory, and one stream of work.
 *
 * The first failure is kept, and every later call does nothing.  So a caller may queue a whole step
 * and look once, when it waits.  Only the thread that opened it may use it.
 */
#ifndef INFER_CUDA_GPU_H
#define INFER_CUDA_GPU_H

#include "kernels/cuda/interface.h"
#include "model/cuda/driver.h"

#define KERNEL_NUMBER(name, Arguments, threads, blocks) KERNEL_##name,
typedef enum Kernel
{
	CUDA_KERNELS(KERNEL_NUMBER) KERNELS
} Kernel;

typedef struct Gpu
{
	Driver driver;
	int device;
	DriverContext context;
	DriverModule module;
	DriverFunction functions[KERNELS];
	DriverStream stream;

	char name[128];
	int multiprocessors;
	double bytes_per_second; /* of its memory, in theory */
	uint64_t launches[KERNELS];
	bool failed;
	InferError failure;
} Gpu;

/* Are there kernels, a driver and a card?  A driver that is out of order counts as present. */
extern bool gpu_is_present(void);
extern Gpu *gpu_open(int number, InferError *err);
extern void gpu_close(Gpu *gpu);

/* True if the call was made and succeeded. */
#define GPU_CALL(gpu, function, ...) \
	(!(gpu)->failed && gpu_check(gpu, #function, (gpu)->driver.function(__VA_ARGS__)))
extern bool gpu_check(Gpu *gpu, const char *function, DriverResult result);

/* A failure that the driver has not noticed. */
extern void gpu_fail(Gpu *gpu, InferErrorCode code, const char *message);
/* Once all that the failure touched is freed.  A fault that lasts will show at the next call. */
extern void gpu_forget_failure(Gpu *gpu);

/* These only queue the work.  The host's side must be pinned, and left alone until the wait. */
extern void gpu_upload(Gpu *gpu, const void *to, const void *from, size_t bytes);
extern void gpu_download(Gpu *gpu, void *to, const void *from, size_t bytes);
extern void gpu_copy(Gpu *gpu, void *to, const void *from, size_t bytes);
extern void gpu_clear(Gpu *gpu, void *to, size_t bytes);

/* False if anything has failed so far. */
extern bool gpu_wait(Gpu *gpu);
/* The same, with the reason. */
extern bool gpu_finish(Gpu *gpu, InferError *err);

#endif
