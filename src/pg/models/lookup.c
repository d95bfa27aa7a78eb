/*
 * lookup.c
 *		From the model that a call names to the engine that runs it.
 *
 * A statement looks each model up once and pins its file, so all its rows get the same model even
 * if another transaction replaces or drops it meanwhile.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/memutils.h"

#include "pg/call/statement.h"
#include "pg/models/directory.h"
#include "pg/models/lookup.h"
#include "pg/models/orphans.h"
#include "pg/settings.h"

typedef struct Resolved
{
	char *name; /* as asked for; NULL for the database's default */
	Model *model;
	Oid allowed_role; /* InvalidOid if the model names none, or one that is gone */
} Resolved;

static struct
{
	MemoryContext context;
	List *entries;
	uint64 statement_epoch;
	uint64 catalog_version;
} cache;

static Model *
read_model(const char *name, bool for_embedding)
{
	Model *model = name != NULL ? catalog_get(name) : catalog_find_default(for_embedding);
	const Model *other;

	if (model != NULL)
		return model;
	other = catalog_find_default(!for_embedding);
	ereport(ERROR,
			(errcode(ERRCODE_UNDEFINED_OBJECT),
			 errmsg("this database has no default %smodel", for_embedding ? "embedding " : ""),
			 other != NULL ? errdetail("Model \"%s\" is for %s, so it serves this function only "
									   "when it is named.",
									   other->name, for_embedding ? "generation" : "embedding")
						   : 0,
			 errhint("Add a model with infer_add_model, or choose one with "
					 "infer_set_default_model.")));
}

/* The file could be removed between reading the row and pinning it, so the row is read again. */
static Model *
read_and_pin_model(const char *name, bool for_embedding)
{
	Model *model = read_model(name, for_embedding);
	const char *pinned;

	do
	{
		pinned = model->file;
		directory_pin_file(pinned);
		model = read_model(name, for_embedding);
	} while (strcmp(model->file, pinned) != 0);
	return model;
}

static void
drop_stale_entries(void)
{
	if (cache.context == NULL)
		cache.context =
			AllocSetContextCreate(TopMemoryContext, "infer models", ALLOCSET_DEFAULT_SIZES);
	if (cache.statement_epoch == statement_epoch() && cache.catalog_version == catalog_version())
		return;
	MemoryContextReset(cache.context);
	cache.entries = NIL;
	cache.statement_epoch = statement_epoch();
	cache.catalog_version = catalog_version();
}

static bool
was_asked_for(const Resolved *entry, const char *name, bool for_embedding)
{
	if (name == NULL)
		return entry->name == NULL && entry->model->is_for_embedding == for_embedding;
	return entry->name != NULL && strcmp(name, entry->name) == 0;
}

static const Resolved *
resolve(const char *name, bool for_embedding)
{
	MemoryContext caller;
	Resolved *entry;
	ListCell *cell;

	drop_stale_entries();
	foreach (cell, cache.entries)
		if (was_asked_for(lfirst(cell), name, for_embedding))
			return lfirst(cell);

	caller = MemoryContextSwitchTo(cache.context);
	entry = palloc0(sizeof(Resolved));
	entry->model = read_and_pin_model(name, for_embedding);
	orphans_adopt(entry->model);
	entry->name = name != NULL ? entry->model->name : NULL;
	if (entry->model->allowed_role != NULL)
		entry->allowed_role = get_role_oid(entry->model->allowed_role, true);
	cache.entries = lappend(cache.entries, entry);
	MemoryContextSwitchTo(caller);
	return entry;
}

static const char *
name_in_setting(bool for_embedding)
{
	const char *name = for_embedding ? settings.embedding_model : settings.model;

	return name[0] != '\0' ? name : NULL;
}

char *
model_default_name(bool for_embedding)
{
	const Model *model;

	if (name_in_setting(for_embedding) != NULL)
		return pstrdup(name_in_setting(for_embedding));
	model = catalog_find_default(for_embedding);
	return model != NULL ? model->name : NULL;
}

const Model *
model_for_call(const char *name, bool for_embedding)
{
	const Resolved *entry =
		resolve(name != NULL ? name : name_in_setting(for_embedding), for_embedding);

	if (entry->model->allowed_role != NULL && !has_privs_of_role(GetUserId(), entry->allowed_role))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied for model \"%s\"", entry->model->name),
						errdetail("Only roles with the privileges of \"%s\" may call it.",
								  entry->model->allowed_role)));
	return entry->model;
}

/* Options that make no difference are left out, so that such models share an engine. */
void
model_engine_key(const Model *model, EngineKey *key)
{
	memset(key, 0, sizeof *key);
	strlcpy(key->file, model->file, sizeof key->file);
	if (model->draft_file != NULL)
		strlcpy(key->draft_file, model->draft_file, sizeof key->draft_file);
	strlcpy(key->kv_type, model->kv_type, sizeof key->kv_type);
	if (strcmp(model->kv_type, "f16") != 0)
		key->kv_recent_window = model->kv_recent_window;
	key->context_length = model->context_length;
	key->gpu_layers = model->gpu_layers;
}

Slice
model_job_key(const Model *model, const WireRequest *request)
{
	size_t len = sizeof(EngineKey) + (request != NULL ? wire_request_size(request) : 0);
	char *key = palloc(len);

	model_engine_key(model, (EngineKey *) key);
	if (request != NULL)
		wire_request_encode(request, key + sizeof(EngineKey));
	return (Slice){key, len};
}
