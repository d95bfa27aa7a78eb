/*
 * model.c
 *		Which tensors each architecture has, and what part each plays in the forward pass.
 */
#include "model/loader.h"

static bool
load_norm(Loader *loader, const char *stem, Norm *out)
{
	const ModelConfig *config = &loader->model->config;

	return load_vector(loader, stem, "weight", config->width, &out->weights) &&
		   (!config->architecture->layer_norm ||
			load_vector(loader, stem, "bias", config->width, &out->bias));
}

/* A norm that ends a branch on the stream serves as the one that starts the next. */
static bool
load_layer_norms(Loader *loader, Layer *layer)
{
	Model *model = loader->model;
	NormPlacement placement = model->config.architecture->norms;
	bool is_last = layer->index == model->config.nlayers - 1;

	if (placement == NORMS_ON_STREAM)
		return load_norm(loader, "attn_output_norm", &layer->ffn_norm) &&
			   load_norm(loader, "layer_output_norm",
						 is_last ? &model->output_norm : &layer[1].attention_norm);
	if (!load_norm(loader, "attn_norm", &layer->attention_norm) ||
		(placement != NORMS_SHARED && !load_norm(loader, "ffn_norm", &layer->ffn_norm)))
		return false;
	return placement != NORMS_AROUND ||
		   (load_norm(loader, "post_attention_norm", &layer->attention_post_norm) &&
			load_norm(loader, "post_ffw_norm", &layer->ffn_post_norm));
}

static bool
load_qkv(Loader *loader, Layer *layer)
{
	const ModelConfig *config = &loader->model->config;
	int query_width = config->nheads * config->head_size;
	int kv_width = config->nkv_heads * config->head_size;

	if (loader_find(loader, "attn_qkv", "weight") != NULL)
		return load_linear(loader, "attn_qkv", config->width, query_width + 2 * kv_width,
						   &layer->value) &&
			   loader_split(loader, &layer->value, query_width, &layer->query) &&
			   loader_split(loader, &layer->value, kv_width, &layer->key);
	return load_linear(loader, "attn_q", config->width, query_width, &layer->query) &&
		   load_linear(loader, "attn_k", config->width, kv_width, &layer->key) &&
		   load_linear(loader, "attn_v", config->width, kv_width, &layer->value);
}

static bool
load_attention(Loader *loader, Layer *layer)
{
	const ModelConfig *config = &loader->model->config;
	int size = config->head_size;

	if (!load_qkv(loader, layer) || !load_linear(loader, "attn_output", config->nheads * size,
												 config->width, &layer->attention_output))
		return false;
	return !config->architecture->qk_norm ||
		   (load_vector(loader, "attn_q_norm", "weight", size, &layer->query_norm.weights) &&
			load_vector(loader, "attn_k_norm", "weight", size, &layer->key_norm.weights));
}

static bool
load_feed_forward(Loader *loader, Layer *layer)
{
	const Architecture *architecture = loader->model->config.architecture;
	int width = loader->model->config.width;
	int ffn_width = loader->model->config.ffn_width;

	if (!load_linear(loader, "ffn_down", ffn_width, width, &layer->down))
		return false;
	if (architecture->fused_gate)
		return load_linear(loader, "ffn_up", width, 2 * ffn_width, &layer->up) &&
			   loader_split(loader, &layer->up, ffn_width, &layer->gate);
	return load_linear(loader, "ffn_up", width, ffn_width, &layer->up) &&
		   (architecture->ungated ||
			load_linear(loader, "ffn_gate", width, ffn_width, &layer->gate));
}

static bool
load_layer(Loader *loader, int index)
{
	const ModelConfig *config = &loader->model->config;
	Layer *layer = &loader->model->layers[index];
	bool is_local = config->slides[index] && config->rope.local_base > 0;

	loader->layer = layer->index = index;
	layer->window = config->slides[index] ? config->window : 0;
	layer->rope = !config->rotates[index] ? ROPE_NONE : is_local ? ROPE_LOCAL : ROPE_GLOBAL;
	if (!load_layer_norms(loader, layer) || !load_attention(loader, layer) ||
		!load_feed_forward(loader, layer))
		return false;
	layer->attention_output.scale = layer->down.scale = config->residual_scale;
	return true;
}

/* The height of the tokens' table is the vocabulary's size. */
static bool
load_embedding(Loader *loader)
{
	ModelConfig *config = &loader->model->config;
	Embedding *embedding = &loader->model->embedding;

	if (!load_table(loader, "token_embd", 1, &embedding->tokens))
		return false;
	config->vocabulary = embedding->tokens.rows;
	embedding->tokens.scale = config->embedding_scale;
	if (config->architecture->learned_positions &&
		!load_table(loader, "position_embd", config->context_length, &embedding->positions))
		return false;
	return !config->architecture->is_encoder ||
		   loader_find(loader, "token_types", "weight") == NULL ||
		   load_table(loader, "token_types", 1, &embedding->segments);
}

static bool
load_outer_norm(Loader *loader)
{
	Model *model = loader->model;

	if (model->config.architecture->norms == NORMS_ON_STREAM)
		return load_norm(loader, "token_embd_norm", &model->layers[0].attention_norm);
	return load_norm(loader, "output_norm", &model->output_norm);
}

/* The embedding serves as the head if there is no other. */
static bool
load_head(Loader *loader)
{
	Model *model = loader->model;
	const ModelConfig *config = &model->config;
	Matrix head = model->embedding.tokens;

	if (!config->architecture->is_encoder && loader_find(loader, "output", "weight") != NULL &&
		!load_linear(loader, "output", config->width, config->vocabulary, &head))
		return false;
	head.scale = 1 / config->logit_divisor;
	if (!config->is_for_embedding)
		model->head = head;
	return true;
}

static bool
load_tensors(Loader *loader)
{
	Model *model = loader->model;

	if ((loader->used = arena_alloc(&model->arena, loader->gguf->ntensors, sizeof(bool),
									loader->err)) == NULL ||
		(model->layers = arena_alloc(&model->arena, model->config.nlayers, sizeof(Layer),
									 loader->err)) == NULL ||
		!load_embedding(loader) || !load_outer_norm(loader) || !load_head(loader) ||
		!load_ropes(loader))
		return false;
	for (int index = 0; index < model->config.nlayers; index++)
		if (!load_layer(loader, index))
			return false;
	return loader_check_all_used(loader);
}

bool
model_load(Model *model, const Gguf *gguf, InferError *err)
{
	Loader loader = {.model = model, .gguf = gguf, .err = err, .layer = OUTSIDE_LAYERS};

	*model = (Model){0};
	if (model_read_config(&model->config, gguf, err) && load_tensors(&loader))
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
