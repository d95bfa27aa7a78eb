/*
 * buffers.c
 *		Sizes the CPU back end's buffers for the largest step, once.
 *
 * They are carved from one allocation, whose pages are taken only as steps touch them.
 */
#include "base/alloc.h"
#include "model/cpu/state.h"

/* Logits would otherwise be most of the engine's private memory. */
#define MAX_LOGITS_BYTES (32 << 20)
#define MIN_PICKS 16
/* A context whose partial results would take more is left to one thread for each KV head. */
#define MAX_PARTIALS_BYTES (32 << 20)

/* With no memory yet, a pass over the buffers only adds up their sizes. */
typedef struct Carver
{
	char *memory;
	size_t used;
} Carver;

static void *
carve(Carver *carver, size_t count, size_t size)
{
	size_t at = carver->used;

	carver->used += ROUND_UP(count * size, CACHE_LINE);
	return carver->memory != NULL ? carver->memory + at : NULL;
}

/* An odd number of cache lines in a row spreads a column over all of a cache's sets. */
static Rows
carve_rows(Carver *carver, int nrows, int columns)
{
	size_t stride = padded(columns) + CACHE_LINE / sizeof(float);

	return (Rows){carve(carver, nrows * stride, sizeof(float)), stride};
}

static Input
carve_input(Carver *carver, const Cpu *cpu, int columns)
{
	Input input = {.columns = padded(columns)};

	input.rows = carve_rows(carver, cpu->backend.max_rows, columns);
	input.blocks =
		carve(carver, input.columns / BLOCK_SIZE, block_stride(cpu, cpu->backend.max_rows));
	return input;
}

static Scratch
carve_scratch(Carver *carver, const Cpu *cpu)
{
	const ModelConfig *config = cpu->config;
	size_t columns = MAX_OF(cpu->normed.columns, MAX_OF(cpu->attended.columns, cpu->gated.columns));
	size_t nqueries = MAX_OF(BAND_QUERIES, config->nheads / config->nkv_heads);
	size_t head_size = padded(config->head_size);
	Scratch scratch;

	scratch.panels[0] = carve(carver, SPAN_TOKENS, sizeof(PanelRow));
	scratch.panels[1] = carve(carver, SPAN_TOKENS, sizeof(PanelRow));
	scratch.queries = carve(carver, nqueries * head_size, sizeof(float));
	scratch.outputs = carve(carver, nqueries * head_size, sizeof(float));
	scratch.softmax = carve(carver, nqueries, sizeof(Softmax));
	scratch.tile = carve(carver, 2 * head_size * TILE_KEYS, sizeof(float));
	scratch.padded_weights = carve(carver, PANEL_ROWS * columns, sizeof(float));
	scratch.logits = carve(carver, padded(config->vocabulary), sizeof(float));
	return scratch;
}

/* Fewer contexts are cut than there are threads. */
static void
carve_partials(Carver *carver, Cpu *cpu)
{
	const ModelConfig *config = cpu->config;
	size_t output_bytes = padded(config->head_size) * sizeof(float);
	size_t affordable = MAX_PARTIALS_BYTES / (config->nheads * (output_bytes + sizeof(Softmax)));
	size_t useful = (size_t) (pool_size(cpu->pool) - 1) * (config->context_length / TILE_KEYS + 1);
	size_t ntiles = MIN_OF(affordable, useful);

	cpu->partial_tiles = (int) ntiles;
	cpu->partials.outputs = carve(carver, ntiles * config->nheads, output_bytes);
	cpu->partials.softmax = carve(carver, ntiles * config->nheads, sizeof(Softmax));
}

static void
carve_all(Carver *carver, Cpu *cpu)
{
	const ModelConfig *config = cpu->config;
	int query_width = config->nheads * config->head_size;
	int kv_width = config->nkv_heads * config->head_size;
	int nrows = cpu->backend.max_rows;

	for (int kind = 0; kind < ROPE_KINDS; kind++)
	{
		cpu->cosines[kind] = carve_rows(carver, nrows, config->rope_size);
		cpu->sines[kind] = carve_rows(carver, nrows, config->rope_size);
	}
	cpu->hidden = carve_rows(carver, nrows, config->width);
	cpu->branch = carve_rows(carver, nrows, config->width);
	cpu->queries = carve_rows(carver, nrows, query_width);
	cpu->keys = carve_rows(carver, nrows, kv_width);
	cpu->values = carve_rows(carver, nrows, kv_width);
	cpu->normed = carve_input(carver, cpu, config->width);
	cpu->attended = carve_input(carver, cpu, query_width);
	cpu->gated = carve_input(carver, cpu, config->ffn_width);
	cpu->logits = carve_rows(carver, cpu->backend.max_picks, cpu->model->head.rows);
	carve_partials(carver, cpu);
	cpu->scratch = carve(carver, pool_size(cpu->pool), sizeof(Scratch));
	for (int thread = 0; thread < pool_size(cpu->pool); thread++)
	{
		Scratch scratch = carve_scratch(carver, cpu);

		if (cpu->scratch != NULL)
			cpu->scratch[thread] = scratch;
	}
}

static void
note_type(Cpu *cpu, const Matrix *matrix)
{
	if (matrix->data == NULL)
		return;
	cpu->has_float_weights |= tensor_type_is_float(matrix->type);
	cpu->has_block_weights |= !tensor_type_is_float(matrix->type);
}

static void
note_types(Cpu *cpu, const Model *model)
{
	note_type(cpu, &model->head);
	for (const Layer *layer = model->layers; layer < model->layers + model->config.nlayers; layer++)
	{
		const Matrix *matrices[] = {LAYER_MATRICES(layer)};

		for (size_t i = 0; i < COUNT_OF(matrices); i++)
			note_type(cpu, matrices[i]);
	}
}

bool
cpu_allocate_buffers(Cpu *cpu, const Model *model, InferError *err)
{
	int affordable = MAX_LOGITS_BYTES / (int) sizeof(float) / MAX_OF(model->head.rows, 1);
	Carver carver = {0};

	note_types(cpu, model);
	cpu->backend.max_rows =
		model->config.architecture->is_encoder ? BATCH_CAPACITY : BATCH_MAX_ROWS;
	cpu->backend.max_picks = MIN_OF(MAX_OF(affordable, MIN_PICKS), cpu->backend.max_rows);
	carve_all(&carver, cpu);
	cpu->buffers = infer_alloc_aligned(1, carver.used, err);
	if (cpu->buffers == NULL)
		return false;
	carve_all(&(Carver){.memory = cpu->buffers}, cpu);
	return true;
}
