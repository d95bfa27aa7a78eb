/*
 * buffers.c
 *		Takes all of the CUDA back end's memory, once, for the largest step.
 */
#include "model/cuda/state.h"

#define MAX_LOGITS_BYTES (64 << 20)
#define MIN_PICKS 16
/* With more than this on average, a step's picks go in several parts. */
#define LIST_WORDS_PER_PICK 2048
#define RESULT_WORDS_PER_PICK 64
#define LAUNCHES_PER_LAYER 16

typedef struct InputForms
{
	bool floats;
	bool blocks;
} InputForms;

static void
note_matrix(InputForms *forms, const Matrix *matrix)
{
	forms->floats |= matrix->data != NULL && tensor_type_is_float(matrix->type);
	forms->blocks |= matrix->data != NULL && !tensor_type_is_float(matrix->type);
}

static void *
take_zeros(Cuda *cuda, size_t bytes)
{
	void *block = memory_on_device(&cuda->memory, bytes);

	if (block != NULL)
		gpu_clear(cuda->gpu, block, bytes);
	return block;
}

static DeviceRows
take_rows(Cuda *cuda, int nrows, int columns)
{
	size_t stride = ROUND_UP(columns, BLOCK_SIZE);

	return (DeviceRows){memory_on_device(&cuda->memory, nrows * stride * sizeof(float)),
						(int64_t) stride};
}

/* No kernel writes the padding, so it stays zero. */
static DeviceInput
take_input(Cuda *cuda, int columns, InputForms forms)
{
	DeviceInput input = {.stride = ROUND_UP(columns, COLUMN_UNIT)};
	size_t count = cuda->backend.max_rows * input.stride;

	if (forms.floats)
		input.floats = take_zeros(cuda, count * sizeof(float));
	if (forms.blocks)
	{
		input.q = take_zeros(cuda, count);
		input.terms = take_zeros(cuda, count / BLOCK_SIZE * 4 * sizeof(float));
	}
	return input;
}

static void
take_inputs(Cuda *cuda)
{
	const ModelConfig *config = cuda->config;
	/* States are read from the floats, and so are heads that share a block. */
	InputForms normed = {.floats = true};
	InputForms attended = {.floats = config->head_size % BLOCK_SIZE != 0};
	InputForms gated = {0};

	note_matrix(&normed, &cuda->model->head);
	for (int i = config->nlayers - cuda->plan.nlayers; i < config->nlayers; i++)
	{
		const Layer *layer = &cuda->model->layers[i];
		const Matrix *readers[] = {&layer->query, &layer->key, &layer->value, &layer->gate,
								   &layer->up};

		for (size_t j = 0; j < COUNT_OF(readers); j++)
			note_matrix(&normed, readers[j]);
		note_matrix(&attended, &layer->attention_output);
		note_matrix(&gated, &layer->down);
	}
	cuda->normed = take_input(cuda, config->width, normed);
	cuda->attended = take_input(cuda, config->nheads * config->head_size, attended);
	cuda->gated = take_input(cuda, config->ffn_width, gated);
}

static void
take_activations(Cuda *cuda)
{
	const ModelConfig *config = cuda->config;
	int nrows = cuda->backend.max_rows;

	cuda->branch = take_rows(cuda, nrows, config->width);
	for (int i = 0; i < 3; i++)
		cuda->projected[i] = take_rows(
			cuda, nrows, (i == 0 ? config->nheads : config->nkv_heads) * config->head_size);
	cuda->queries =
		take_rows(cuda, nrows * config->nheads, cuda->layout.head_blocks * BLOCK_SIZE).floats;
	cuda->partials = memory_on_device(&cuda->memory, cuda->plan.partial_bytes);
	for (int i = 0; i < 2; i++)
		cuda->gate_and_up[i] = take_rows(cuda, nrows, config->ffn_width);
	take_inputs(cuda);
}

static void
take_step_mirrors(Cuda *cuda, const BackendSetup *setup)
{
	GpuMemory *memory = &cuda->memory;
	const ModelConfig *config = cuda->config;
	size_t nrows = cuda->backend.max_rows;
	size_t npages = MIN_OF((size_t) DIVIDE_UP(setup->context_length, PAGE_TOKENS),
						   setup->kv_capacity / setup->memory.page_stride[KV_STORED] + 1);

	cuda->hidden = memory_mirror(memory, nrows * hidden_rows(cuda).stride, sizeof(float));
	cuda->rotations =
		memory_mirror(memory, nrows * ROPE_KINDS * 2 * config->rope_size, sizeof(float));
	cuda->tokens = memory_mirror(memory, nrows, sizeof(DeviceToken));
	cuda->places =
		memory_mirror(memory, nrows * npages * kv_layout_tiers(&cuda->layout), sizeof(uint32_t));
	cuda->bundles =
		memory_mirror(memory, nrows * DIVIDE_UP(config->nheads / config->nkv_heads, BUNDLE_QUERIES),
					  sizeof(Bundle));
	cuda->order = memory_mirror(memory, nrows, sizeof(int32_t));
	cuda->states = memory_pinned(memory, nrows * cuda->normed.stride * sizeof(float));
}

/* One pick can name every token as seen, which takes two words, and as banned. */
static void
take_sampler(Cuda *cuda)
{
	GpuMemory *memory = &cuda->memory;
	size_t vocabulary = cuda->model->head.rows;
	size_t npicks = cuda->backend.max_picks;

	cuda->logits = take_rows(cuda, (int) npicks, (int) vocabulary);
	cuda->kept = take_rows(cuda, (int) npicks, (int) vocabulary);
	cuda->list_words = 3 * vocabulary + npicks * (vocabulary / 32 + LIST_WORDS_PER_PICK);
	cuda->result_words = vocabulary + npicks * RESULT_WORDS_PER_PICK;
	cuda->picks = memory_mirror(memory, npicks, sizeof(DevicePick));
	cuda->lists = memory_mirror(memory, cuda->list_words, sizeof(uint32_t));
	cuda->results = memory_mirror(memory, cuda->result_words, sizeof(uint32_t));
	cuda->logit_row = memory_pinned(memory, vocabulary * sizeof(float));
}

void
cuda_allocate(Cuda *cuda, const BackendSetup *setup, Gpu *gpu, const CudaPlan *plan)
{
	const Model *model = setup->model;
	int affordable = MAX_LOGITS_BYTES / (int) sizeof(float) / MAX_OF(model->head.rows, 1);

	cuda->model = model;
	cuda->config = &model->config;
	cuda->layout = setup->layout;
	cuda->plan = *plan;
	cuda->gpu = cuda->memory.gpu = gpu;
	cuda->backend.max_rows =
		model->config.architecture->is_encoder ? BATCH_CAPACITY : BATCH_MAX_ROWS;
	cuda->backend.max_picks = MIN_OF(MAX_OF(affordable, MIN_PICKS), cuda->backend.max_rows);
	/* A host page is never smaller than its layers, so the GPU's part of so many bytes fits. */
	cuda->backend.max_used_bytes =
		plan->kv_bytes * cuda->layout.nlayers / kv_gpu_layers(&cuda->layout, plan->nlayers);

	queue_init(&cuda->queue, &cuda->memory, LAUNCHES_PER_LAYER * (plan->nlayers + 1));
	take_activations(cuda);
	take_step_mirrors(cuda, setup);
	take_sampler(cuda);
	kv_slots_init(&cuda->slots, setup, plan->nlayers, plan->kv_bytes, &cuda->memory);
	weights_upload(&cuda->weights, setup, plan->nlayers, &cuda->memory);
}
