/*
 * config.c
 *		A model's shape and constants, as its keys and its architecture give them.
 */
#include "model/config.h"

#include <math.h>
#include <stdio.h>

#include "kernels/portable_math.h"

#define MAX_HEADS 1024
#define MAX_WIDTH (1 << 18)
#define MAX_CONTEXT (1 << 26)
#define POOLING_RANK 4
#define COMPANION_HINT "Use the larger GGUF file that it came with."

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

/* For the key that was read last. */
static bool
unsupported(KeyReader *reader, const char *what)
{
	infer_fail(reader->err, INFER_ERR_UNSUPPORTED, "%s is not supported in a %s model", what,
			   reader->prefix);
	infer_detail(reader->err, "Key \"%s\" asks for it.", reader->key);
	return infer_hint(reader->err, "Use a model of that architecture with no additions.");
}

/* Some converters list a size for each layer, even if all are the same. */
static bool
optional_count(KeyReader *reader, const char *suffix, int max, int *out)
{
	const GgufValue *value = gguf_find(reader->gguf, full_key(reader, suffix));
	int64_t first;
	int64_t other;

	if (value == NULL || !value->is_array || value->count == 0 || !gguf_item_int(value, 0, &first))
		return gguf_get_int(reader->gguf, reader->key, 1, max, out, reader->err);
	for (size_t i = 1; i < value->count; i++)
		if (gguf_item_int(value, i, &other) && other != first)
			return unsupported(reader, "a size that differs by layer");
	if (first < 1 || first > max)
		return gguf_corrupt(reader->err, "Key \"%s\" is not from 1 to %d.", reader->key, max);
	*out = (int) first;
	return true;
}

static bool
required_count(KeyReader *reader, const char *suffix, int max, int *out)
{
	return gguf_require(reader->gguf, full_key(reader, suffix), reader->err) &&
		   optional_count(reader, suffix, max, out);
}

/* Absent and 0 both leave the default. */
static bool
optional_float(KeyReader *reader, const char *suffix, float *out)
{
	float value = 0;

	if (!gguf_get_float(reader->gguf, full_key(reader, suffix), &value, reader->err))
		return false;
	if (value > 0)
		*out = value;
	return value >= 0 || gguf_corrupt(reader->err, "Key \"%s\" is not positive.", reader->key);
}

static bool
optional_flag(KeyReader *reader, const char *suffix, bool *out)
{
	return gguf_get_bool(reader->gguf, full_key(reader, suffix), out, reader->err);
}

static bool
natural_number(KeyReader *reader, const char *suffix, int *out)
{
	return gguf_get_int(reader->gguf, full_key(reader, suffix), 0, INT32_MAX, out, reader->err);
}

/* A flag for each layer, or else a period: the flag is off in the last of each so many layers. */
static bool
layer_pattern(KeyReader *reader, const char *suffix, int period, int nlayers, bool *flags)
{
	const GgufValue *value = gguf_find(reader->gguf, full_key(reader, suffix));
	bool is_list = value != NULL && value->is_array;

	if (!is_list && !natural_number(reader, suffix, &period))
		return false;
	for (int layer = 0; layer < nlayers; layer++)
	{
		int64_t flag = period == 0 || (layer + 1) % period != 0;

		if (is_list && (value->count != (size_t) nlayers ||
						(value->type != GGUF_BOOL && !gguf_item_int(value, layer, &flag))))
			return gguf_corrupt(reader->err, "Key \"%s\" is not a flag for each of %d layers.",
								reader->key, nlayers);
		flags[layer] = is_list && value->type == GGUF_BOOL ? value->items[layer] != 0 : flag != 0;
	}
	return true;
}

/* These lie beside models in their repositories, and are easily taken for one. */
static bool
refuse_companions(const Gguf *gguf, InferError *err)
{
	static const char *const kinds[][4] = {
		{"general.type", "adapter", "an adapter", "Merge it into the model that it was made for."},
		{"general.type", "imatrix", "an importance matrix", COMPANION_HINT},
		{"general.architecture", "clip", "an encoder of images or sound", COMPANION_HINT},
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++)
	{
		Slice value = slice_of("");

		if (!gguf_get_string(gguf, kinds[i][0], &value, err))
			return false;
		if (!slice_is(value, kinds[i][1]))
			continue;
		infer_fail(err, INFER_ERR_UNSUPPORTED, "the file is %s, not a language model", kinds[i][2]);
		infer_detail(err, "Its \"%s\" is \"%s\".", kinds[i][0], kinds[i][1]);
		return infer_hint(err, "%s", kinds[i][3]);
	}
	return true;
}

