/*
 * loader.c
 *		Takes a model's tensors from its file by name, and checks each one's type and shape.
 *
 * Every tensor in the file must be used.  One that is left over stands for arithmetic that we
 * would skip, and the model would then write fluent but wrong text.
 */
#include "model/loader.h"

#include <stdio.h>

#define MAX_TABLE_ROWS (1 << 22)

const GgufTensor *
loader_find(Loader *loader, const char *stem, const char *suffix)
{
	if (loader->layer == OUTSIDE_LAYERS)
		(void) snprintf(loader->name, sizeof loader->name, "%s.%s", stem, suffix);
	else
		(void) snprintf(loader->name, sizeof loader->name, "blk.%d.%s.%s", loader->layer, stem,
						suffix);
	return gguf_find_tensor(loader->gguf, loader->name);
}

/* Checks the tensor that loader_find() has just given, and marks it as used. */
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

static float *
make_vector(Loader *loader, int size)
{
	return arena_alloc(&loader->model->arena, ROUND_UP((size_t) size, BLOCK_SIZE), sizeof(float),
					   loader->err);
}

bool
load_vector(Loader *loader, const char *stem, const char *suffix, int size, const float **out)
{
	const GgufTensor *tensor = loader_find(loader, stem, suffix);
	float *copy;

	if (!claim_tensor(loader, tensor, size, 1) || (copy = make_vector(loader, size)) == NULL)
		return false;
	kernels_dequantize(tensor->type, tensor->data, size, copy);
	*out = copy;
	return true;
}

static bool
load_matrix(Loader *loader, const char *stem, int columns, int rows, Matrix *out)
{
	const GgufTensor *tensor = loader_find(loader, stem, "weight");

	if (!claim_tensor(loader, tensor, columns, rows))
		return false;
	*out = (Matrix){
		.data = tensor->data,
		.scale = 1,
		.type = tensor->type,
		.rows = rows,
		.columns = columns,
		.row_bytes = tensor_row_bytes(tensor->type, columns),
	};
	return true;
}

bool
load_table(Loader *loader, const char *stem, int least, Matrix *out)
{
	const GgufTensor *tensor = loader_find(loader, stem, "weight");
	int rows = tensor != NULL ? (int) MIN_OF(tensor->shape[1], MAX_TABLE_ROWS) : 0;

	return load_matrix(loader, stem, loader->model->config.width, MAX_OF(rows, least), out);
}

bool
load_linear(Loader *loader, const char *stem, int columns, int rows, Matrix *out)
{
	return load_matrix(loader, stem, columns, rows, out) &&
		   (loader_find(loader, stem, "bias") == NULL ||
			load_vector(loader, stem, "bias", rows, &out->bias));
}

/* Each part gets a copy, because each needs its own padding. */
static bool
keep_biases(Loader *loader, Matrix *part, int first)
{
	float *copy;

	if (part->bias == NULL)
		return true;
	if ((copy = make_vector(loader, part->rows)) == NULL)
		return false;
	part->bias = memcpy(copy, part->bias + first, part->rows * sizeof(float));
	return true;
}

bool
loader_split(Loader *loader, Matrix *fused, int rows, Matrix *out)
{
	*out = *fused;
	out->rows = rows;
	fused->rows -= rows;
	fused->data += rows * fused->row_bytes;
	return keep_biases(loader, out, 0) && keep_biases(loader, fused, rows);
}

bool
loader_check_all_used(const Loader *loader)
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
