/*
 * catalog.c
 *		The table infer_model_catalog, which names this database's models.
 *
 * It is read and written without SQL, so search_path, table privileges and row triggers play no
 * part: the functions that lead here decide who may do what.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "pg/models/catalog.h"

#define EXTENSION_NAME "infer"
#define CATALOG_NAME "infer_model_catalog"

#define COLUMN(member, type) \
	{ \
#member, type, offsetof(Model, member) \
	}

/* In the table's order. */
static const struct
{
	const char *name;
	Oid type;
	size_t offset;
} columns[] = {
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
	COLUMN(context_length, INT4OID),
	COLUMN(kv_type, TEXTOID),
	COLUMN(kv_recent_window, INT4OID),
	COLUMN(chat_template, TEXTOID),
	COLUMN(allowed_role, TEXTOID),
};

#define COLUMNS ((int) lengthof(columns))

static uint64 version;

/* Returns InvalidOid in a database without the extension. */
static Oid
catalog_oid(void)
{
	Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
	Oid oid = InvalidOid;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum(EXTENSION_NAME));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
		oid = get_relname_relid(CATALOG_NAME, ((Form_pg_extension) GETSTRUCT(tuple))->extnamespace);
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return oid;
}

static bool
has_our_columns(TupleDesc row_type)
{
	if (row_type->natts != COLUMNS)
		return false;
	for (int i = 0; i < COLUMNS; i++)
		if (TupleDescAttr(row_type, i)->atttypid != columns[i].type ||
			namestrcmp(&TupleDescAttr(row_type, i)->attname, columns[i].name) != 0)
			return false;
	return true;
}

static Relation
open_catalog(LOCKMODE mode)
{
	Relation table = try_table_open(catalog_oid(), mode);

	if (table == NULL || !has_our_columns(RelationGetDescr(table)))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("table \"%s\" does not match the loaded library", CATALOG_NAME),
						errhint("Run ALTER EXTENSION infer UPDATE, and restart the server if a new "
								"release was installed.")));
	return table;
}

static Model *
model_from_tuple(HeapTuple tuple, TupleDesc row_type)
{
	Model *model = palloc0(sizeof(Model));
	Datum values[COLUMNS];
	bool nulls[COLUMNS];

	heap_deform_tuple(tuple, row_type, values, nulls);
	for (int i = 0; i < COLUMNS; i++)
	{
		void *field = (char *) model + columns[i].offset;

		if (nulls[i])
			continue;
		if (columns[i].type == TEXTOID)
			*(char **) field = TextDatumGetCString(values[i]);
		else if (columns[i].type == INT8OID)
			*(int64 *) field = DatumGetInt64(values[i]);
		else if (columns[i].type == INT4OID)
			*(int32 *) field = DatumGetInt32(values[i]);
		else
			*(bool *) field = DatumGetBool(values[i]);
	}
	model->location = tuple->t_self;
	return model;
}

static HeapTuple
tuple_from_model(const Model *model, TupleDesc row_type)
{
	Datum values[COLUMNS] = {0};
	bool nulls[COLUMNS];

	for (int i = 0; i < COLUMNS; i++)
	{
		const void *field = (const char *) model + columns[i].offset;

		if (columns[i].type == TEXTOID && *(char *const *) field != NULL)
			values[i] = CStringGetTextDatum(*(char *const *) field);
		else if (columns[i].type == INT8OID)
			values[i] = Int64GetDatum(*(const int64 *) field);
		else if (columns[i].type == INT4OID)
			values[i] = Int32GetDatum(*(const int32 *) field);
		else if (columns[i].type == BOOLOID)
			values[i] = BoolGetDatum(*(const bool *) field);
		nulls[i] = values[i] == 0 && !TupleDescAttr(row_type, i)->attnotnull;
	}
	return heap_form_tuple(row_type, values, nulls);
}

List *
catalog_models(void)
{
	Relation table = open_catalog(AccessShareLock);
	SysScanDesc scan = systable_beginscan(table, InvalidOid, false, NULL, 0, NULL);
	List *models = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		models = lappend(models, model_from_tuple(tuple, RelationGetDescr(table)));
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return models;
}

static Model *
find_by_text(size_t offset, const char *value)
{
	ListCell *cell;

	foreach (cell, catalog_models())
		if (strcmp(*(char **) ((char *) lfirst(cell) + offset), value) == 0)
			return lfirst(cell);
	return NULL;
}

Model *
catalog_find(const char *name)
{
	return find_by_text(offsetof(Model, name), name);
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
catalog_find_default(void)
{
	ListCell *cell;

	foreach (cell, catalog_models())
		if (((Model *) lfirst(cell))->is_default)
			return lfirst(cell);
	return NULL;
}

bool
catalog_names_file(const char *file)
{
	return OidIsValid(catalog_oid()) && find_by_text(offsetof(Model, file), file) != NULL;
}

void
catalog_lock(void)
{
	table_close(open_catalog(ShareRowExclusiveLock), NoLock);
}

static void
finish_change(Relation table)
{
	table_close(table, NoLock);
	CommandCounterIncrement();
	version++;
}

void
catalog_store(Model *model)
{
	Relation table = open_catalog(RowExclusiveLock);
	HeapTuple tuple = tuple_from_model(model, RelationGetDescr(table));

	if (ItemPointerIsValid(&model->location))
		CatalogTupleUpdate(table, &model->location, tuple);
	else
		CatalogTupleInsert(table, tuple);
	model->location = tuple->t_self;
	finish_change(table);
}

void
catalog_delete(Model *model)
{
	Relation table = open_catalog(RowExclusiveLock);

	CatalogTupleDelete(table, &model->location);
	finish_change(table);
}

uint64
catalog_version(void)
{
	return version;
}
