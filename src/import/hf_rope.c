/*
 * hf_rope.c
 *		The RoPE settings of a config.json, as GGUF keys and tables.
 *
 * Newer files gather in rope_parameters what older ones keep in rope_theta and rope_scaling.  Where
 * layers with a sliding window have a RoPE of their own, it holds an object for each kind of layer.
 */
#include <float.h>
#include <math.h>

#include "import/hf_config.h"
#include "kernels/portable_math.h"

#define ORIGINAL_CONTEXT "original_max_position_embeddings"

typedef struct Rope
{
	HfConfig *config;
	const Settings *outer;
	Settings parameters;
	Settings scaling;
	double base;
} Rope;

static Rope
find_rope(HfConfig *config, const Settings *settings)
{
	const Json *parameters = setting(settings, "rope_parameters");
	const Json *scaling = setting(settings, "rope_scaling");

	if (folder_setting(parameters, "full_attention") != NULL)
		parameters = folder_setting(parameters, "full_attention");
	return (Rope){config, settings, settings_within(settings, parameters),
				  settings_within(settings, scaling != NULL ? scaling : parameters), 0};
}

/* The innermost place that has the setting decides. */
static bool
read_anywhere(const Rope *rope, const char *key, double fallback, double *out)
{
	return setting_real(rope->outer, key, fallback, out) &&
		   setting_real(&rope->parameters, key, *out, out) &&
		   setting_real(&rope->scaling, key, *out, out);
}

bool
hf_rope_read_size(HfConfig *config, const Settings *settings)
{
	const char *key = "partial_rotary_factor";
	Rope rope = find_rope(config, settings);
	double share;

	if (config->architecture->learned_positions)
		return true;
	if (!read_anywhere(&rope, key, 1, &share))
		return false;
	if (share > 1 || (share < 1 && !setting_applies(settings, key)))
		return setting_unsupported(
			settings, key, setting(setting(&rope.scaling, key) ? &rope.scaling : settings, key));
	config->rope_size = (int) (config->head_size * share);
	return (config->rope_size > 0 && config->rope_size % 2 == 0) ||
		   folder_invalid(settings->err, CONFIG_FILE, "It would rotate %d dimensions of a head.",
						  config->rope_size);
}

/* Here it is the outer setting that decides. */
static bool
read_original_context(const Rope *rope, int *out)
{
	return setting_count(&rope->scaling, ORIGINAL_CONTEXT, rope->config->context_length,
						 MAX_SETTING, out) &&
		   setting_count(rope->outer, ORIGINAL_CONTEXT, *out, MAX_SETTING, out);
}

static float *
add_table(HfConfig *config, const char *name)
{
	config->rope_tables[config->nrope_tables].name = name;
	return config->rope_tables[config->nrope_tables++].divisors;
}

static double
natural_log(double x)
{
	return portable_log2(x) * PORTABLE_LN2;
}

static bool
convert_linear(const Rope *rope)
{
	double factor;

	if (!setting_real(&rope->scaling, "factor", REQUIRED, &factor))
		return false;
	put_word(rope->outer, "rope.scaling.type", "linear");
	put_real(rope->outer, "rope.scaling.factor", factor);
	return true;
}

/*
 * Pairs that turn fewer than "low" times in the original context are scaled in full, and those
 * that turn more than "high" times not at all.
 */
static bool
convert_llama3(const Rope *rope)
{
	float *divisors = add_table(rope->config, "rope_freqs.weight");
	int size = rope->config->rope_size;
	double factor;
	double low;
	double high;
	int original;

	if (!setting_real(&rope->scaling, "factor", 8, &factor) ||
		!setting_real(&rope->scaling, "low_freq_factor", 1, &low) ||
		!setting_real(&rope->scaling, "high_freq_factor", 4, &high) ||
		!read_original_context(rope, &original))
		return false;
	if (low > high)
		return folder_invalid(rope->outer->err, CONFIG_FILE,
							  "Its \"low_freq_factor\" exceeds the high one.");
	for (int pair = 0; pair < size / 2; pair++)
	{
		double frequency = portable_exp2(-portable_log2(rope->base) * 2 * pair / size);
		double turns = original * frequency / (2 * PORTABLE_PI);
		double unscaled = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);

		divisors[pair] = (float) (1 / ((1 - unscaled) / factor + unscaled));
	}
	return true;
}

static bool
read_stretch(const Rope *rope, int *original, double *factor)
{
	if (!read_original_context(rope, original) ||
		!setting_real(&rope->scaling, "factor", (double) rope->config->context_length / *original,
					  factor))
		return false;
	put_count(rope->outer, "rope.scaling.original_context_length", *original);
	return true;
}

