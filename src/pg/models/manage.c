/*
 * manage.c
 *		The SQL functions that add, change, load and drop models.
 *
 * Their EXECUTE privilege is the right to manage models.  directory_lock() is always taken before
 * catalog_lock().
 */
#include "postgres.h"

#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#include "pg/call/job.h"
#include "pg/management.h"
#include "pg/models/directory.h"
#include "pg/models/examine.h"
#include "pg/models/files.h"
#include "pg/models/import.h"
#include "pg/models/lookup.h"
#include "pg/models/model_options.h"
#include "pg/models/orphans.h"
#include "pg/options.h"
#include "pg/report.h"
#include "pg/shared.h"

#define DEFAULT_QUANTIZE "q8_0"

static void
check_context_length(const Model *model)
{
	if (model->context_length > model->trained_context)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("\"context_length\" is too long for model \"%s\"", model->name),
						errdetail("The value is %d, but the model was trained for %d tokens.",
								  model->context_length, model->trained_context)));
}

static void
check_draft_model(const Model *model)
{
	if (model->draft_model != NULL && model->is_for_embedding)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("embedding model \"%s\" cannot have a draft model", model->name),
						errdetail("A draft model speeds up only the generation of text.")));
	examine_draft(model);
}

static void
check_model_name(const char *name)
{
	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN)
		ereport(ERROR, (errcode(ERRCODE_INVALID_NAME),
						errmsg("a model's name must have 1 to %d bytes", NAMEDATALEN - 1)));
}

static List *
models_drafted_by(const Model *draft)
{
	List *models = catalog_models();
	ListCell *cell;

	foreach (cell, models)
	{
		const char *name = ((Model *) lfirst(cell))->draft_model;

		if (name == NULL || strcmp(name, draft->name) != 0)
			models = foreach_delete_current(models, cell);
	}
	return models;
}

static void
announce_new_draft(const Model *draft)
{
	ListCell *cell;

	foreach (cell, models_drafted_by(draft))
		ereport(NOTICE,
				(errmsg("model \"%s\" gets the new file of its draft model \"%s\"",
						((Model *) lfirst(cell))->name, draft->name),
				 errdetail("If that has another vocabulary, the model goes on without it.")));
}

/* Puts "model" in the place of "old", if any, and keeps who may call it unless that is given. */
static void
register_model(Model *model, Jsonb *options)
{
	Model *old;

	catalog_lock();
	old = catalog_find(model->name);
	model->is_default = catalog_find_default(model->is_for_embedding) == NULL;
	if (old != NULL)
	{
		model->location = old->location;
		model->is_default |= old->is_default && old->is_for_embedding == model->is_for_embedding;
		model->allowed_role = old->allowed_role;
		files_note_released(old->file);
	}
	model_options_read(options, model);
	check_context_length(model);
	check_draft_model(model);
	orphans_note_change(model);
	catalog_store(model);
	if (old != NULL && strcmp(old->file, model->file) != 0)
		announce_new_draft(model);
}

/* infer_add_model(name, source, quantize, options, replace) */
PG_FUNCTION_INFO_V1(infer_add_model);
Datum
infer_add_model(PG_FUNCTION_ARGS)
{
	Jsonb *options = PG_ARGISNULL(3) ? NULL : PG_GETARG_JSONB_P(3);
	Model model = {
		.name = text_argument(fcinfo, 0, "name"),
		.source = text_argument(fcinfo, 1, "source"),
		.quantize = PG_ARGISNULL(2) ? DEFAULT_QUANTIZE : text_argument(fcinfo, 2, "quantize"),
	};

	/* Whatever can be refused is refused before the long work. */
	require_writable("infer_add_model()");
	check_model_name(model.name);
	check_choice("quantize", model.quantize, number_formats);
	import_check_source(model.source);
	model_options_reset(&model);
	model_options_read(options, &model);
	examine_template(&model);

	directory_lock();
	if (!flag_argument(fcinfo, 4) && catalog_find(model.name) != NULL)
		ereport(ERROR, (errcode(ERRCODE_DUPLICATE_OBJECT),
						errmsg("model \"%s\" already exists", model.name),
						errhint("Pass replace => true to replace it.")));
	import_model(&model);
	register_model(&model, options);
	PG_RETURN_VOID();
}

