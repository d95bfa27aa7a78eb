/*
 * model_options.c
 *		The keys of a model's "options".  For each, null restores the default.
 */
#include "postgres.h"

#include "utils/acl.h"

#include "pg/models/model_options.h"
#include "pg/options.h"

#define DEFAULT_KV_TYPE "f16"
#define DEFAULT_KV_WINDOW 128
#define DEFAULT_GPU_LAYERS (-1)
#define KV_WINDOW_STEP 32
#define MAX_KV_WINDOW 4096

const char *const number_formats[] = {"f16", "q8_0", "q4_0", NULL};

static void
read_context_length(const Option *option, const JsonbValue *value, void *field)
{
	*(int32 *) field =
		value->type == jbvNull
			? 0
			: check_integer(option->name, option_integer(option, value), 1, PG_INT32_MAX);
}

static void
read_kv_type(const Option *option, const JsonbValue *value, void *field)
{
	char *type = value->type == jbvNull ? DEFAULT_KV_TYPE : option_string(option, value);

	check_choice(option->name, type, number_formats);
	*(char **) field = type;
}

static void
read_kv_window(const Option *option, const JsonbValue *value, void *field)
{
	int32 window = value->type == jbvNull ? DEFAULT_KV_WINDOW : option_integer(option, value);

	if (window > MAX_KV_WINDOW || window % KV_WINDOW_STEP != 0)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				 errmsg("invalid value for \"%s\": %d", option->name, window),
				 errhint("Use a multiple of %d from 0 to %d.", KV_WINDOW_STEP, MAX_KV_WINDOW)));
	*(int32 *) field = window;
}

static void
read_template(const Option *option, const JsonbValue *value, void *field)
{
	char *template = value->type == jbvNull ? NULL : option_string(option, value);

	if (template != NULL && template[0] == '\0')
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("option \"%s\" must not be empty", option->name),
						errhint("Use null for the model's own template.")));
	*(char **) field = template;
}

static void
read_role(const Option *option, const JsonbValue *value, void *field)
{
	char *role = value->type == jbvNull ? NULL : option_string(option, value);

	if (role != NULL)
		(void) get_role_oid(role, false);
	*(char **) field = role;
}

static void
read_draft_model(const Option *option, const JsonbValue *value, void *whole)
{
	Model *model = whole;

	model->draft_model = value->type == jbvNull ? NULL : option_string(option, value);
	model->draft_file = NULL;
	if (model->draft_model == NULL)
		return;
	if (strcmp(model->draft_model, model->name) == 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("model \"%s\" cannot be its own draft model", model->name),
						errhint("Use a smaller model of the same family.")));
	model->draft_file = catalog_get(model->draft_model)->file;
}

static void
read_gpu_layers(const Option *option, const JsonbValue *value, void *field)
{
	*(int32 *) field = value->type == jbvNull ? DEFAULT_GPU_LAYERS : option_integer(option, value);
}

static const Option model_options[] = {
	{"context_length", read_context_length, offsetof(Model, context_length)},
	{"kv_type", read_kv_type, offsetof(Model, kv_type)},
	{"kv_recent_window", read_kv_window, offsetof(Model, kv_recent_window)},
	{"chat_template", read_template, offsetof(Model, chat_template)},
	{"allowed_role", read_role, offsetof(Model, allowed_role)},
	{"draft_model", read_draft_model, 0},
	{"gpu_layers", read_gpu_layers, offsetof(Model, gpu_layers)},
	{NULL},
};

void
model_options_reset(Model *model)
{
	const JsonbValue null = {.type = jbvNull};

	for (const Option *option = model_options; option->name != NULL; option++)
		option->read(option, &null, (char *) model + option->offset);
}

void
model_options_read(Jsonb *options, Model *model)
{
	if (options != NULL)
		options_read(options, model_options, model);
}
