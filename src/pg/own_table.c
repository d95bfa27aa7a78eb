/*
 * own_table.c
 *		The extension's own tables, read and written as C structs.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/transam.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "executor/executor.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pg/compat.h"
#include "pg/own_table.h"

#define MAX_COLUMNS 32

Oid
extension_schema(void)
{
	Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
	Oid schema = InvalidOid;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum(EXTENSION_NAME));
	scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (HeapTupleIsValid(tuple))
		schema = ((Form_pg_extension) GETSTRUCT(tuple))->extnamespace;
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
	return schema;
}

Oid
own_relation(const char *name)
{
	return get_relname_relid(name, extension_schema());
}

static bool
is_member(Oid function, bool may_lack_extension)
{
	Oid extension = get_extension_oid(EXTENSION_NAME, may_lack_extension);

	return OidIsValid(extension) &&
		   getExtensionOfObject(ProcedureRelationId, function) == extension;
}

bool
is_own_function(Oid function)
{
	return is_member(function, false);
}

bool
is_own_function_named(Oid function, const char *name)
{
	const char *actual = function >= FirstNormalObjectId ? get_func_name(function) : NULL;

	return actual != NULL && strcmp(actual, name) == 0 && is_member(function, true);
}

Oid
own_function(const char *name)
{
	CatCList *namesakes = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));
	Oid found = InvalidOid;

	for (int i = 0; i < namesakes->n_members && !OidIsValid(found); i++)
	{
		Oid function = ((Form_pg_proc) GETSTRUCT(&namesakes->members[i]->tuple))->oid;

		if (is_own_function(function))
			found = function;
	}
	ReleaseSysCacheList(namesakes);
	if (!OidIsValid(found))
		elog(ERROR, "extension \"%s\" lacks function \"%s\"", EXTENSION_NAME, name);
	return found;
}

static bool
is_our_column(const OwnColumn *ours, Form_pg_attribute column)
{
	if (namestrcmp(&column->attname, ours->name) != 0)
		return false;
	if (ours->type == OWN_OID_TYPE)
		return column->attbyval && column->attlen == sizeof(Oid);
	return ours->type == RECORDOID ? type_is_rowtype(column->atttypid)
								   : ours->type == column->atttypid;
}

static bool
has_our_columns(const OwnTable *table, TupleDesc row_type)
{
	Assert(table->count <= MAX_COLUMNS);
	if (row_type->natts != table->count)
		return false;
	for (int i = 0; i < table->count; i++)
		if (!is_our_column(&table->columns[i], TupleDescAttr(row_type, i)))
			return false;
	return true;
}

bool
own_table_is_usable(const OwnTable *table)
{
	Relation relation = try_table_open(own_relation(table->name), AccessShareLock);
	bool usable;

	if (relation == NULL)
		return false;
	usable = has_our_columns(table, RelationGetDescr(relation));
	table_close(relation, AccessShareLock);
	return usable;
}

Relation
own_table_open(const OwnTable *table, LOCKMODE mode)
{
	Relation relation = try_table_open(own_relation(table->name), mode);

	if (relation == NULL || !has_our_columns(table, RelationGetDescr(relation)))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("table \"%s\" does not match the loaded library", table->name),
						errhint("Run ALTER EXTENSION infer UPDATE, and restart the server if a new "
								"release was installed.")));
	return relation;
}

static ItemPointer
location_of(const OwnTable *table, void *row)
{
	return (ItemPointer) ((char *) row + table->location);
}

static void
set_field(void *field, Form_pg_attribute column, Datum value, bool brief)
{
	if (column->atttypid == TEXTOID)
		*(char **) field = text_to_cstring(brief ? DatumGetTextPSlice(value, 0, NAMEDATALEN)
												 : (text *) DatumGetPointer(value));
	else if (column->attlen == -1)
		*(struct varlena **) field = brief ? NULL : PG_DETOAST_DATUM_COPY(value);
	else
		store_att_byval(field, value, column->attlen);
}

static Datum
get_field(const void *field, Form_pg_attribute column)
{
	const char *pointer;

	if (column->attlen != -1)
		return fetch_att(field, true, column->attlen);
	pointer = *(char *const *) field;
	return column->atttypid == TEXTOID && pointer != NULL ? CStringGetTextDatum(pointer)
														  : PointerGetDatum(pointer);
}

static void *
row_from_tuple(const OwnScan *scan, HeapTuple tuple)
{
	const OwnTable *table = scan->table;
	TupleDesc row_type = RelationGetDescr(scan->relation);
	char *row = palloc0(table->row_size);
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];

	heap_deform_tuple(tuple, row_type, values, nulls);
	for (int i = 0; i < table->count; i++)
		if (!nulls[i])
			set_field(row + table->columns[i].offset, TupleDescAttr(row_type, i), values[i],
					  scan->brief);
	*location_of(table, row) = tuple->t_self;
	return row;
}

static HeapTuple
tuple_from_row(const OwnTable *table, TupleDesc row_type, const char *row)
{
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];

	for (int i = 0; i < table->count; i++)
	{
		values[i] = get_field(row + table->columns[i].offset, TupleDescAttr(row_type, i));
		nulls[i] = values[i] == 0 && !TupleDescAttr(row_type, i)->attnotnull;
	}
	return heap_form_tuple(row_type, values, nulls);
}

static OwnScan
begin_scan(const OwnTable *table, const char *index, Snapshot snapshot, int nkeys, ScanKey keys)
{
	Relation relation = own_table_open(table, AccessShareLock);
	Oid index_oid =
		index != NULL ? get_relname_relid(index, RelationGetNamespace(relation)) : InvalidOid;

	return (OwnScan){table, relation,
					 systable_beginscan(relation, index_oid, index != NULL, snapshot, nkeys, keys)};
}

OwnScan
own_scan_begin(const OwnTable *table, const char *index, int nkeys, ScanKey keys)
{
	return begin_scan(table, index, NULL, nkeys, keys);
}

/* An index scan allocates as it goes, and the caller's context may be reset before it ends. */
void *
own_scan_next(OwnScan *scan)
{
	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(scan->scan));
	HeapTuple tuple = systable_getnext(scan->scan);

	MemoryContextSwitchTo(caller);
	return HeapTupleIsValid(tuple) ? row_from_tuple(scan, tuple) : NULL;
}

