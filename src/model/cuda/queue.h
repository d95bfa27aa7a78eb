/*
 * queue.h
 *		Collects a step's launches, and sends them as a CUDA graph if it has sent the same before.
 *
 * Whatever changes from one token to the next is in device memory, not in the arguments.  So steps
 * of one shape have equal lists, and nobody has to say what a shape is.
 */
#ifndef INFER_CUDA_QUEUE_H
#define INFER_CUDA_QUEUE_H

#include "model/cuda/memory.h"

#define QUEUE_GRAPHS 64

typedef struct LaunchShape
{
	int grid[3]; /* 0 stands for 1 */
	int threads;
	int shared_bytes;
} LaunchShape;

typedef struct Launch
{
	Kernel kernel;
	LaunchShape shape;
	union
	{
		ProductArguments product;
		NormalizeArguments normalize;
		ActivateArguments activate;
		StoreArguments store;
		AttendArguments attend;
		PickArguments pick;
	} arguments;
} Launch;

typedef struct Graph
{
	Launch *launches;
	int count;
	DriverGraphExec exec; /* NULL until the list comes a second time */
	bool lacks_memory;
	uint64_t last_used;
} Graph;

typedef struct Queue
{
	Gpu *gpu;
	Launch *launches;
	int count;
	int capacity;
	bool has_overflowed;
	uint64_t clock;
	Graph graphs[QUEUE_GRAPHS];
} Queue;

extern void queue_init(Queue *queue, GpuMemory *memory, int capacity);
extern void queue_close(Queue *queue);

#define QUEUE_ADD(queue, name, arguments, ...) \
	queue_add(queue, KERNEL_##name, (LaunchShape){__VA_ARGS__}, arguments, sizeof *(arguments))
extern void queue_add(Queue *queue, Kernel kernel, LaunchShape shape, const void *arguments,
					  size_t bytes);
/* Copies are not collected: send the launches before a copy that must follow them. */
extern void queue_send(Queue *queue, bool may_recur);

#endif
