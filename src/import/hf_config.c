/*
 * hf_config.c
 *		A model's config.json, and the GGUF keys that say the same.
 *
 * A setting that is left out has the value that transformers gives it.
 */
#include "import/hf_config.h"

#include <float.h>

#include "import/folder.h"
#include "kernels/portable_math.h"
#include "model/model.h"

#define MAX_COUNT (1 << 30)
#define MAX_LAYERS 4096
#define MAX_VOCABULARY (1 << 22)
#define REQUIRED 0

/* Reads an integer from 1 to max, which may be written as 8192.0. */
static bool
read_count(const Json *object, const char *key, int fallback, int max, int *out, InferError *err)
{
	const Json *value = folder_setting(object, key);
	double number = fallback;

	if (value == NULL && fallback == REQUIRED)
		return folder_invalid(err, CONFIG_FILE, "It has no \"%s\".", key);
	if ((value != NULL && !json_to_double(value, &number)) || number < 1 || number > max ||
		number != (int) number)
		return folder_invalid(err, CONFIG_FILE, "Its \"%s\" is not an integer from 1 to %d.", key,
							  max);
	*out = (int) number;
	return true;
}

static bool
read_real(const Json *object, const char *key, double fallback, double *out, InferError *err)
{
	const Json *value = folder_setting(object, key);

	*out = fallback;
	if ((value != NULL && !json_to_double(value, out)) || *out < FLT_MIN || *out > FLT_MAX)
		return folder_invalid(err, CONFIG_FILE, "Its \"%s\" is not a positive number.", key);
	return true;
}

static bool
unsupported(const char *what, const Json *value, InferError *err)
{
	infer_fail(err, INFER_ERR_UNSUPPORTED, "%s \"%.*s\" is not supported", what,
			   SLICE_ARGS(value != NULL && value->text.data != NULL ? value->text : slice_of("?")));
	return infer_detail(err, "The model's " CONFIG_FILE " asks for it.");
}

static bool
refuse_variants(const Json *json, InferError *err)
{
	const Json *quantization = folder_setting(json, "quantization_config");
	const Json *activation = folder_setting(json, "hidden_act");

	if (quantization != NULL)
	{
		unsupported("quantization method", json_get(quantization, "quant_method"), err);
		return infer_hint(err, "Use the model's unquantized weights, or a GGUF file of it.");
	}
	if (activation != NULL && !json_is_string(activation, "silu") &&
		!json_is_string(activation, "swish"))
		return unsupported("activation function", activation, err);
	return true;
}

static bool
read_shape(HfConfig *config, const Json *json, InferError *err)
{
	if (!read_count(json, "num_hidden_layers", REQUIRED, MAX_LAYERS, &config->nlayers, err) ||
		!read_count(json, "hidden_size", REQUIRED, MAX_COUNT, &config->width, err) ||
		!read_count(json, "intermediate_size", REQUIRED, MAX_COUNT, &config->ffn_width, err) ||
		!read_count(json, "num_attention_heads", REQUIRED, MAX_COUNT, &config->nheads, err) ||
		!read_count(json, "num_key_value_heads", config->nheads, config->nheads, &config->nkv_heads,
					err) ||
		!read_count(json, "head_dim", config->width / config->nheads, MODEL_MAX_HEAD_SIZE,
					&config->head_size, err) ||
		!read_count(json, "vocab_size", REQUIRED, MAX_VOCABULARY, &config->vocabulary, err) ||
		!read_count(json, "max_position_embeddings", 2048, MAX_COUNT, &config->context_length, err))
		return false;
	if (config->head_size % 2 != 0)
		return folder_invalid(err, CONFIG_FILE, "Its heads have the odd size %d.",
							  config->head_size);
	if (config->nheads % config->nkv_heads != 0)
		return folder_invalid(err, CONFIG_FILE, "Its %d heads cannot share %d key-value heads.",
							  config->nheads, config->nkv_heads);
	return true;
}

static bool
read_llama3_scaling(HfRope *rope, const Json *scaling, InferError *err)
{
	rope->scaling = SCALING_LLAMA3;
	if (!read_real(scaling, "factor", 8, &rope->factor, err) ||
		!read_real(scaling, "low_freq_factor", 1, &rope->low_turns, err) ||
		!read_real(scaling, "high_freq_factor", 4, &rope->high_turns, err) ||
		!read_count(scaling, "original_max_position_embeddings", 8192, MAX_COUNT,
					&rope->original_context, err))
		return false;
	return rope->low_turns <= rope->high_turns ||
		   folder_invalid(err, CONFIG_FILE, "Its \"low_freq_factor\" exceeds the high one.");
}