static bool
find_architecture(ModelConfig *config, const Gguf *gguf, InferError *err)
{
	Slice name = {0};

	return gguf_require(gguf, "general.architecture", err) &&
		   gguf_get_string(gguf, "general.architecture", &name, err) &&
		   (config->architecture = architecture_named(name, err)) != NULL;
}

static bool
refuse_key(KeyReader *reader, const char *suffix, double harmless, const char *what)
{
	const GgufValue *value = gguf_find(reader->gguf, full_key(reader, suffix));
	double number;

	return value == NULL ||
		   (!value->is_array && gguf_item_float(value, 0, &number) && number == harmless) ||
		   unsupported(reader, what);
}

/* These change the arithmetic, and no tensor that is left over need show it. */
static bool
refuse_variants(KeyReader *reader, const Architecture *architecture)
{
	bool causal = !architecture->is_encoder;
	Slice activation = {0};

	if (!optional_flag(reader, "attention.causal", &causal))
		return false;
	if (causal == architecture->is_encoder)
		return unsupported(reader, causal ? "causal attention" : "bidirectional attention");
	if (!gguf_get_string(reader->gguf, full_key(reader, "hidden_activation"), &activation,
						 reader->err))
		return false;
	if (activation.len > 0 && !activation_is_named(architecture->activation, activation))
		return unsupported(reader, "another activation function");
	return refuse_key(reader, "expert_count", 0, "a mixture of experts") &&
		   refuse_key(reader, "attn_logit_softcapping", 0, "a cap on attention scores") &&
		   refuse_key(reader, "attention.max_alibi_bias", 0, "ALiBi") &&
		   refuse_key(reader, "attention.temperature_scale", 0, "an attention temperature") &&
		   refuse_key(reader, "rope.scaling.yarn_log_multiplier", 0, "a YaRN multiplier") &&
		   refuse_key(reader, "rope.scaling.yarn_ext_factor", 1, "a YaRN extrapolation factor");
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

static bool
read_scales(KeyReader *reader, ModelConfig *config)
{
	const Architecture *architecture = config->architecture;
	bool by_width = config->nlayers == architecture->layers_scaled_by_width;
	float score_scale = 0;

	config->embedding_scale = architecture->scales_embedding ? sqrtf((float) config->width) : 1;
	config->residual_scale = config->logit_divisor = 1;
	if (!optional_float(reader, "attention.scale", &score_scale))
		return false;
	config->score_divisor = score_scale > 0 ? 1.0 / score_scale
							: by_width		? sqrt((double) config->width / config->nheads)
											: sqrt(config->head_size);
	return optional_float(reader, "embedding_scale", &config->embedding_scale) &&
		   optional_float(reader, "residual_scale", &config->residual_scale) &&
		   optional_float(reader, "logit_scale", &config->logit_divisor) &&
		   optional_float(reader, "final_logit_softcapping", &config->logit_cap);
}

static bool
read_norm_epsilon(KeyReader *reader, ModelConfig *config)
{
	return optional_float(reader,
						  config->architecture->layer_norm ? "attention.layer_norm_epsilon"
														   : "attention.layer_norm_rms_epsilon",
						  &config->norm_epsilon) &&
		   (config->norm_epsilon > 0 ||
			gguf_corrupt(reader->err, "Key \"%s\" is not positive.", reader->key));
}

static bool
read_window(KeyReader *reader, ModelConfig *config)
{
	if (!natural_number(reader, "attention.sliding_window", &config->window))
		return false;
	if (config->window > 0 && config->architecture->is_encoder)
		return unsupported(reader, "a sliding window");
	return config->window == 0 ||
		   layer_pattern(reader, "attention.sliding_window_pattern",
						 config->architecture->global_period, config->nlayers, config->slides);
}

/* Its users often add YaRN to a configuration and leave the context's length as it was. */
static bool
read_yarn(KeyReader *reader, ModelConfig *config)
{
	RopeConfig *rope = &config->rope;
	double stretched = fmin((double) rope->original_context * rope->factor, MAX_CONTEXT);
	float magnitude = (float) (1 + 0.1 * PORTABLE_LN2 * fmax(portable_log2(rope->factor), 0));

	rope->yarn = true;
	rope->fast_turns = 32;
	rope->slow_turns = 1;
	if (!optional_float(reader, "rope.scaling.yarn_beta_fast", &rope->fast_turns) ||
		!optional_float(reader, "rope.scaling.yarn_beta_slow", &rope->slow_turns) ||
		!optional_float(reader, "rope.scaling.yarn_attn_factor", &magnitude))
		return false;
	rope->magnitude *= magnitude;
	config->context_length = MAX_OF(config->context_length, (int) stretched);
	return true;
}

static bool
read_rope_scaling(KeyReader *reader, ModelConfig *config)
{
	RopeConfig *rope = &config->rope;
	Slice type = slice_of("linear");

	rope->factor = rope->magnitude = 1;
	rope->original_context = config->context_length;
	if (!optional_count(reader, "rope.scaling.original_context_length", MAX_CONTEXT,
						&rope->original_context) ||
		!optional_float(reader, "rope.scaling.attn_factor", &rope->magnitude) ||
		!gguf_get_string(reader->gguf, full_key(reader, "rope.scaling.type"), &type, reader->err))
		return false;
	if (slice_is(type, "none"))
		return true;
	if (slice_is(type, "longrope"))
		return gguf_find_tensor(reader->gguf, "rope_factors_long.weight") != NULL ||
			   gguf_corrupt(reader->err, "Tensor \"rope_factors_long.weight\" is missing.");
	if (slice_is(type, "linear") || slice_is(type, "yarn"))
		return optional_float(reader, "rope.scale_linear", &rope->factor) &&
			   optional_float(reader, "rope.scaling.factor", &rope->factor) &&
			   (slice_is(type, "linear") || read_yarn(reader, config));
	infer_fail(reader->err, INFER_ERR_UNSUPPORTED, "RoPE scaling \"%.*s\" is not supported",
			   SLICE_ARGS(type));
	return infer_hint(reader->err, ROPE_SCALING_HINT);
}

static bool
read_rope(KeyReader *reader, ModelConfig *config)
{
	const Architecture *architecture = config->architecture;
	RopeConfig *rope = &config->rope;
	bool rotates = !architecture->learned_positions;

	if (architecture->rope_switch != NULL &&
		!optional_flag(reader, architecture->rope_switch, &rotates))
		return false;
	if (!rotates)
		return true;
	config->rope_size = config->head_size;
	rope->base = architecture->rope_base > 0 ? architecture->rope_base : 10000;
	rope->local_base = architecture->local_rope_base;
	if (!optional_count(reader, "rope.dimension_count", config->head_size, &config->rope_size))
		return false;
	if (config->rope_size % 2 != 0)
		return gguf_corrupt(reader->err, "It rotates an odd number of dimensions.");
	return optional_float(reader, "rope.freq_base", &rope->base) &&
		   optional_float(reader, "rope.freq_base_swa", &rope->local_base) &&
		   layer_pattern(reader, "attention.rope_pattern", architecture->no_rope_period,
						 config->nlayers, config->rotates) &&
		   read_rope_scaling(reader, config);
}

static bool
read_pooling(KeyReader *reader, ModelConfig *config)
{
	bool is_encoder = config->architecture->is_encoder;
	int stated = POOLING_UNSTATED;

	if (!natural_number(reader, "pooling_type", &stated))
		return false;
	if (stated > POOLING_LAST)
		return unsupported(reader, stated == POOLING_RANK ? "reranking" : "an unknown pooling");
	config->is_for_embedding = is_encoder || stated != POOLING_UNSTATED;
	config->pooling = stated != POOLING_UNSTATED ? stated
					  : is_encoder				 ? POOLING_MEAN
												 : POOLING_LAST;
	if (is_encoder)
		config->context_length = MIN_OF(config->context_length, ENCODER_MAX_TOKENS);
	return true;
}

bool
model_read_config(ModelConfig *config, const Gguf *gguf, InferError *err)
{
	KeyReader reader = {.gguf = gguf, .err = err};

	*config = (ModelConfig){0};
	if (!gguf_check_whole(gguf, err) || !refuse_companions(gguf, err) ||
		!find_architecture(config, gguf, err))
		return false;
	reader.prefix = config->architecture->name;
	return refuse_variants(&reader, config->architecture) &&
		   required_count(&reader, "block_count", MODEL_MAX_LAYERS, &config->nlayers) &&
		   required_count(&reader, "embedding_length", MAX_WIDTH, &config->width) &&
		   required_count(&reader, "feed_forward_length", MAX_WIDTH, &config->ffn_width) &&
		   required_count(&reader, "context_length", MAX_CONTEXT, &config->context_length) &&
		   read_norm_epsilon(&reader, config) && read_heads(&reader, config) &&
		   read_scales(&reader, config) && read_window(&reader, config) &&
		   read_rope(&reader, config) && read_pooling(&reader, config);
}
