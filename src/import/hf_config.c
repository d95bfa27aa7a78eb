/*
 * hf_config.c
 *		A model's config.json, and the GGUF keys that say the same.
 */
#include "import/hf_config.h"

#include <math.h>

/* We run a model only if each of these, where its family has it, is as its default has it. */
static const char *const fixed_settings[] = {
	"add_cross_attention", "attn_logit_softcapping",
	"is_decoder",		   "position_embedding_type",
	"qk_layernorm",		   "scale_attn_by_inverse_layer_idx",
	"scale_attn_weights",  "use_bidirectional_attention",
};

static const char *const copied_settings[][2] = {
	{"attention_multiplier", "attention.scale"},
	{"embedding_multiplier", "embedding_scale"},
	{"residual_multiplier", "residual_scale"},
	{"logits_scaling", "logit_scale"},
	{"final_logit_softcapping", "final_logit_softcapping"},
};

static bool
refuse_variants(const HfConfig *config, const Settings *settings)
{
	const Json *activation = setting(settings, "hidden_act");
	const Json *causal = setting(settings, "is_causal");

	if (activation != NULL &&
		!activation_is_named(config->architecture->activation, activation->text))
		return setting_unsupported(settings, "activation function", activation);
	if (json_is(causal, config->architecture->is_encoder ? JSON_TRUE : JSON_FALSE))
		return setting_unsupported(settings, "is_causal", causal);
	for (size_t i = 0; i < COUNT_OF(fixed_settings); i++)
	{
		const Json *usual = json_get(settings->defaults, fixed_settings[i]);
		const Json *value = setting(settings, fixed_settings[i]);

		if (usual != NULL && value != NULL &&
			(value->kind != usual->kind || !slice_equal(value->text, usual->text)))
			return setting_unsupported(settings, fixed_settings[i], value);
	}
	return true;
}

static bool
read_scale_block(HfConfig *config, const Json *block, InferError *err)
{
	for (size_t i = 0; block != NULL && i < COUNT_OF(config->scale_block); i++)
	{
		int64_t size = 0;

		if (!json_is(block, JSON_ARRAY) || block->count != COUNT_OF(config->scale_block) ||
			!json_to_int(&block->items[i], &size) || size < 1 || size > MAX_SETTING)
			return folder_invalid(err, CONFIG_FILE, "Its \"%s\" is not two sizes.",
								  block->key.data);
		config->scale_block[i] = (int) size;
	}
	return true;
}

/* How the activations were to be quantized does not matter: we have our own way. */
static bool
read_quantization(HfConfig *config, const Settings *settings, const Json *quantization)
{
	const Json *method = json_get(quantization, "quant_method");
	const Json *groups = json_get(quantization, "config_groups");
	const Json *group = json_is(groups, JSON_OBJECT) && groups->count > 0 ? groups->items : NULL;

	if (quantization == NULL || json_is_string(method, "fp8") ||
		json_is_string(method, "fbgemm_fp8"))
		return read_scale_block(config, folder_setting(quantization, "weight_block_size"),
								settings->err);
	if (json_is_string(method, "compressed-tensors") &&
		json_is_string(json_get(json_get(group, "weights"), "type"), "float") &&
		!json_is_string(json_get(quantization, "format"), "nvfp4-pack-quantized"))
		return read_scale_block(
			config, folder_setting(json_get(group, "weights"), "block_structure"), settings->err);
	setting_unsupported(settings, "quantization method", method);
	return infer_hint(settings->err,
					  "Use the model's unquantized or FP8 weights, or a GGUF file of it.");
}

static bool
read_heads(HfConfig *config, const Settings *settings)
{
	if (!setting_count(settings, "num_attention_heads", REQUIRED, MAX_SETTING, &config->nheads) ||
		!setting_count(settings, "num_key_value_heads", config->nheads, config->nheads,
					   &config->nkv_heads) ||
		!setting_count(settings, "head_dim", config->width / config->nheads, MODEL_MAX_HEAD_SIZE,
					   &config->head_size))
		return false;
	return config->nheads % config->nkv_heads == 0 ||
		   folder_invalid(settings->err, CONFIG_FILE,
						  "Its %d heads cannot share %d key-value heads.", config->nheads,
						  config->nkv_heads);
}

