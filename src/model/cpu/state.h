/*
 * state.h
 *		What the files of the CPU back end share.
 *
 * Every row of floats is padded with zeros to a whole number of blocks, so no kernel has a tail.
 */
#ifndef INFER_CPU_STATE_H
#define INFER_CPU_STATE_H

#include "model/cpu/cpu.h"
#include "model/cpu/partition.h"

typedef struct Rows
{
	float *floats;
	size_t stride;
} Rows;

/* The input of a product.  It has floats, blocks or both, as the model's weights require. */
typedef struct Input
{
	int columns; /* padded */
	Rows rows;
	char *blocks; /* [block][row] */
} Input;

/* Attention so far, for one query and for those that follow it. */
typedef struct Partial
{
	float *outputs;
	Softmax *softmax;
} Partial;

/* One thread's own. */
typedef struct Scratch
{
	PanelRow *panels[2];
	char *padded_weights;
	float *queries;
	float *outputs;
	Softmax *softmax;
	float *tile; /* widened keys, then values */
	float *logits;
} Scratch;

typedef struct Cpu
{
	Backend backend;
	const Model *model;
	const ModelConfig *config;
	Kernels kernels;
	Pool *pool;
	KvLayout layout;
	KvMemory memory;
	bool has_float_weights;
	bool has_block_weights;

	PhaseCost unbooked; /* the work since the last phase ended */
	double phase_started;

	int nrows;
	BatchRow rows[BATCH_CAPACITY];
	int32_t last_keys[BATCH_CAPACITY]; /* the last position that each row sees */
	Rows cosines[ROPE_KINDS];
	Rows sines[ROPE_KINDS];
	Rows hidden;
	Rows branch; /* what is to be added to it, if that needs a norm first */
	Rows queries;
	Rows keys;
	Rows values;
	Rows logits;
	Input normed;
	Input attended;
	Input gated;
	Partial partials; /* [tile][head], of contexts that threads share */
	int partial_tiles;
	Scratch *scratch;
	char *buffers; /* the one allocation that all of the above lie in */
} Cpu;

static inline float *
row_at(Rows rows, int row)
{
	return rows.floats + row * rows.stride;
}

static inline int
padded(int size)
{
	return ROUND_UP(size, BLOCK_SIZE);
}

/* An odd number of cache lines, so that a product's inputs spread over all of a cache's sets. */
static inline size_t
block_stride(const Cpu *cpu, int nrows)
{
	return (DIVIDE_UP(nrows * cpu->kernels.activation_bytes, CACHE_LINE) | 1) * CACHE_LINE;
}

/* Stores n floats, which start at "column", as one row's blocks. */
static inline void
quantize_input(const Cpu *cpu, const Input *input, int row, int column, const float *x, int n)
{
	size_t stride = block_stride(cpu, cpu->nrows);
	size_t first = column / BLOCK_SIZE * stride + row * cpu->kernels.activation_bytes;

	if (cpu->has_block_weights)
		cpu->kernels.quantize(x, n, input->blocks + first, stride);
}

/* buffers.c */
extern bool cpu_allocate_buffers(Cpu *cpu, const Model *model, InferError *err);

/* rows.c */
extern void cpu_embed(Cpu *cpu, const Embedding *embedding);
extern void cpu_normalize(Cpu *cpu, const Norm *norm);
extern void cpu_add_normed_branch(Cpu *cpu, const Norm *norm);
extern void cpu_quantize(Cpu *cpu, const Input *input);
extern void cpu_cap_logits(Cpu *cpu);

/* product.c */
typedef struct Projection
{
	const Matrix *matrix;
	Rows to;
} Projection;

extern void cpu_project(Cpu *cpu, const Input *input, const Projection *projections, int count);
extern void cpu_add_product(Cpu *cpu, const Input *input, const Matrix *matrix);
extern void cpu_gate(Cpu *cpu, const Layer *layer);

/* attention.c */
extern void cpu_store_kv(Cpu *cpu, const Layer *layer);
extern void cpu_attend(Cpu *cpu, const Layer *layer);

/* partials.c */
extern Partial cpu_partial(const Cpu *cpu, int tile, int head);
extern void cpu_clear_partials(const Cpu *cpu, Partial first, int count);
extern void cpu_merge_partial(const Cpu *cpu, Partial total, Partial tile);

/* sample.c */
extern void cpu_pick(const Kernels *kernels, Pick *pick, float *values, int vocabulary,
					 float *scratch);

#endif
