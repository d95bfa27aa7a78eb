/*
 * rows.c
 *		The parts of the CPU back end's operations that go row by row.
 */
#include "kernels/portable_math.h"
#include "model/cpu/state.h"

typedef void (*RowFunction)(const Cpu *cpu, int row, const void *argument);

typedef struct RowPass
{
	const Cpu *cpu;
	RowFunction function;
	const void *argument;
	int rows_per_task;
} RowPass;

static void
run_some_rows(void *context, int task, int thread)
{
	const RowPass *pass = context;
	int end = MIN_OF((task + 1) * pass->rows_per_task, pass->cpu->nrows);

	for (int row = task * pass->rows_per_task; row < end; row++)
		pass->function(pass->cpu, row, pass->argument);
}

static void
for_each_row(const Cpu *cpu, RowFunction function, const void *argument)
{
	Cut cut = partition_rows(cpu->nrows);

	pool_run(cpu->pool, cut.count, run_some_rows, &(RowPass){cpu, function, argument, cut.length});
}

/* Made for each step, since a table of every position would grow with the context. */
static void
compute_rotation(const Cpu *cpu, int row, RopeKind kind)
{
	const Rope *rope = &cpu->model->ropes[kind];
	int npairs = cpu->config->rope_size / 2;
	bool adjacent = cpu->config->architecture->rope_style == ROPE_ADJACENT;
	float *cosines = row_at(cpu->cosines[kind], row);
	float *sines = row_at(cpu->sines[kind], row);

	for (int pair = 0; pair < npairs; pair++)
	{
		int first = adjacent ? 2 * pair : pair;
		int second = first + (adjacent ? 1 : npairs);
		double sine;
		double cosine;

		portable_sincos(cpu->rows[row].position * rope->turns[pair], &sine, &cosine);
		cosines[first] = cosines[second] = (float) (cosine * rope->magnitude);
		sines[second] = (float) (sine * rope->magnitude);
		sines[first] = -sines[second];
	}
}

static void
look_up(const Cpu *cpu, const Matrix *table, int index, float *out)
{
	/* The padding too: an earlier row's NaN would have spread there. */
	memset(out, 0, padded(table->columns) * sizeof(float));
	kernels_dequantize(table->type, table->data + index * table->row_bytes, table->columns, out);
	if (table->scale != 1)
		cpu->kernels.scale(out, table->scale, padded(table->columns));
}

static void
embed_row(const Cpu *cpu, int row, const void *argument)
{
	const Embedding *embedding = argument;
	float *hidden = row_at(cpu->hidden, row);
	float *term = row_at(cpu->branch, row);

	look_up(cpu, &embedding->tokens, cpu->rows[row].token, hidden);
	if (embedding->segments.data != NULL)
	{
		look_up(cpu, &embedding->segments, 0, term);
		cpu->kernels.add(hidden, term, cpu->normed.columns);
	}
	if (embedding->positions.data != NULL)
	{
		look_up(cpu, &embedding->positions, cpu->rows[row].position, term);
		cpu->kernels.add(hidden, term, cpu->normed.columns);
	}
	for (RopeKind kind = 0; kind < ROPE_KINDS; kind++)
		if (cpu->model->ropes[kind].turns != NULL)
			compute_rotation(cpu, row, kind);
}

void
cpu_embed(Cpu *cpu, const Embedding *embedding)
{
	for_each_row(cpu, embed_row, embedding);
}

static void
quantize_row(const Cpu *cpu, int row, const void *argument)
{
	const Input *input = argument;

	quantize_input(cpu, input, row, 0, row_at(input->rows, row), input->columns);
}

void
cpu_quantize(Cpu *cpu, const Input *input)
{
	for_each_row(cpu, quantize_row, input);
}

static void
apply_norm(const Cpu *cpu, const Norm *norm, const float *x, float *out)
{
	const ModelConfig *config = cpu->config;
	int n = cpu->normed.columns;

	if (config->architecture->layer_norm)
	{
		cpu->kernels.center(x, n, config->width, out);
		x = out;
	}
	cpu->kernels.rms_norm(x, norm->weights, n, config->width, config->norm_epsilon, out);
	if (norm->bias != NULL)
		cpu->kernels.add(out, norm->bias, n);
}

static void
normalize_row(const Cpu *cpu, int row, const void *norm)
{
	float *hidden = row_at(cpu->hidden, row);
	float *normed = row_at(cpu->normed.rows, row);

	apply_norm(cpu, norm, hidden, normed);
	if (cpu->config->architecture->norms == NORMS_ON_STREAM)
		memcpy(hidden, normed, cpu->normed.columns * sizeof(float));
	quantize_row(cpu, row, &cpu->normed);
}

void
cpu_normalize(Cpu *cpu, const Norm *norm)
{
	for_each_row(cpu, normalize_row, norm);
}

static void
add_normed_branch(const Cpu *cpu, int row, const void *norm)
{
	float *branch = row_at(cpu->branch, row);

	apply_norm(cpu, norm, branch, branch);
	cpu->kernels.add(row_at(cpu->hidden, row), branch, cpu->normed.columns);
}

void
cpu_add_normed_branch(Cpu *cpu, const Norm *norm)
{
	for_each_row(cpu, add_normed_branch, norm);
}

static void
cap_logits(void *context, int row, int thread)
{
	const Cpu *cpu = context;

	cpu->kernels.soft_cap(row_at(cpu->logits, row), cpu->config->logit_cap,
						  padded(cpu->config->vocabulary));
}

void
cpu_cap_logits(Cpu *cpu)
{
	pool_run(cpu->pool, cpu->nrows, cap_logits, cpu);
}