void
own_scan_end(OwnScan *scan)
{
	systable_endscan(scan->scan);
	table_close(scan->relation, scan->only_looks ? AccessShareLock : NoLock);
}

List *
own_scan_rows(OwnScan scan)
{
	List *rows = NIL;
	void *row;

	while ((row = own_scan_next(&scan)) != NULL)
		rows = lappend(rows, row);
	own_scan_end(&scan);
	return rows;
}

List *
own_table_rows(const OwnTable *table, const char *index, int nkeys, ScanKey keys)
{
	return own_scan_rows(own_scan_begin(table, index, nkeys, keys));
}

int
own_table_estimate(const OwnTable *table, const char *index, int nkeys, ScanKey keys, int most)
{
	OwnScan scan = begin_scan(table, index, SnapshotSelf, nkeys, keys);
	int count = 0;

	scan.only_looks = true;
	while (count < most && HeapTupleIsValid(systable_getnext(scan.scan)))
		count++;
	own_scan_end(&scan);
	return count;
}

/* CatalogTupleInsert() would crash on an index with an expression, which a DBA may well add. */
void
own_table_store(const OwnTable *table, Relation relation, void *row)
{
	EState *state = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(state->es_query_cxt);
	TupleDesc row_type = RelationGetDescr(relation);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(row_type, &TTSOpsHeapTuple);
	ResultRelInfo *indexes = CatalogOpenIndexes(relation);
	ItemPointer location = location_of(table, row);
	IndexUpdates updates = ALL_INDEXES;

	ExecStoreHeapTuple(tuple_from_row(table, row_type, row), slot, false);
	if (ItemPointerIsValid(location))
		simple_table_tuple_update(relation, location, slot, InvalidSnapshot, &updates);
	else
		simple_table_tuple_insert(relation, slot);
	if (updates)
		(void) insert_index_tuples(indexes, slot, state, updates);
	*location = slot->tts_tid;
	CatalogCloseIndexes(indexes);
	ExecDropSingleTupleTableSlot(slot);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(state);
}

void
own_table_save(const OwnTable *table, void *row)
{
	Relation relation = own_table_open(table, RowExclusiveLock);

	own_table_store(table, relation, row);
	table_close(relation, NoLock);
	CommandCounterIncrement();
}

void
own_table_delete(const OwnTable *table, void *row)
{
	Relation relation = own_table_open(table, RowExclusiveLock);

	CatalogTupleDelete(relation, location_of(table, row));
	table_close(relation, NoLock);
	CommandCounterIncrement();
}
