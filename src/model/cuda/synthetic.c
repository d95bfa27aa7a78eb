/*
 * synthetic.c
 *		Builds a Model directly, without a file.
 */
#include "model/cuda/synthetic.h"

#include <math.h>

#include "kernels/portable_math.h"
#include "model/cuda/repack.h"

#define CONTEXT_LENGTH 32768

typedef struct Maker
{
	const SyntheticShape *shape;
	Model *model;
	uint64_t seed;
	bool failed;
	InferError *err;
} Maker;

static void *
take(Maker *maker, size_t count, size_t size)
{
	void *block = maker->failed ? NULL : arena_alloc(&maker->model->arena, count, size, maker->err);

	maker->failed = block == NULL;
	return block;
}

static const float *
make_vector(Maker *maker, int size, float middle)
{
	float *vector = take(maker, ROUND_UP(size, BLOCK_SIZE), sizeof(float));

	for (int i = 0; vector != NULL && i < size; i++)
		vector[i] = middle + synthetic_float(&maker->seed) / 2;
	return vector;
}

static Norm
make_norm(Maker *maker, int size)
{
	Norm norm = {.weights = make_vector(maker, size, 1)};

	if (maker->model->config.architecture->layer_norm)
		norm.bias = make_vector(maker, size, 0);
	return norm;
}

static void
fill_floats(Maker *maker, const Matrix *matrix, float size, char *data)
{
	for (size_t i = 0; i < (size_t) matrix->rows * matrix->columns; i++)
	{
		float weight = synthetic_float(&maker->seed) * size;

		if (matrix->type == TENSOR_F32)
			((float *) data)[i] = weight;
		else
			((Half *) data)[i] =
				matrix->type == TENSOR_BF16 ? float_to_bits(weight) >> 16 : float_to_half(weight);
	}
}

/* Any bits make valid blocks, once their scales are finite. */
static void
fill_blocks(Maker *maker, const Matrix *matrix, float size, char *data)
{
	WeightFormat format = repack_describe(matrix).format;
	int bits = format.has_table ? 8 : format.low_bits + format.high_bits;
	size_t bytes = matrix->rows * matrix->row_bytes;

	size /= (float) ((1 << (bits - 1)) * (format.has_factors ? 32 : 1));
	for (size_t at = 0; at < bytes; at += sizeof(uint32_t))
		*(uint32_t *) (data + at) = synthetic_bits(&maker->seed);
	for (size_t at = repack_scale_place(matrix->type); at < bytes;
		 at += tensor_type_info(matrix->type)->block_bytes)
		for (int i = 0; i <= format.has_offsets; i++)
			((Half *) (data + at))[i] = float_to_half(synthetic_float(&maker->seed) * size);
}

static Matrix
make_matrix(Maker *maker, TensorType type, int columns, int rows)
{
	Matrix matrix = {.scale = 1, .type = type, .rows = rows, .columns = columns};
	float size = 3 / sqrtf((float) columns);
	char *data;

	matrix.row_bytes = tensor_row_bytes(type, columns);
	matrix.data = data = take(maker, 1, ROUND_UP(rows * matrix.row_bytes, sizeof(uint32_t)));
	if (data != NULL)
		(tensor_type_is_float(type) ? fill_floats : fill_blocks)(maker, &matrix, size, data);
	if (maker->shape->biases)
		matrix.bias = make_vector(maker, rows, 0);
	return matrix;
}

static void
make_norms(Maker *maker, Layer *layer)
{
	const Architecture *architecture = maker->model->config.architecture;
	int width = maker->shape->width;

	layer->attention_norm = make_norm(maker, width);
	if (architecture->norms != NORMS_SHARED)
		layer->ffn_norm = make_norm(maker, width);
	if (architecture->norms == NORMS_AROUND)
	{
		layer->attention_post_norm = make_norm(maker, width);
		layer->ffn_post_norm = make_norm(maker, width);
	}
	if (architecture->qk_norm)
	{
		layer->query_norm = make_norm(maker, maker->shape->head_size);
		layer->key_norm = make_norm(maker, maker->shape->head_size);
	}
}

