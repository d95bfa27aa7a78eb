/*
 * hf_pooling.c
 *		What sentence-transformers does to a model's states to make an embedding, as GGUF keys.
 */
#include "import/hf_config.h"

#define MODULES_FILE "modules.json"

static const struct
{
	const char *flag; /* in older files */
	const char *name; /* "pooling_mode" in newer ones */
	Pooling pooling;
} modes[] = {
	{"pooling_mode_mean_tokens", "mean", POOLING_MEAN},
	{"pooling_mode_cls_token", "cls", POOLING_FIRST},
	{"pooling_mode_lasttoken", "lasttoken", POOLING_LAST},
};

static bool
unsupported(const char *what, Slice name, const char *file, InferError *err)
{
	infer_fail(err, INFER_ERR_UNSUPPORTED, "%s \"%.*s\" is not supported", what, SLICE_ARGS(name));
	infer_detail(err, "The model's %s asks for it.", file);
	return infer_hint(err, "Use a model whose embedding is the mean of its tokens' states, the "
						   "first or the last.");
}

static Pooling
mode_named(Slice name)
{
	for (size_t i = 0; i < COUNT_OF(modes); i++)
		if (slice_is(name, modes[i].flag) || slice_is(name, modes[i].name))
			return modes[i].pooling;
	return POOLING_UNSTATED;
}

/* Several modes would mean their results side by side. */
static bool
read_mode(const Json *json, const char *file, Pooling *pooling, InferError *err)
{
	for (const Json *member = json->items; member < json->items + json->count; member++)
	{
		Slice name = json_is(member, JSON_STRING) ? member->text : member->key;

		if (!slice_starts_with(member->key, slice_of("pooling_mode")) ||
			json_is(member, JSON_FALSE) || json_is(member, JSON_NULL))
			continue;
		if (*pooling != POOLING_UNSTATED && *pooling != mode_named(name))
			return unsupported("second pooling", name, file, err);
		if ((*pooling = mode_named(name)) == POOLING_UNSTATED)
			return unsupported("pooling", name, file, err);
	}
	return *pooling != POOLING_UNSTATED || folder_invalid(err, file, "It names no pooling.");
}

static bool
read_pooling(Folder *folder, const Json *path, Pooling *pooling, InferError *err)
{
	char file[256];
	const Json *json;

	if (!json_is(path, JSON_STRING) || !source_is_plain_name(path->text))
		return folder_invalid(err, MODULES_FILE, "The path of its pooling is not a plain name.");
	infer_set_text(file, sizeof file, "%s/" CONFIG_FILE, path->text.data);
	if (!folder_read_json(folder, file, &json, err))
		return false;
	if (json != NULL)
		return read_mode(json, file, pooling, err);
	folder_lacks(folder, file, err);
	return infer_hint(err, "Download the model with its subfolders.");
}

/* The last part of a name such as sentence_transformers.models.Pooling. */
static Slice
class_of(const Json *module)
{
	const Json *type = json_get(module, "type");
	const char *name = json_is(type, JSON_STRING) ? type->text.data : "?";
	const char *dot = strrchr(name, '.');

	return slice_of(dot != NULL ? dot + 1 : name);
}

static bool
convert_modules(Folder *folder, const Json *modules, const Settings *settings)
{
	Pooling pooling = POOLING_UNSTATED;

	for (size_t i = 0; json_is(modules, JSON_ARRAY) && i < modules->count; i++)
	{
		const Json *module = &modules->items[i];
		Slice kind = class_of(module);

		/* Our embeddings have unit length whether or not "Normalize" is among them. */
		if (!slice_is(kind, "Transformer") && !slice_is(kind, "Pooling") &&
			!slice_is(kind, "Normalize"))
			return unsupported("sentence-transformers module", kind, MODULES_FILE, settings->err);
		if (slice_is(kind, "Pooling") &&
			!read_pooling(folder, json_get(module, "path"), &pooling, settings->err))
			return false;
	}
	if (pooling == POOLING_UNSTATED)
		return folder_invalid(settings->err, MODULES_FILE, "It lists no pooling.");
	put_count(settings, "pooling_type", pooling);
	return true;
}

bool
hf_pooling_convert(HfConfig *config, Folder *folder, const Settings *settings)
{
	const Json *modules;
	Slice text;

	if (!folder_read_text(folder, MODULES_FILE, &text, settings->err))
		return false;
	config->is_for_embedding = text.data != NULL || config->architecture->is_encoder;
	if (text.data == NULL)
		return true;
	modules = json_parse(text, "file \"" MODULES_FILE "\"", &folder->arena, settings->err);
	return modules != NULL && convert_modules(folder, modules, settings);
}