static bool
read_shape(HfConfig *config, const Settings *settings)
{
	return setting_count(settings, "num_hidden_layers", REQUIRED, MODEL_MAX_LAYERS,
						 &config->nlayers) &&
		   setting_count(settings, "hidden_size", REQUIRED, MAX_SETTING / 4, &config->width) &&
		   setting_count(settings, "intermediate_size",
						 setting_applies(settings, "n_inner") ? 4 * config->width : REQUIRED,
						 MAX_SETTING, &config->ffn_width) &&
		   read_heads(config, settings) &&
		   setting_count(settings, "vocab_size", REQUIRED, MAX_VOCABULARY, &config->vocabulary) &&
		   setting_count(settings, "max_position_embeddings", 2048, MAX_SETTING,
						 &config->context_length) &&
		   setting_count(settings, "type_vocab_size", 2, MAX_VOCABULARY, &config->nsegments) &&
		   hf_rope_read_size(config, settings);
}

static bool
put_shape(const HfConfig *config, const Settings *settings)
{
	double epsilon;

	if (!setting_real(settings, "rms_norm_eps", 1e-6, &epsilon))
		return false;
	gguf_put_string(settings->writer, "general.architecture", slice_of(settings->architecture));
	put_count(settings, "block_count", config->nlayers);
	put_count(settings, "context_length", config->context_length);
	put_count(settings, "embedding_length", config->width);
	put_count(settings, "feed_forward_length", config->ffn_width);
	put_count(settings, "attention.head_count", config->nheads);
	put_count(settings, "attention.head_count_kv", config->nkv_heads);
	put_count(settings, "attention.key_length", config->head_size);
	put_count(settings, "attention.value_length", config->head_size);
	if (config->rope_size > 0)
		put_count(settings, "rope.dimension_count", config->rope_size);
	put_count(settings, "vocab_size", config->vocabulary);
	put_real(settings,
			 config->architecture->layer_norm ? "attention.layer_norm_epsilon"
											  : "attention.layer_norm_rms_epsilon",
			 epsilon);
	if (config->architecture->is_encoder)
	{
		put_flag(settings, "attention.causal", false);
		gguf_put_uint32(settings->writer, "tokenizer.ggml.token_type_count", config->nsegments);
	}
	return true;
}

static bool
convert_scales(const Settings *settings)
{
	double scalar;

	for (size_t i = 0; i < COUNT_OF(copied_settings); i++)
		if (setting_applies(settings, copied_settings[i][0]) &&
			!copy_real(settings, copied_settings[i][0], copied_settings[i][1]))
			return false;
	if (!setting_applies(settings, "query_pre_attn_scalar"))
		return true;
	if (!setting_real(settings, "query_pre_attn_scalar", REQUIRED, &scalar))
		return false;
	put_real(settings, "attention.scale", 1 / sqrt(scalar));
	return true;
}

/* NULL if the setting is absent. */
static bool
list_of_layers(const HfConfig *config, const Settings *settings, const char *key, const Json **list)
{
	*list = setting(settings, key);
	return *list == NULL ||
		   (json_is(*list, JSON_ARRAY) && (*list)->count >= (size_t) config->nlayers) ||
		   folder_invalid(settings->err, CONFIG_FILE, "Its \"%s\" does not list %d layers.", key,
						  config->nlayers);
}

/* In spite of its name, the list has a 1 for each layer that has RoPE. */
static bool
convert_rope_layers(const HfConfig *config, const Settings *settings, bool *rotates)
{
	const Json *list;
	int period;

	if (!setting_applies(settings, "no_rope_layer_interval"))
		return true;
	if (!list_of_layers(config, settings, "no_rope_layers", &list) ||
		!setting_count(settings, "no_rope_layer_interval", REQUIRED, MAX_SETTING, &period))
		return false;
	for (int layer = 0; layer < config->nlayers; layer++)
	{
		int64_t flag = (layer + 1) % period;

		if (list != NULL && !json_to_int(&list->items[layer], &flag))
			return setting_unsupported(settings, "no_rope_layers", &list->items[layer]);
		rotates[layer] = flag != 0;
	}
	put_flags(settings, "attention.rope_pattern", rotates, config->nlayers);
	return true;
}