static void
make_layer(Maker *maker, Layer *layer, bool is_second)
{
	const SyntheticShape *shape = maker->shape;
	const Architecture *architecture = maker->model->config.architecture;
	TensorType varying = is_second ? shape->finer_type : shape->type;
	int query_width = shape->nheads * shape->head_size;
	int kv_width = shape->nkv_heads * shape->head_size;

	layer->window = is_second ? shape->window : 0;
	layer->rope = layer->window > 0 ? ROPE_LOCAL : ROPE_GLOBAL;
	if (architecture->learned_positions)
		layer->rope = ROPE_NONE;
	make_norms(maker, layer);
	layer->query = make_matrix(maker, shape->type, shape->width, query_width);
	layer->key = make_matrix(maker, shape->type, shape->width, kv_width);
	layer->value = make_matrix(maker, varying, shape->width, kv_width);
	layer->attention_output = make_matrix(maker, shape->type, query_width, shape->width);
	if (!architecture->ungated)
		layer->gate = make_matrix(maker, shape->type, shape->width, shape->ffn_width);
	layer->up = make_matrix(maker, shape->type, shape->width, shape->ffn_width);
	layer->down = make_matrix(maker, varying, shape->ffn_width, shape->width);
	layer->down.scale = 0.75f;
}

static Rope
make_rope(Maker *maker, double log_base)
{
	int npairs = maker->model->config.rope_size / 2;
	double *turns = take(maker, npairs, sizeof(double));

	for (int pair = 0; turns != NULL && pair < npairs; pair++)
		turns[pair] = portable_exp2(-log_base * pair / npairs) / (2 * PORTABLE_PI);
	return (Rope){.turns = turns, .magnitude = 1};
}

static void
set_config(ModelConfig *config, const SyntheticShape *shape)
{
	const Architecture *architecture = config->architecture;

	config->nlayers = shape->nlayers;
	config->width = shape->width;
	config->ffn_width = shape->ffn_width;
	config->nheads = shape->nheads;
	config->nkv_heads = shape->nkv_heads;
	config->head_size = shape->head_size;
	/* As in Phi-2, only a part of the head turns where the norm is shared. */
	config->rope_size = shape->head_size / (architecture->norms == NORMS_SHARED ? 4 : 2) * 2;
	config->vocabulary = shape->vocabulary;
	config->context_length = architecture->is_encoder ? ENCODER_MAX_TOKENS : CONTEXT_LENGTH;
	config->norm_epsilon = 1e-5f;
	config->score_divisor = sqrt(shape->head_size);
	config->logit_cap = shape->logit_cap;
	config->is_for_embedding = architecture->is_encoder;
}

bool
synthetic_model(Model *model, const SyntheticShape *shape, InferError *err)
{
	Maker maker = {.shape = shape, .model = model, .seed = 1, .err = err};

	*model = (Model){.config.architecture = architecture_named(slice_of(shape->architecture), err)};
	if (model->config.architecture == NULL ||
		(model->layers = take(&maker, shape->nlayers, sizeof(Layer))) == NULL)
		return false;
	set_config(&model->config, shape);
	model->ropes[ROPE_GLOBAL] = make_rope(&maker, 19);
	if (shape->window > 0)
		model->ropes[ROPE_LOCAL] = make_rope(&maker, 13);
	for (int i = 0; i < shape->nlayers; i++)
	{
		if (i < 2)
			make_layer(&maker, &model->layers[i], i == 1);
		else
			model->layers[i] = model->layers[i - 2];
		model->layers[i].index = i;
	}
	model->output_norm = make_norm(&maker, shape->width);
	model->embedding.tokens =
		make_matrix(&maker, shape->finer_type, shape->width, shape->vocabulary);
	if (!model->config.is_for_embedding)
		model->head = model->embedding.tokens;
	return !maker.failed;
}
