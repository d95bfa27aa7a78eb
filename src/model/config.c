/*
 * config.c
 *		The architectures that we run, and a model's shape as its keys give it.
 */
#include <stdio.h>

#include "model/model.h"

#define MAX_LAYERS 1024
#define MAX_HEADS 1024
#define MAX_WIDTH (1 << 18)
#define MAX_CONTEXT (1 << 26)

static const Architecture architectures[] = {
	{.name = "llama", .rope_style = ROPE_ADJACENT},
};

/* Reads keys that carry the architecture's name as their prefix. */
typedef struct KeyReader
{
	const Gguf *gguf;
	const char *prefix;
	InferError *err;
	char key[128];
} KeyReader;

static const char *
full_key(KeyReader *reader, const char *suffix)
{
	(void) snprintf(reader->key, sizeof reader->key, "%s.%s", reader->prefix, suffix);
	return reader->key;
}

static bool
optional_count(KeyReader *reader, const char *suffix, int max, int *out)
{
	return gguf_get_int(reader->gguf, full_key(reader, suffix), 1, max, out, reader->err);
}

static bool
required_count(KeyReader *reader, const char *suffix, int max, int *out)
{
	return gguf_require(reader->gguf, full_key(reader, suffix), reader->err) &&
		   optional_count(reader, suffix, max, out);
}

/* Absent and 0 both leave the default, which must then be positive. */
static bool
positive_float(KeyReader *reader, const char *suffix, float *out)
{
	float value = 0;

	if (!gguf_get_float(reader->gguf, full_key(reader, suffix), &value, reader->err))
		return false;
	if (value != 0)
		*out = value;
	return *out > 0 || gguf_corrupt(reader->err, "Key \"%s\" is not positive.", reader->key);
}

static bool
find_architecture(ModelConfig *config, const Gguf *gguf, InferError *err)
{
	Slice name = {0};

	if (!gguf_require(gguf, "general.architecture", err) ||
		!gguf_get_string(gguf, "general.architecture", &name, err))
		return false;
	for (size_t i = 0; i < COUNT_OF(architectures); i++)
		if (slice_is(name, architectures[i].name))
		{
			config->architecture = &architectures[i];
			return true;
		}
	infer_fail(err, INFER_ERR_UNSUPPORTED, "model architecture \"%.*s\" is not supported",
			   SLICE_ARGS(name));
	return infer_hint(err, "Use a model of the llama architecture, such as SmolLM2.");
}

static bool
check_single_dense_file(KeyReader *reader)
{
	int parts = 0;
	int experts = 0;

	if (!gguf_get_int(reader->gguf, "split.count", 0, INT32_MAX, &parts, reader->err) ||
		!gguf_get_int(reader->gguf, full_key(reader, "expert_count"), 0, INT32_MAX, &experts,
					  reader->err))
		return false;
	if (parts > 1)
	{
		infer_fail(reader->err, INFER_ERR_UNSUPPORTED, "split GGUF files are not supported");
		return infer_hint(reader->err, "Merge the %d parts into one file.", parts);
	}
	if (experts > 0)
	{
		infer_fail(reader->err, INFER_ERR_UNSUPPORTED, "mixtures of experts are not supported");
		return infer_hint(reader->err, "Use a dense model.");
	}
	return true;
}

static bool
read_heads(KeyReader *reader, ModelConfig *config)
{
	if (!required_count(reader, "attention.head_count", MAX_HEADS, &config->nheads))
		return false;
	config->nkv_heads = config->nheads;
	config->head_size = config->width / config->nheads;
	if (!optional_count(reader, "attention.head_count_kv", MAX_HEADS, &config->nkv_heads) ||
		!optional_count(reader, "attention.key_length", MAX_WIDTH, &config->head_size))
		return false;
	if (config->nheads % config->nkv_heads != 0 || config->head_size < 2)
		return gguf_corrupt(reader->err, "It has %d heads of size %d for %d key-value heads.",
							config->nheads, config->head_size, config->nkv_heads);
	if (config->head_size > MODEL_MAX_HEAD_SIZE)
	{
		infer_fail(reader->err, INFER_ERR_UNSUPPORTED, "head size %d is not supported",
				   config->head_size);
		return infer_hint(reader->err, "Use a model with heads of at most %d dimensions.",
						  MODEL_MAX_HEAD_SIZE);
	}
	return true;
}

/* The llama3 rule needs no key: the converter stores its effect as a tensor. */
static bool
read_rope_scaling(KeyReader *reader, ModelConfig *config)
{
	Slice type = slice_of("linear");

	config->rope_scale = 1;
	if (!gguf_get_string(reader->gguf, full_key(reader, "rope.scaling.type"), &type, reader->err))
		return false;
	if (slice_is(type, "none"))
		return true;
	if (slice_is(type, "linear"))
		return positive_float(reader, "rope.scale_linear", &config->rope_scale) &&
			   positive_float(reader, "rope.scaling.factor", &config->rope_scale);
	infer_fail(reader->err, INFER_ERR_UNSUPPORTED, "RoPE scaling \"%.*s\" is not supported",
			   SLICE_ARGS(type));
	return infer_hint(reader->err, "Use a model with linear or llama3 scaling, or none.");
}

static bool
read_rope(KeyReader *reader, ModelConfig *config)
{
	config->rope_size = config->head_size;
	config->rope_base = 10000;
	if (!optional_count(reader, "rope.dimension_count", config->head_size, &config->rope_size))
		return false;
	if (config->rope_size % 2 != 0)
		return gguf_corrupt(reader->err, "It rotates an odd number of dimensions.");
	return positive_float(reader, "rope.freq_base", &config->rope_base) &&
		   read_rope_scaling(reader, config);
}

bool
model_read_config(ModelConfig *config, const Gguf *gguf, InferError *err)
{
	KeyReader reader = {.gguf = gguf, .err = err};

	*config = (ModelConfig){0};
	if (!find_architecture(config, gguf, err))
		return false;
	reader.prefix = config->architecture->name;
	return check_single_dense_file(&reader) &&
		   required_count(&reader, "block_count", MAX_LAYERS, &config->nlayers) &&
		   required_count(&reader, "embedding_length", MAX_WIDTH, &config->width) &&
		   required_count(&reader, "feed_forward_length", MAX_WIDTH, &config->ffn_width) &&
		   required_count(&reader, "context_length", MAX_CONTEXT, &config->context_length) &&
		   positive_float(&reader, "attention.layer_norm_rms_epsilon", &config->norm_epsilon) &&
		   read_heads(&reader, config) && read_rope(&reader, config);
}
