/*
 * model.c
 *		Finds each of a model's tensors and checks its type and shape.
 *
 * Every tensor in the file must be used.  One that is left over stands for arithmetic that we
 * would skip, and the model would then write fluent but wrong text.
 */
#include "model/model.h"

#include <math.h>
#include <stdio.h>

#include "kernels/portable_math.h"

#define MAX_VOCABULARY (1 << 22)
#define NAME_BYTES 64

typedef struct Loader
{
	Model *model;
	const Gguf *gguf;
	InferError *err;
	bool *used; /* for each tensor of the file */
	int layer;	/* -1 outside the layers */
	char name[NAME_BYTES];
} Loader;

static const GgufTensor *
find_tensor(Loader *loader, const char *stem, const char *suffix)
{
	if (loader->layer < 0)
		(void) snprintf(loader->name, NAME_BYTES, "%s.%s", stem, suffix);
	else
		(void) snprintf(loader->name, NAME_BYTES, "blk.%d.%s.%s", loader->layer, stem, suffix);
	return gguf_find_tensor(loader->gguf, loader->name);
}

/* Checks the tensor that find_tensor() has just given, and marks it as used. */
static bool
claim_tensor(Loader *loader, const GgufTensor *tensor, int columns, int rows)
{
	const uint64_t shape[GGUF_MAX_DIMENSIONS] = {columns, rows, 1, 1};

	if (tensor == NULL)
		return gguf_corrupt(loader->err, "Tensor \"%s\" is missing.", loader->name);
	if (!kernels_support(tensor->type))
	{
		infer_fail(loader->err, INFER_ERR_UNSUPPORTED, "tensor type %s is not supported",
				   tensor_type_info(tensor->type)->name);
		infer_detail(loader->err, "Tensor \"%s\" has that type.", loader->name);
		return infer_hint(loader->err, GGUF_TYPE_HINT);
	}
	if (memcmp(tensor->shape, shape, sizeof shape) != 0)
		return gguf_corrupt(loader->err, "Tensor \"%s\" does not have %d rows of %d.", loader->name,
							rows, columns);
	loader->used[tensor - loader->gguf->tensors] = true;
	return true;
}

static bool
load_vector(Loader *loader, const char *stem, const char *suffix, int size, const float **out)
{
	const GgufTensor *tensor = find_tensor(loader, stem, suffix);
	float *copy;

	if (!claim_tensor(loader, tensor, size, 1))
		return false;
	copy = arena_alloc(&loader->model->arena, ROUND_UP((size_t) size, BLOCK_SIZE), sizeof(float),
					   loader->err);
	if (copy == NULL)
		return false;
	kernels_dequantize(tensor->type, tensor->data, size, copy);
	*out = copy;
	return true;
}

static bool
load_optional_vector(Loader *loader, const char *stem, const char *suffix, int size,
					 const float **out)
{
	return find_tensor(loader, stem, suffix) == NULL ||
		   load_vector(loader, stem, suffix, size, out);
}

static bool
load_matrix(Loader *loader, const char *stem, int columns, int rows, Matrix *out)
{
	const GgufTensor *tensor = find_tensor(loader, stem, "weight");

	if (!claim_tensor(loader, tensor, columns, rows))
		return false;
	*out = (Matrix){
		.data = tensor->data,
		.type = tensor->type,
		.rows = rows,
		.columns = columns,
		.row_bytes = tensor_row_bytes(tensor->type, columns),
	};
	return true;
}

static bool
load_linear(Loader *loader, const char *stem, int columns, int rows, Matrix *out)
{
	return load_matrix(loader, stem, columns, rows, out) &&
		   load_optional_vector(loader, stem, "bias", rows, &out->bias);
}