static bool
find_sliding_layers(const HfConfig *config, const Settings *settings, const bool *rotates,
					bool *slides)
{
	WindowRule rule = config->family->windows;
	int64_t first = 0;
	const Json *types;
	int period;

	if (!list_of_layers(config, settings, "layer_types", &types) ||
		!setting_count(settings, "sliding_window_pattern", 6, MAX_SETTING, &period))
		return false;
	json_to_int(setting(settings, "max_window_layers"), &first);
	for (int layer = 0; layer < config->nlayers; layer++)
	{
		const Json *type = types != NULL ? &types->items[layer] : NULL;

		slides[layer] = type != NULL				 ? json_is_string(type, "sliding_attention")
						: rule == WINDOW_PERIODIC	 ? (layer + 1) % period != 0
						: rule == WINDOW_LATE_LAYERS ? layer >= first
													 : !rotates[layer];
		if (type != NULL && !slides[layer] && !json_is_string(type, "full_attention"))
			return setting_unsupported(settings, "layer type", type);
	}
	return true;
}

static bool
convert_layer_kinds(const HfConfig *config, const Settings *settings)
{
	bool rotates[MODEL_MAX_LAYERS] = {0};
	bool slides[MODEL_MAX_LAYERS];
	int window;

	if (!convert_rope_layers(config, settings, rotates))
		return false;
	if (config->family->windows == WINDOW_NEVER || setting(settings, "sliding_window") == NULL ||
		(setting_applies(settings, "use_sliding_window") &&
		 !json_is(setting(settings, "use_sliding_window"), JSON_TRUE)))
		return true;
	if (!setting_count(settings, "sliding_window", REQUIRED, MAX_SETTING, &window))
		return false;
	put_count(settings, "attention.sliding_window", window);
	if (config->family->windows == WINDOW_EVERYWHERE && setting(settings, "layer_types") == NULL)
		return true;
	if (!find_sliding_layers(config, settings, rotates, slides))
		return false;
	put_flags(settings, "attention.sliding_window_pattern", slides, config->nlayers);
	return true;
}

bool
hf_config_convert(HfConfig *config, Folder *folder, const Json *json, GgufWriter *writer,
				  InferError *err)
{
	const Family *family = family_of(json, err);
	/* A model that also sees images keeps its language model's settings apart. */
	const Json *text = folder_setting(json, "text_config");
	Settings settings = {text != NULL ? text : json, .writer = writer, .err = err};

	if (family == NULL)
		return false;
	*config = (HfConfig){
		.family = family,
		.architecture = architecture_named(slice_of(family->architecture), err),
		.needs_head = json_is(json_get(settings.json, "tie_word_embeddings"), JSON_FALSE),
	};
	settings.architecture = family->architecture;
	settings.defaults = json_parse(slice_of(family->defaults), "the defaults", &folder->arena, err);
	return settings.defaults != NULL && config->architecture != NULL &&
		   read_quantization(config, &settings, folder_setting(json, "quantization_config")) &&
		   refuse_variants(config, &settings) && read_shape(config, &settings) &&
		   put_shape(config, &settings) && hf_rope_convert(config, &settings) &&
		   convert_scales(&settings) && convert_layer_kinds(config, &settings) &&
		   hf_pooling_convert(config, folder, &settings);
}

uint64_t
hf_config_extent(const HfConfig *config, Extent extent)
{
	uint64_t head_size = config->head_size;
	const uint64_t extents[] = {
		[EXTENT_NONE] = 0,
		[EXTENT_WIDTH] = config->width,
		[EXTENT_FFN] = config->ffn_width,
		[EXTENT_GATE_AND_UP] = 2 * (uint64_t) config->ffn_width,
		[EXTENT_HEAD] = head_size,
		[EXTENT_QUERIES] = head_size * config->nheads,
		[EXTENT_KEYS] = head_size * config->nkv_heads,
		[EXTENT_QKV] = head_size * config->nheads + 2 * head_size * config->nkv_heads,
		[EXTENT_VOCABULARY] = config->vocabulary,
		[EXTENT_POSITIONS] = config->context_length,
		[EXTENT_SEGMENTS] = config->nsegments,
	};

	return extents[extent];
}
