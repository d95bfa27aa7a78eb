/*
 * weights.c
 *		Copies weights to a GPU, repacking them on as many threads as the engine has.
 *
 * Each layer is one allocation, since the driver rounds a large one up to 2 MB.
 */
#include "model/cuda/weights.h"

#include "model/cuda/repack.h"

#define STAGING_BYTES ((size_t) 8 << 20)
#define ALIGNMENT 256
#define ROWS_PER_TASK 16

typedef struct Uploader
{
	const BackendSetup *setup;
	Gpu *gpu;
	Pool *pool;
	char *staging;
	size_t staged;
	char *block; /* NULL in the pass that only measures it */
	size_t used;
} Uploader;

/* Some rows of a matrix, on their way to the staging buffer. */
typedef struct Repacking
{
	const Matrix *matrix;
	const DeviceMatrix *form;
	int first;
	int count;
	char *out;
} Repacking;

static char *
place(Uploader *uploader, size_t bytes)
{
	size_t at = uploader->used;

	uploader->used += ROUND_UP(bytes, ALIGNMENT);
	return uploader->block != NULL ? uploader->block + at : NULL;
}

static char *
stage(Uploader *uploader, size_t bytes)
{
	if (uploader->staged + bytes > STAGING_BYTES)
	{
		gpu_wait(uploader->gpu);
		uploader->staged = 0;
		if (uploader->setup->on_progress != NULL)
			uploader->setup->on_progress();
	}
	uploader->staged += ROUND_UP(bytes, ALIGNMENT);
	return uploader->staging + uploader->staged - ROUND_UP(bytes, ALIGNMENT);
}

static const float *
upload_vector(Uploader *uploader, const float *vector, int size)
{
	size_t bytes = ROUND_UP((size_t) size, BLOCK_SIZE) * sizeof(float);
	char *to = vector != NULL ? place(uploader, bytes) : NULL;

	for (size_t at = 0; to != NULL && at < bytes; at += STAGING_BYTES)
	{
		size_t part = MIN_OF(bytes - at, STAGING_BYTES);

		gpu_upload(uploader->gpu, to + at,
				   memcpy(stage(uploader, part), (const char *) vector + at, part), part);
	}
	return (const float *) to;
}

static DeviceNorm
upload_norm(Uploader *uploader, const Norm *norm, int size)
{
	DeviceNorm copy = {.weights = upload_vector(uploader, norm->weights, size)};

	copy.bias = upload_vector(uploader, norm->bias, size);
	return copy;
}

static void
repack_some(void *context, int task, int thread)
{
	const Repacking *part = context;

	for (int i = task * ROWS_PER_TASK; i < MIN_OF((task + 1) * ROWS_PER_TASK, part->count); i++)
		repack_row(part->matrix, part->form, part->first + i,
				   part->out + (size_t) i * part->form->row_bytes);
}

static DeviceMatrix
upload_matrix(Uploader *uploader, const Matrix *matrix)
{
	DeviceMatrix form;
	Repacking part = {.matrix = matrix, .form = &form};

	if (matrix->data == NULL)
		return (DeviceMatrix){0};
	form = repack_describe(matrix);
	form.bias = upload_vector(uploader, matrix->bias, matrix->rows);
	form.data = place(uploader, (size_t) matrix->rows * form.row_bytes);
	for (; form.data != NULL && part.first < matrix->rows && !uploader->gpu->failed;
		 part.first += part.count)
	{
		size_t bytes;

		part.count = MIN_OF(matrix->rows - part.first, (int) (STAGING_BYTES / form.row_bytes));
		bytes = (size_t) part.count * form.row_bytes;
		part.out = stage(uploader, bytes);
		pool_run(uploader->pool, DIVIDE_UP(part.count, ROWS_PER_TASK), repack_some, &part);
		gpu_upload(uploader->gpu, form.data + (size_t) part.first * form.row_bytes, part.out,
				   bytes);
	}
	return form;
}

static void
upload_layer(Uploader *uploader, const Layer *layer, DeviceLayer *out)
{
	const ModelConfig *config = &uploader->setup->model->config;

	out->attention_norm = upload_norm(uploader, &layer->attention_norm, config->width);
	out->qkv[0] = upload_matrix(uploader, &layer->query);
	out->qkv[1] = upload_matrix(uploader, &layer->key);
	out->qkv[2] = upload_matrix(uploader, &layer->value);
	out->query_norm = upload_norm(uploader, &layer->query_norm, config->head_size);
	out->key_norm = upload_norm(uploader, &layer->key_norm, config->head_size);
	out->attention_output = upload_matrix(uploader, &layer->attention_output);
	out->attention_post_norm = upload_norm(uploader, &layer->attention_post_norm, config->width);
	out->ffn_norm = upload_norm(uploader, &layer->ffn_norm, config->width);
	out->gate_and_up[0] = upload_matrix(uploader, &layer->gate);
	out->gate_and_up[1] = upload_matrix(uploader, &layer->up);
	out->down = upload_matrix(uploader, &layer->down);
	out->ffn_post_norm = upload_norm(uploader, &layer->ffn_post_norm, config->width);
}

/* The part after the last layer is the head. */
static void
upload_part(Uploader *uploader, int index, DeviceWeights *weights)
{
	const Model *model = uploader->setup->model;
	DeviceLayer unwanted;

	uploader->used = 0;
	if (index < model->config.nlayers)
		upload_layer(uploader, &model->layers[index],
					 uploader->block != NULL ? &weights->layers[index - weights->first_layer]
											 : &unwanted);
	else
	{
		weights->output_norm = upload_norm(uploader, &model->output_norm, model->config.width);
		weights->head = upload_matrix(uploader, &model->head);
	}
}

void
weights_upload(DeviceWeights *weights, const BackendSetup *setup, int nlayers, GpuMemory *memory)
{
	GpuMemory staging = {.gpu = memory->gpu};
	Uploader uploader = {
		.setup = setup, .gpu = memory->gpu, .staging = memory_pinned(&staging, STAGING_BYTES)};

	/* A run of the engine's pool would pin this thread, and those that it has yet to start. */
	if (uploader.staging != NULL)
		uploader.pool = pool_create(pool_size(setup->pool), &memory->gpu->failure);
	if (uploader.staging != NULL && uploader.pool == NULL)
		memory->gpu->failed = true;
	weights->first_layer = setup->model->config.nlayers - nlayers;
	weights->layers = memory_plain(memory, nlayers, sizeof(DeviceLayer));
	for (int index = weights->first_layer; index <= setup->model->config.nlayers; index++)
	{
		uploader.block = NULL;
		upload_part(&uploader, index, weights);
		uploader.block = memory_on_device(memory, uploader.used);
		if (uploader.block != NULL)
			upload_part(&uploader, index, weights);
	}
	memory_free(&staging);
	pool_free(uploader.pool);
}
