/*
 * examine.c
 *		Whether we can run a GGUF file, found by loading it as the engine would.
 */
#include "import/examine.h"

#include "text/tokenizer.h"

bool
examine_open(Gguf *gguf, const File *file, InferError *err)
{
	*gguf = (Gguf){0};
	return file_refuse_stand_in(file, err) && gguf_open_fd(gguf, file->fd, err);
}

static bool
check_tokenizer(const Gguf *gguf, int rows, InferError *err)
{
	Tokenizer *tokenizer = tokenizer_load(gguf, err);
	int tokens;

	if (tokenizer == NULL)
		return false;
	tokens = tokenizer_vocabulary(tokenizer)->size;
	tokenizer_free(tokenizer);
	return tokens == rows ||
		   gguf_corrupt(err, "It has %d tokens, but its embedding has %d rows.", tokens, rows);
}

bool
examine_model(const Gguf *gguf, ModelConfig *config, InferError *err)
{
	Model model;

	if (!model_load(&model, gguf, err))
		return false;
	*config = model.config;
	model_free(&model);
	return check_tokenizer(gguf, config->vocabulary, err);
}

const char *
examine_quantization(const Gguf *gguf)
{
	uint64_t weights[TENSOR_TYPE_LIMIT] = {0};
	TensorType most = TENSOR_F32;

	for (size_t i = 0; i < gguf->ntensors; i++)
	{
		const GgufTensor *tensor = &gguf->tensors[i];

		if (slice_starts_with(tensor->name, slice_of("blk.")))
			weights[tensor->type] += tensor_weights(tensor);
		if (weights[tensor->type] > weights[most])
			most = tensor->type;
	}
	return tensor_type_info(most)->name;
}
