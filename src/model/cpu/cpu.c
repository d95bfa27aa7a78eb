/*
 * cpu.c
 *		The CPU back end's operations, and those of their parts that go row by row.
 */
#include "base/alloc.h"
#include "kernels/portable_math.h"
#include "model/cpu/state.h"

/* A row is too little work for a task, and neighbours write to the same cache lines. */
#define ROWS_PER_TASK 8

typedef void (*RowFunction)(const Cpu *cpu, int row, const void *argument);

typedef struct RowPass
{
	const Cpu *cpu;
	RowFunction function;
	const void *argument;
} RowPass;

static void
run_some_rows(void *context, int task, int thread)
{
	const RowPass *pass = context;
	int end = MIN_OF((task + 1) * ROWS_PER_TASK, pass->cpu->nrows);

	for (int row = task * ROWS_PER_TASK; row < end; row++)
		pass->function(pass->cpu, row, pass->argument);
}

static void
for_each_row(const Cpu *cpu, RowFunction function, const void *argument)
{
	pool_run(cpu->pool, DIVIDE_UP(cpu->nrows, ROWS_PER_TASK), run_some_rows,
			 &(RowPass){cpu, function, argument});
}

/* Made for each step, since a table of every position would grow with the context. */
static void
compute_rotation(const Cpu *cpu, int row)
{
	int npairs = cpu->config->rope_size / 2;
	bool adjacent = cpu->config->architecture->rope_style == ROPE_ADJACENT;
	float *cosines = row_at(cpu->cosines, row);
	float *sines = row_at(cpu->sines, row);

	for (int pair = 0; pair < npairs; pair++)
	{
		int first = adjacent ? 2 * pair : pair;
		int second = first + (adjacent ? 1 : npairs);
		double sine;
		double cosine;

		portable_sincos(cpu->rows[row].position * cpu->rope_turns[pair], &sine, &cosine);
		cosines[first] = cosines[second] = (float) cosine;
		sines[first] = (float) -sine;
		sines[second] = (float) sine;
	}
}

static void
embed_row(const Cpu *cpu, int row, const void *argument)
{
	const Matrix *table = argument;
	float *hidden = row_at(cpu->hidden, row);

	/* The padding too: an earlier row's NaN would have spread there. */
	memset(hidden, 0, padded(table->columns) * sizeof(float));
	kernels_dequantize(table->type, table->data + cpu->rows[row].token * table->row_bytes,
					   table->columns, hidden);
	compute_rotation(cpu, row);
}

static void
embed(Backend *backend, const Matrix *table, const Batch *batch)
{
	Cpu *cpu = (Cpu *) backend;

	cpu->nrows = batch->nrows;
	memcpy(cpu->rows, batch->rows, batch->nrows * sizeof(BatchRow));
	for_each_row(cpu, embed_row, table);
}

static void
quantize_row(const Cpu *cpu, int row, const void *argument)
{
	const Input *input = argument;

	quantize_input(cpu, input, row, 0, row_at(input->rows, row), input->columns);
}

static void
normalize_row(const Cpu *cpu, int row, const void *weights)
{
	cpu->kernels.rms_norm(row_at(cpu->hidden, row), weights, cpu->normed.columns,
						  cpu->config->width, cpu->config->norm_epsilon,
						  row_at(cpu->normed.rows, row));
	quantize_row(cpu, row, &cpu->normed);
}

static void
normalize(Backend *backend, const float *weights)
{
	for_each_row((Cpu *) backend, normalize_row, weights);
}

static void
project_qkv(Backend *backend, int layer, const Matrix *query, const Matrix *key,
			const Matrix *value)
{
	Cpu *cpu = (Cpu *) backend;
	Projection all[] = {{query, cpu->queries}, {key, cpu->keys}, {value, cpu->values}};

	cpu_project(cpu, &cpu->normed, all, COUNT_OF(all));
	cpu_store_kv(cpu, layer);
}

static void
keep_picked_rows(Backend *backend, const Batch *batch)
{
	Cpu *cpu = (Cpu *) backend;
	const Rows live[] = {cpu->hidden, cpu->queries, cpu->cosines, cpu->sines};

	cpu->nrows = batch->npicks;
	for (int to = 0; to < batch->npicks; to++)
	{
		int from = batch->picks[to].row;

		cpu->rows[to] = cpu->rows[from];
		for (size_t i = 0; from != to && i < COUNT_OF(live); i++)
			memcpy(row_at(live[i], to), row_at(live[i], from), live[i].stride * sizeof(float));
	}
}

static void
attend(Backend *backend, int layer, const Matrix *output)
{
	Cpu *cpu = (Cpu *) backend;

	cpu_attend(cpu, layer);
	for_each_row(cpu, quantize_row, &cpu->attended);
	cpu_add_product(cpu, &cpu->attended, output);
}

static void
feed_forward(Backend *backend, const Matrix *gate, const Matrix *up, const Matrix *down)
{
	Cpu *cpu = (Cpu *) backend;

	cpu_gate(cpu, gate, up);
	cpu_add_product(cpu, &cpu->gated, down);
}

static void
project_logits(Backend *backend, const Matrix *head)
{
	Cpu *cpu = (Cpu *) backend;

	cpu_project(cpu, &cpu->normed, &(Projection){head, cpu->logits}, 1);
}

typedef struct PickPass
{
	const Cpu *cpu;
	Pick *picks;
} PickPass;

static void
pick_one(void *context, int task, int thread)
{
	const PickPass *pass = context;
	const Cpu *cpu = pass->cpu;

	cpu_pick(&cpu->kernels, &pass->picks[task], row_at(cpu->logits, task), cpu->config->vocabulary,
			 cpu->scratch[thread].logits);
}

static void
pick(Backend *backend, Batch *batch)
{
	Cpu *cpu = (Cpu *) backend;

	pool_run(cpu->pool, batch->npicks, pick_one, &(PickPass){cpu, batch->picks});
}

static const float *
logits(Backend *backend, int pick_number)
{
	return row_at(((Cpu *) backend)->logits, pick_number);
}

static void
copy_page(Backend *backend, KvTier tier, int from, int to)
{
	const Cpu *cpu = (Cpu *) backend;
	char *pages = cpu->memory.pages[tier];
	size_t stride = cpu->memory.page_stride[tier];

	memcpy(pages + to * stride, pages + from * stride, cpu->layout.page_bytes[tier]);
}

static void
free_backend(Backend *backend)
{
	infer_free_aligned(((Cpu *) backend)->buffers);
	infer_free(backend);
}

static const BackendOps cpu_ops = {
	.embed = embed,
	.normalize = normalize,
	.project_qkv = project_qkv,
	.keep_picked_rows = keep_picked_rows,
	.attend = attend,
	.feed_forward = feed_forward,
	.project_logits = project_logits,
	.pick = pick,
	.logits = logits,
	.copy_page = copy_page,
	.free = free_backend,
};

Backend *
cpu_backend_create(const Model *model, const Kernels *kernels, Pool *pool, const KvLayout *layout,
				   const KvMemory *memory, InferError *err)
{
	Cpu *cpu = infer_alloc(1, sizeof(Cpu), err);

	if (cpu == NULL)
		return NULL;
	cpu->backend.ops = &cpu_ops;
	cpu->config = &model->config;
	cpu->rope_turns = model->rope_turns;
	cpu->kernels = *kernels;
	cpu->pool = pool;
	cpu->layout = *layout;
	cpu->memory = *memory;
	if (cpu_allocate_buffers(cpu, model, err))
		return &cpu->backend;
	infer_free(cpu);
	return NULL;
}
