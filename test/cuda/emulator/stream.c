/*
 * stream.c
 *		The driver's functions for streams and graphs.  Nothing is done until it is waited for.
 */
#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#include "test/cuda/emulator/internal.h"

/* A launch if it has a kernel, else a copy if it has a source, else a fill. */
typedef struct Work
{
	KernelLaunch launch;
	char *to;
	const char *from;
	size_t bytes;
	int byte;
} Work;

typedef struct WorkList
{
	Work *items;
	size_t count;
	size_t room;
} WorkList;

struct CUgraph_st
{
	WorkList work;
};

struct CUgraphExec_st
{
	WorkList work;
};

struct CUstream_st
{
	WorkList pending;
	CUgraph capture;
};

static size_t npending; /* in all streams */

bool
has_pending_work(void)
{
	return npending > 0;
}

static void
append(WorkList *list, const Work *work)
{
	if (list->count == list->room)
	{
		Work *items = reallocarray(list->items, list->room = 2 * list->room + 16, sizeof(Work));

		if (items == NULL)
			abort();
		list->items = items;
	}
	list->items[list->count++] = *work;
}

static CUresult
enqueue(CUstream stream, const Work *work)
{
	append(stream->capture != NULL ? &stream->capture->work : &stream->pending, work);
	npending += stream->capture == NULL;
	return CUDA_SUCCESS;
}

static void *
new_object(size_t size)
{
	void *object = calloc(1, size);

	if (object == NULL)
		abort();
	emulator_counts.held++;
	return object;
}

/* Each kind of object begins with its list. */
static CUresult
destroy(const char *function, void *object)
{
	free(((WorkList *) object)->items);
	free(object);
	emulator_counts.held--;
	return refusal(function, true);
}

CUresult
cuStreamCreate(CUstream *stream, unsigned flags)
{
	ENTER(true);
	*stream = new_object(sizeof **stream);
	return CUDA_SUCCESS;
}

CUresult
cuStreamDestroy(CUstream stream)
{
	npending -= stream->pending.count;
	return destroy(__func__, stream);
}

static CUresult
perform(const Work *work)
{
	if (work->launch.kernel != NULL)
		return threads_run(&work->launch) ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
	if (work->from != NULL)
		memcpy(work->to, work->from, work->bytes);
	else
		memset(work->to, work->byte, work->bytes);
	return CUDA_SUCCESS;
}

/* If it fails, the rest of the work is dropped. */
CUresult
cuStreamSynchronize(CUstream stream)
{
	CUresult result = refusal(__func__, true);

	if (stream->capture != NULL)
		return note_fault("a wait for a stream that is being captured");
	for (size_t i = 0; i < stream->pending.count && result == CUDA_SUCCESS; i++)
		result = perform(&stream->pending.items[i]);
	npending -= stream->pending.count;
	stream->pending.count = 0;
	emulator_counts.waits++;
	settings_refresh();
	return result;
}

static CUresult
enqueue_copy(const char *function, CUstream stream, void *to, const void *from, size_t bytes)
{
	if (to == NULL || from == NULL)
		return note_fault("%s of %zu bytes out of bounds, or not pinned", function, bytes);
	return enqueue(stream, &(Work){.to = to, .from = from, .bytes = bytes});
}

CUresult
cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
	ENTER(true);
	emulator_counts.bytes_up += (int64_t) bytes;
	return enqueue_copy(__func__, stream, device_bytes(to, bytes),
						is_pinned(from, bytes) ? from : NULL, bytes);
}

CUresult
cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
	ENTER(true);
	emulator_counts.bytes_down += (int64_t) bytes;
	return enqueue_copy(__func__, stream, is_pinned(to, bytes) ? to : NULL,
						device_bytes(from, bytes), bytes);
}

CUresult
cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
	ENTER(true);
	if (to < from + bytes && from < to + bytes)
		return note_fault("%s between places that overlap", __func__);
	return enqueue_copy(__func__, stream, device_bytes(to, bytes), device_bytes(from, bytes),
						bytes);
}

CUresult
cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream)
{
	Work work = {.to = device_bytes(to, bytes), .bytes = bytes, .byte = byte};

	ENTER(true);
	return work.to != NULL
			   ? enqueue(stream, &work)
			   : (CUresult) note_fault("%s of %zu bytes out of bounds", __func__, bytes);
}

CUresult
cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
			   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
			   CUstream stream, void **arguments, void **extra)
{
	Work work = {.launch = {.grid = {grid_x, grid_y, grid_z},
							.threads = block_x,
							.shared_bytes = shared_bytes}};

	ENTER(true);
	if (!function_accepts(function, &work.launch) || block_y != 1 || block_z != 1 || extra != NULL)
		return CUDA_ERROR_INVALID_VALUE;
	memcpy(work.launch.arguments, arguments[0], work.launch.kernel->argument_bytes);
	emulator_counts.launches += stream->capture == NULL;
	return enqueue(stream, &work);
}

CUresult
cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
	ENTER(true);
	if (stream->capture != NULL)
		return CUDA_ERROR_ILLEGAL_STATE;
	stream->capture = new_object(sizeof *stream->capture);
	return CUDA_SUCCESS;
}

/* The capture ends even if this fails. */
CUresult
cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
	CUgraph captured = stream->capture;
	CUresult result = refusal(__func__, true);

	if (captured == NULL)
		return CUDA_ERROR_ILLEGAL_STATE;
	stream->capture = NULL;
	*graph = result == CUDA_SUCCESS ? captured : NULL;
	if (result != CUDA_SUCCESS)
		destroy("a failed capture", captured);
	return result;
}

CUresult
cuGraphInstantiate(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
	ENTER(true);
	*exec = new_object(sizeof **exec);
	for (size_t i = 0; i < graph->work.count; i++)
		append(&(*exec)->work, &graph->work.items[i]);
	return CUDA_SUCCESS;
}

CUresult
cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
	ENTER(true);
	for (size_t i = 0; i < exec->work.count; i++)
		enqueue(stream, &exec->work.items[i]);
	emulator_counts.graph_launches++;
	return CUDA_SUCCESS;
}

CUresult
cuGraphExecDestroy(CUgraphExec exec)
{
	return destroy(__func__, exec);
}

CUresult
cuGraphDestroy(CUgraph graph)
{
	return destroy(__func__, graph);
}