static bool
read_scaling(HfRope *rope, const Json *scaling, InferError *err)
{
	const Json *type = folder_setting(scaling, "rope_type");

	if (type == NULL)
		type = folder_setting(scaling, "type");
	if (type == NULL || json_is_string(type, "default"))
		return true;
	if (json_is_string(type, "llama3"))
		return read_llama3_scaling(rope, scaling, err);
	if (json_is_string(type, "linear"))
	{
		rope->scaling = SCALING_LINEAR;
		return read_real(scaling, "factor", REQUIRED, &rope->factor, err);
	}
	unsupported("RoPE scaling", type, err);
	return infer_hint(err, "Use a model with linear or llama3 scaling, or none.");
}

static bool
refuse_partial_rope(const Json *object, InferError *err)
{
	const Json *share = folder_setting(object, "partial_rotary_factor");
	double number;

	return share == NULL || (json_to_double(share, &number) && number == 1) ||
		   unsupported("partial_rotary_factor", share, err);
}

/* Newer files gather in rope_parameters what older ones keep in rope_theta and rope_scaling. */
static bool
read_rope(HfRope *rope, const Json *json, InferError *err)
{
	const Json *scaling = folder_setting(json, "rope_scaling");
	const Json *parameters = folder_setting(json, "rope_parameters");

	if (scaling == NULL)
		scaling = parameters;
	if (scaling != NULL && !json_is(scaling, JSON_OBJECT))
		return folder_invalid(err, CONFIG_FILE, "Its \"%s\" is not an object.", scaling->key.data);
	return read_real(json, "rope_theta", 10000, &rope->base, err) &&
		   read_real(parameters, "rope_theta", rope->base, &rope->base, err) &&
		   read_real(scaling, "rope_theta", rope->base, &rope->base, err) &&
		   refuse_partial_rope(json, err) && refuse_partial_rope(scaling, err) &&
		   read_scaling(rope, scaling, err);
}

bool
hf_config_read(HfConfig *config, const Json *json, InferError *err)
{
	*config = (HfConfig){
		.family = family_of(json, err),
		.needs_head = json_is(json_get(json, "tie_word_embeddings"), JSON_FALSE),
	};
	return config->family != NULL && refuse_variants(json, err) && read_shape(config, json, err) &&
		   read_real(json, "rms_norm_eps", 1e-6, &config->norm_epsilon, err) &&
		   read_rope(&config->rope, json, err);
}

typedef struct Key
{
	char text[96];
} Key;

static const char *
key_for(const HfConfig *config, const char *name, Key *key)
{
	infer_set_text(key->text, sizeof key->text, "%s.%s", config->family->architecture, name);
	return key->text;
}

void
hf_config_write(const HfConfig *config, GgufWriter *writer)
{
	const struct
	{
		const char *name;
		int value;
	} counts[] = {
		{"block_count", config->nlayers},
		{"context_length", config->context_length},
		{"embedding_length", config->width},
		{"feed_forward_length", config->ffn_width},
		{"attention.head_count", config->nheads},
		{"attention.head_count_kv", config->nkv_heads},
		{"attention.key_length", config->head_size},
		{"attention.value_length", config->head_size},
		{"rope.dimension_count", config->head_size},
		{"vocab_size", config->vocabulary},
	};
	Key key;

	gguf_put_string(writer, "general.architecture", slice_of(config->family->architecture));
	for (size_t i = 0; i < COUNT_OF(counts); i++)
		gguf_put_uint32(writer, key_for(config, counts[i].name, &key), counts[i].value);
	gguf_put_float(writer, key_for(config, "attention.layer_norm_rms_epsilon", &key),
				   (float) config->norm_epsilon);
	gguf_put_float(writer, key_for(config, "rope.freq_base", &key), (float) config->rope.base);
	if (config->rope.scaling == SCALING_LINEAR)
	{
		gguf_put_string(writer, key_for(config, "rope.scaling.type", &key), slice_of("linear"));
		gguf_put_float(writer, key_for(config, "rope.scaling.factor", &key),
					   (float) config->rope.factor);
	}
}

uint64_t
hf_config_extent(const HfConfig *config, Extent extent)
{
	const uint64_t extents[] = {
		[EXTENT_NONE] = 0,
		[EXTENT_WIDTH] = config->width,
		[EXTENT_FFN] = config->ffn_width,
		[EXTENT_QUERIES] = (uint64_t) config->nheads * config->head_size,
		[EXTENT_KEYS] = (uint64_t) config->nkv_heads * config->head_size,
		[EXTENT_VOCABULARY] = config->vocabulary,
	};

	return extents[extent];
}

float
hf_config_rope_divisor(const HfConfig *config, int pair)
{
	const HfRope *rope = &config->rope;
	double frequency = portable_exp2(-portable_log2(rope->base) * 2 * pair / config->head_size);
	double turns = rope->original_context * frequency / (2 * PORTABLE_PI);
	double unscaled;

	if (turns >= rope->high_turns)
		return 1;
	if (turns <= rope->low_turns)
		return (float) rope->factor;
	unscaled = (turns - rope->low_turns) / (rope->high_turns - rope->low_turns);
	return (float) (1 / ((1 - unscaled) / rope->factor + unscaled));
}