/* infer_fetch_model(name).  It writes no table, so it works on a standby. */
PG_FUNCTION_INFO_V1(infer_fetch_model);
Datum
infer_fetch_model(PG_FUNCTION_ARGS)
{
	const char *name = text_argument(fcinfo, 0, "name");
	const char *recorded;
	Model *model;

	require_preload();
	directory_lock();
	model = catalog_get(name);
	recorded = model->file;
	import_check_source(model->source);
	import_model(model);
	if (strcmp(model->file, recorded) != 0)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("could not make the file of model \"%s\" again", name),
						errdetail("Its source gives \"%s\", not \"%s\".", model->file, recorded),
						errhint("Add the model again, with replace => true.")));
	PG_RETURN_VOID();
}

/* infer_alter_model(name, options) */
PG_FUNCTION_INFO_V1(infer_alter_model);
Datum
infer_alter_model(PG_FUNCTION_ARGS)
{
	const char *name = text_argument(fcinfo, 0, "name");
	const char *old_template;
	const char *old_draft;
	Model *model;

	require_argument(fcinfo, 1, "options");
	require_writable("infer_alter_model()");
	catalog_lock();
	model = catalog_get(name);
	old_template = model->chat_template;
	old_draft = model->draft_model;
	model_options_read(PG_GETARG_JSONB_P(1), model);
	if (model->chat_template != old_template)
		examine_template(model);
	if (model->draft_model != old_draft)
		check_draft_model(model);
	check_context_length(model);
	orphans_note_change(model);
	catalog_store(model);
	PG_RETURN_VOID();
}

/* infer_set_default_model(name) */
PG_FUNCTION_INFO_V1(infer_set_default_model);
Datum
infer_set_default_model(PG_FUNCTION_ARGS)
{
	const char *name = text_argument(fcinfo, 0, "name");
	bool for_embedding;
	ListCell *cell;

	require_writable("infer_set_default_model()");
	catalog_lock();
	for_embedding = catalog_get(name)->is_for_embedding;
	foreach (cell, catalog_models())
	{
		Model *model = lfirst(cell);

		if (model->is_for_embedding == for_embedding &&
			model->is_default != (strcmp(model->name, name) == 0))
		{
			model->is_default = !model->is_default;
			catalog_store(model);
		}
	}
	PG_RETURN_VOID();
}

static void
stop_drafting(const Model *draft)
{
	ListCell *cell;

	foreach (cell, models_drafted_by(draft))
	{
		Model *model = lfirst(cell);

		ereport(NOTICE, (errmsg("model \"%s\" goes on without its draft model \"%s\"", model->name,
								draft->name)));
		model->draft_model = model->draft_file = NULL;
		catalog_store(model);
	}
}

/* infer_drop_model(name, if_exists) */
PG_FUNCTION_INFO_V1(infer_drop_model);
Datum
infer_drop_model(PG_FUNCTION_ARGS)
{
	const char *name = text_argument(fcinfo, 0, "name");
	Model *model;

	require_writable("infer_drop_model()");
	directory_lock();
	catalog_lock();
	model = flag_argument(fcinfo, 1) ? catalog_find(name) : catalog_get(name);
	if (model == NULL)
		ereport(NOTICE, (errmsg("model \"%s\" does not exist, skipping", name)));
	else
	{
		orphans_note_change(model);
		catalog_delete(model);
		stop_drafting(model);
		files_note_released(model->file);
	}
	PG_RETURN_VOID();
}

static void
load_or_unload(const char *name, bool unload)
{
	const WireRequest load = {.params.kind = WIRE_LOAD};
	JobSpec spec = {.model = name, .unload = unload};
	const Model *model;
	Job *job;

	require_preload();
	model = catalog_get(name);
	orphans_adopt(model);
	spec.key = model_job_key(model, unload ? NULL : &load);
	job = job_submit(&spec, CurrentMemoryContext);
	job_wait(job);
	if (job->state == JOB_FAILED)
		error_raise(job->error, name, NULL);
	job_release(job);
}

/* infer_load_model(name) */
PG_FUNCTION_INFO_V1(infer_load_model);
Datum
infer_load_model(PG_FUNCTION_ARGS)
{
	load_or_unload(text_argument(fcinfo, 0, "name"), false);
	PG_RETURN_VOID();
}

/* infer_unload_model(name) */
PG_FUNCTION_INFO_V1(infer_unload_model);
Datum
infer_unload_model(PG_FUNCTION_ARGS)
{
	load_or_unload(text_argument(fcinfo, 0, "name"), true);
	PG_RETURN_VOID();
}
