/*
 * catalog.c
 *		The table infer_model_catalog, which names this database's models.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"

#include "pg/models/catalog.h"
#include "pg/own_table.h"

#define COLUMN(member, type) OWN_COLUMN(Model, member, type)

static const OwnColumn columns[] = {
	COLUMN(name, TEXTOID),
	COLUMN(is_default, BOOLOID),
	COLUMN(file, TEXTOID),
	COLUMN(source, TEXTOID),
	COLUMN(quantize, TEXTOID),
	COLUMN(revision, TEXTOID),
	COLUMN(sha256, TEXTOID),
	COLUMN(architecture, TEXTOID),
	COLUMN(quantization, TEXTOID),
	COLUMN(size, INT8OID),
	COLUMN(trained_context, INT4OID),
	COLUMN(dimensions, INT4OID),
	COLUMN(is_for_embedding, BOOLOID),
	COLUMN(context_length, INT4OID),
	COLUMN(kv_type, TEXTOID),
	COLUMN(kv_recent_window, INT4OID),
	COLUMN(chat_template, TEXTOID),
	COLUMN(allowed_role, TEXTOID),
	COLUMN(draft_model, TEXTOID),
	COLUMN(gpu_layers, INT4OID),
};

static const OwnTable catalog = OWN_TABLE("infer_model_catalog", Model, columns);

static uint64 version;
static bool has_changes; /* in this transaction */

static Model *
find_by_text(List *models, size_t offset, const char *value)
{
	ListCell *cell;

	foreach (cell, models)
		if (strcmp(*(char **) ((char *) lfirst(cell) + offset), value) == 0)
			return lfirst(cell);
	return NULL;
}

List *
catalog_models(void)
{
	OwnScan scan = own_scan_begin(&catalog, NULL, 0, NULL);
	List *models;
	ListCell *cell;

	/* A statement may call a model for hours, and whoever writes here has catalog_lock(). */
	scan.only_looks = true;
	models = own_scan_rows(scan);
	foreach (cell, models)
	{
		Model *model = lfirst(cell);
		const Model *draft;

		if (model->draft_model != NULL &&
			(draft = find_by_text(models, offsetof(Model, name), model->draft_model)) != NULL)
			model->draft_file = draft->file;
	}
	return models;
}

Model *
catalog_find(const char *name)
{
	return find_by_text(catalog_models(), offsetof(Model, name), name);
}

Model *
catalog_get(const char *name)
{
	Model *model = catalog_find(name);

	if (model == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("model \"%s\" does not exist", name),
				 errhint("The view infer_models lists the models, and infer_add_model adds one.")));
	return model;
}

Model *
catalog_find_default(bool for_embedding)
{
	ListCell *cell;

	foreach (cell, catalog_models())
	{
		Model *model = lfirst(cell);

		if (model->is_default && model->is_for_embedding == for_embedding)
			return model;
	}
	return NULL;
}

bool
catalog_exists(void)
{
	return OidIsValid(own_relation(catalog.name));
}

bool
catalog_is_readable(void)
{
	return own_table_is_usable(&catalog);
}

List *
catalog_named_files(const List *files)
{
	List *models = catalog_exists() ? catalog_models() : NIL;
	List *named = NIL;
	ListCell *cell;

	foreach (cell, files)
		if (find_by_text(models, offsetof(Model, file), lfirst(cell)) != NULL)
			named = lappend(named, lfirst(cell));
	return named;
}

void
catalog_lock(void)
{
	table_close(own_table_open(&catalog, ShareRowExclusiveLock), NoLock);
}

void
catalog_store(Model *model)
{
	own_table_save(&catalog, model);
	has_changes = true;
	version++;
}

void
catalog_delete(Model *model)
{
	own_table_delete(&catalog, model);
	has_changes = true;
	version++;
}

uint64
catalog_version(void)
{
	return version;
}

static void
on_transaction(XactEvent event, void *unused)
{
	has_changes = false;
}

static void
on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB && has_changes)
		version++;
}

void
catalog_install_hooks(void)
{
	RegisterXactCallback(on_transaction, NULL);
	RegisterSubXactCallback(on_subtransaction, NULL);
}
