/*
 * hf_settings.c
 *		Reads the settings of a config.json, and puts the keys of an architecture.
 *
 * A setting that is left out has the value that transformers gives it.  One that is null has none.
 */
#include "import/hf_settings.h"

#include <float.h>

/* Llama's name for a setting, and another family's. */
static const char *const spellings[][2] = {
	{"num_hidden_layers", "n_layer"},			{"hidden_size", "n_embd"},
	{"intermediate_size", "n_inner"},			{"num_attention_heads", "n_head"},
	{"max_position_embeddings", "n_positions"}, {"hidden_act", "activation_function"},
	{"hidden_act", "hidden_activation"},		{"rms_norm_eps", "layer_norm_eps"},
	{"rms_norm_eps", "layer_norm_epsilon"},
};

Settings
settings_within(const Settings *settings, const Json *object)
{
	return (Settings){object, NULL, settings->architecture, settings->writer, settings->err};
}

bool
setting_applies(const Settings *settings, const char *key)
{
	return json_get(settings->defaults, key) != NULL;
}

const Json *
setting(const Settings *settings, const char *key)
{
	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		if (strcmp(key, spellings[i][0]) == 0 && setting_applies(settings, spellings[i][1]))
			key = spellings[i][1];
	return folder_setting(json_get(settings->json, key) ? settings->json : settings->defaults, key);
}

bool
setting_count(const Settings *settings, const char *key, int fallback, int max, int *out)
{
	const Json *value = setting(settings, key);
	double number = fallback;

	if (value == NULL && fallback == REQUIRED)
		return folder_invalid(settings->err, CONFIG_FILE, "It has no \"%s\".", key);
	if ((value != NULL && !json_to_double(value, &number)) || number < 1 || number > max ||
		number != (int) number)
		return folder_invalid(settings->err, CONFIG_FILE,
							  "Its \"%s\" is not an integer from 1 to %d.",
							  value != NULL ? value->key.data : key, max);
	*out = (int) number;
	return true;
}

bool
setting_real(const Settings *settings, const char *key, double fallback, double *out)
{
	const Json *value = setting(settings, key);

	*out = fallback;
	if ((value != NULL && !json_to_double(value, out)) || *out < FLT_MIN || *out > FLT_MAX)
		return folder_invalid(settings->err, CONFIG_FILE, "Its \"%s\" is not a positive number.",
							  value != NULL ? value->key.data : key);
	return true;
}

bool
setting_unsupported(const Settings *settings, const char *what, const Json *value)
{
	const char *text = json_is(value, JSON_TRUE)	? "true"
					   : json_is(value, JSON_FALSE) ? "false"
													: "?";

	if (json_is(value, JSON_STRING) || json_is(value, JSON_NUMBER))
		text = value->text.data;
	infer_fail(settings->err, INFER_ERR_UNSUPPORTED, "%s \"%.100s\" is not supported", what, text);
	return infer_detail(settings->err, "The model's " CONFIG_FILE " asks for it.");
}

typedef struct Key
{
	char text[96];
} Key;

static const char *
full_key(const Settings *settings, const char *name, Key *key)
{
	infer_set_text(key->text, sizeof key->text, "%s.%s", settings->architecture, name);
	return key->text;
}

void
put_count(const Settings *settings, const char *key, int value)
{
	gguf_put_uint32(settings->writer, full_key(settings, key, &(Key){0}), value);
}

void
put_real(const Settings *settings, const char *key, double value)
{
	gguf_put_float(settings->writer, full_key(settings, key, &(Key){0}), (float) value);
}

void
put_word(const Settings *settings, const char *key, const char *value)
{
	gguf_put_string(settings->writer, full_key(settings, key, &(Key){0}), slice_of(value));
}

void
put_flag(const Settings *settings, const char *key, bool value)
{
	gguf_put_bool(settings->writer, full_key(settings, key, &(Key){0}), value);
}

void
put_flags(const Settings *settings, const char *key, const bool *values, int count)
{
	gguf_put_array(settings->writer, full_key(settings, key, &(Key){0}), GGUF_BOOL, values, count);
}

bool
copy_real(const Settings *settings, const char *from, const char *to)
{
	double value;

	if (setting(settings, from) == NULL)
		return true;
	if (!setting_real(settings, from, REQUIRED, &value))
		return false;
	put_real(settings, to, value);
	return true;
}