static bool
convert_yarn(const Rope *rope)
{
	const Settings *scaling = &rope->scaling;
	const Json *multiplier = setting(scaling, "mscale_all_dim");
	double factor;
	int original;

	if (json_is(setting(scaling, "truncate"), JSON_FALSE))
		return setting_unsupported(scaling, "YaRN's truncate", setting(scaling, "truncate"));
	if (multiplier != NULL && setting(scaling, "attention_factor") == NULL)
		return setting_unsupported(scaling, "YaRN's mscale_all_dim", multiplier);
	if (!read_stretch(rope, &original, &factor))
		return false;
	put_word(scaling, "rope.scaling.type", "yarn");
	put_real(scaling, "rope.scaling.factor", factor);
	return copy_real(scaling, "beta_fast", "rope.scaling.yarn_beta_fast") &&
		   copy_real(scaling, "beta_slow", "rope.scaling.yarn_beta_slow") &&
		   copy_real(scaling, "attention_factor", "rope.scaling.yarn_attn_factor");
}

static bool
read_table(const Rope *rope, const char *key, const char *tensor)
{
	const Json *list = setting(&rope->scaling, key);
	float *divisors = add_table(rope->config, tensor);
	size_t npairs = rope->config->rope_size / 2;

	for (size_t pair = 0; pair < npairs; pair++)
	{
		double divisor;

		if (!json_is(list, JSON_ARRAY) || list->count != npairs ||
			!json_to_double(&list->items[pair], &divisor) || divisor < FLT_MIN || divisor > FLT_MAX)
			return folder_invalid(rope->outer->err, CONFIG_FILE,
								  "Its \"%s\" is not %zu positive numbers.", key, npairs);
		divisors[pair] = (float) divisor;
	}
	return true;
}

static bool
convert_longrope(const Rope *rope)
{
	double magnitude = 1;
	double factor;
	int original;

	if (!read_stretch(rope, &original, &factor))
		return false;
	if (factor > 1)
		magnitude = sqrt(1 + natural_log(factor) / natural_log(original));
	if (!setting_real(&rope->scaling, "attention_factor", magnitude, &magnitude))
		return false;
	put_real(rope->outer, "rope.scaling.attn_factor", magnitude);
	return read_table(rope, "long_factor", "rope_factors_long.weight") &&
		   read_table(rope, "short_factor", "rope_factors_short.weight");
}

static const Json *
scaling_type(const Settings *scaling)
{
	const Json *type = setting(scaling, setting(scaling, "rope_type") ? "rope_type" : "type");

	return json_is_string(type, "default") ? NULL : type;
}

static bool
convert_scaling(const Rope *rope)
{
	const Json *type = scaling_type(&rope->scaling);
	/* Early Phi-3 files call longrope "su", or "yarn". */
	bool has_tables = setting(&rope->scaling, "long_factor") != NULL;

	if (type == NULL)
		return true;
	if (json_is_string(type, "linear"))
		return convert_linear(rope);
	if (json_is_string(type, "llama3"))
		return convert_llama3(rope);
	if (json_is_string(type, "yarn"))
		return has_tables ? convert_longrope(rope) : convert_yarn(rope);
	if (json_is_string(type, "longrope") || json_is_string(type, "su"))
		return convert_longrope(rope);
	setting_unsupported(rope->outer, "RoPE scaling", type);
	return infer_hint(rope->outer->err, ROPE_SCALING_HINT);
}

static bool
convert_local_rope(const Settings *settings)
{
	Settings local = settings_within(
		settings, folder_setting(setting(settings, "rope_parameters"), "sliding_attention"));
	double base;

	if (!setting_applies(settings, "rope_local_base_freq"))
		return true;
	if (scaling_type(&local) != NULL)
		return setting_unsupported(settings, "sliding layers' RoPE scaling", scaling_type(&local));
	if (!setting_real(settings, "rope_local_base_freq", REQUIRED, &base) ||
		!setting_real(&local, "rope_theta", base, &base))
		return false;
	put_real(settings, "rope.freq_base_swa", base);
	return true;
}

bool
hf_rope_convert(HfConfig *config, const Settings *settings)
{
	Rope rope = find_rope(config, settings);
	const Json *scaling = rope.scaling.json;

	if (config->rope_size == 0)
		return true;
	if (scaling != NULL && !json_is(scaling, JSON_OBJECT))
		return folder_invalid(settings->err, CONFIG_FILE, "Its \"%s\" is not an object.",
							  scaling->key.data);
	if (!read_anywhere(&rope, "rope_theta", 10000, &rope.base))
		return false;
	put_real(settings, "rope.freq_base", rope.base);
	return convert_scaling(&rope) && convert_local_rope(settings);
}