static bool
load_layer(Loader *loader, Layer *layer)
{
	const ModelConfig *config = &loader->model->config;
	int width = config->width;
	int query_width = config->nheads * config->head_size;
	int kv_width = config->nkv_heads * config->head_size;

	return load_vector(loader, "attn_norm", "weight", width, &layer->attention_norm) &&
		   load_linear(loader, "attn_q", width, query_width, &layer->query) &&
		   load_linear(loader, "attn_k", width, kv_width, &layer->key) &&
		   load_linear(loader, "attn_v", width, kv_width, &layer->value) &&
		   load_linear(loader, "attn_output", query_width, width, &layer->attention_output) &&
		   load_vector(loader, "ffn_norm", "weight", width, &layer->ffn_norm) &&
		   load_linear(loader, "ffn_gate", width, config->ffn_width, &layer->gate) &&
		   load_linear(loader, "ffn_up", width, config->ffn_width, &layer->up) &&
		   load_linear(loader, "ffn_down", config->ffn_width, width, &layer->down);
}

static bool
load_layers(Loader *loader)
{
	Model *model = loader->model;

	model->layers = arena_alloc(&model->arena, model->config.nlayers, sizeof(Layer), loader->err);
	if (model->layers == NULL)
		return false;
	for (loader->layer = 0; loader->layer < model->config.nlayers; loader->layer++)
		if (!load_layer(loader, &model->layers[loader->layer]))
			return false;
	loader->layer = -1;
	return true;
}

/* The embedding's height is the vocabulary's size.  It serves as the head if there is no other. */
static bool
load_ends(Loader *loader)
{
	Model *model = loader->model;
	ModelConfig *config = &model->config;
	const GgufTensor *embedding = find_tensor(loader, "token_embd", "weight");

	if (embedding != NULL)
		config->vocabulary = (int) MAX_OF(MIN_OF(embedding->shape[1], MAX_VOCABULARY), 1);
	if (!load_matrix(loader, "token_embd", config->width, config->vocabulary, &model->embedding) ||
		!load_vector(loader, "output_norm", "weight", config->width, &model->output_norm))
		return false;
	model->head = model->embedding;
	return find_tensor(loader, "output", "weight") == NULL ||
		   load_linear(loader, "output", config->width, config->vocabulary, &model->head);
}

static bool
load_rope(Loader *loader)
{
	Model *model = loader->model;
	int npairs = model->config.rope_size / 2;
	double *turns = arena_alloc(&model->arena, npairs, sizeof(double), loader->err);
	double log_base = portable_log2(model->config.rope_base);
	const float *divisors = NULL;

	if (turns == NULL || !load_optional_vector(loader, "rope_freqs", "weight", npairs, &divisors))
		return false;
	for (int pair = 0; pair < npairs; pair++)
	{
		double divisor = (double) model->config.rope_scale * (divisors ? divisors[pair] : 1);

		turns[pair] = portable_exp2(-log_base * pair / npairs) / divisor / (2 * PORTABLE_PI);
		if (!isfinite(turns[pair]))
			return gguf_corrupt(loader->err, "Its RoPE frequencies are not finite.");
	}
	model->rope_turns = turns;
	return true;
}

static bool
check_all_used(const Loader *loader)
{
	for (size_t i = 0; i < loader->gguf->ntensors; i++)
		if (!loader->used[i])
		{
			infer_fail(loader->err, INFER_ERR_UNSUPPORTED, "tensor \"%.*s\" is not supported",
					   SLICE_ARGS(loader->gguf->tensors[i].name));
			infer_detail(loader->err, "The %s architecture has no use for it.",
						 loader->model->config.architecture->name);
			return infer_hint(loader->err, "Use a model of that architecture with no additions.");
		}
	return true;
}

bool
model_load(Model *model, const Gguf *gguf, InferError *err)
{
	Loader loader = {.model = model, .gguf = gguf, .err = err, .layer = -1};

	*model = (Model){0};
	if (model_read_config(&model->config, gguf, err) &&
		(loader.used = arena_alloc(&model->arena, gguf->ntensors, sizeof(bool), err)) != NULL &&
		load_ends(&loader) && load_layers(&loader) && load_rope(&loader) && check_all_used(&loader))
		return true;
	model_free(model);
	return false;
}

void
model_free(Model *model)
{
	arena_free(&model->arena);
	*model = (Model){0};
}
