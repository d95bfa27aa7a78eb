/*
 * queue.c
 *		Sends lists of launches, one by one or as graphs.
 */
#include "model/cuda/queue.h"

#include <string.h>

void
queue_init(Queue *queue, GpuMemory *memory, int capacity)
{
	Launch *lists = memory_plain(memory, (size_t) capacity * (QUEUE_GRAPHS + 1), sizeof(Launch));

	*queue = (Queue){.gpu = memory->gpu, .launches = lists, .capacity = capacity};
	for (int i = 0; lists != NULL && i < QUEUE_GRAPHS; i++)
		queue->graphs[i].launches = lists + (size_t) (i + 1) * capacity;
}

static void
drop_graph(Queue *queue, Graph *graph)
{
	if (graph->exec != NULL)
		queue->gpu->driver.cuGraphExecDestroy(graph->exec);
	graph->exec = NULL;
	graph->lacks_memory = false;
}

void
queue_close(Queue *queue)
{
	for (int i = 0; i < QUEUE_GRAPHS; i++)
		drop_graph(queue, &queue->graphs[i]);
}

static void
launch_each(Queue *queue)
{
	Gpu *gpu = queue->gpu;

	for (Launch *launch = queue->launches; launch < queue->launches + queue->count; launch++)
	{
		const LaunchShape *shape = &launch->shape;
		void *argument = &launch->arguments;

		(void) GPU_CALL(gpu, cuLaunchKernel, gpu->functions[launch->kernel], shape->grid[0],
						MAX_OF(shape->grid[1], 1), MAX_OF(shape->grid[2], 1), shape->threads, 1, 1,
						shape->shared_bytes, gpu->stream, &argument, NULL);
		gpu->launches[launch->kernel]++;
	}
}

void
queue_add(Queue *queue, Kernel kernel, LaunchShape shape, const void *arguments, size_t bytes)
{
	Launch *launch;

	if (queue->count == queue->capacity)
	{
		queue_send(queue, false);
		queue->has_overflowed = true;
	}
	launch = memset(&queue->launches[queue->count++], 0, sizeof(Launch));
	launch->kernel = kernel;
	launch->shape = shape;
	memcpy(&launch->arguments, arguments, bytes);
}

/* A graph only saves time, so no step fails because others have filled the GPU since the load. */
static void
instantiate(Gpu *gpu, Graph *graph, DriverGraph captured)
{
	DriverGraphExec exec = NULL;
	DriverResult result = gpu->driver.cuGraphInstantiate(&exec, captured, 0);

	graph->lacks_memory = result == DRIVER_OUT_OF_MEMORY;
	if (!graph->lacks_memory && gpu_check(gpu, "cuGraphInstantiate", result))
		graph->exec = exec;
}

static void
capture(Queue *queue, Graph *graph)
{
	Gpu *gpu = queue->gpu;
	DriverGraph captured = NULL;
	DriverResult ended;

	if (!GPU_CALL(gpu, cuStreamBeginCapture, gpu->stream, DRIVER_CAPTURE_THREAD_LOCAL))
		return;
	launch_each(queue);
	/* Even after a failure, or the stream could not be waited for. */
	ended = gpu->driver.cuStreamEndCapture(gpu->stream, &captured);
	if (!gpu->failed && gpu_check(gpu, "cuStreamEndCapture", ended))
		instantiate(gpu, graph, captured);
	if (captured != NULL)
		gpu->driver.cuGraphDestroy(captured);
}

/* The entry that has the queue's list.  If there is none, the stalest one gets it for next time. */
static Graph *
recall(Queue *queue)
{
	size_t bytes = queue->count * sizeof(Launch);
	Graph *stalest = queue->graphs;

	for (Graph *graph = queue->graphs; graph < queue->graphs + QUEUE_GRAPHS; graph++)
	{
		if (graph->count == queue->count && memcmp(graph->launches, queue->launches, bytes) == 0)
		{
			graph->last_used = ++queue->clock;
			return graph;
		}
		if (graph->last_used < stalest->last_used)
			stalest = graph;
	}
	drop_graph(queue, stalest);
	memcpy(stalest->launches, queue->launches, bytes);
	stalest->count = queue->count;
	stalest->last_used = ++queue->clock;
	return NULL;
}

void
queue_send(Queue *queue, bool may_recur)
{
	Graph *graph = may_recur && queue->count > 1 && !queue->has_overflowed ? recall(queue) : NULL;

	if (graph != NULL && graph->exec == NULL && !graph->lacks_memory)
		capture(queue, graph);
	if (graph != NULL && graph->exec != NULL)
		(void) GPU_CALL(queue->gpu, cuGraphLaunch, graph->exec, queue->gpu->stream);
	else
		launch_each(queue);
	queue->count = 0;
	queue->has_overflowed = false;
}
