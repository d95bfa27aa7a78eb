/*
 * key.c
 *		A row's key as a text array that reads alike in any session, and after a restore.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_index.h"
#include "common/hashfn.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "pg/compat.h"
#include "pg/jobs/key.h"
#include "pg/jobs/portable.h"

/* Returns NIL unless the index identifies every row. */
static List *
identifying_columns(Relation table, Form_pg_index index, bool partial)
{
	List *columns = NIL;

	if (!index->indisunique || !index->indisvalid || partial)
		return NIL;
	for (int i = 0; i < index->indnkeyatts; i++)
	{
		AttrNumber column = index->indkey.values[i];

		if (column <= 0 || !is_never_null(RelationGetDescr(table), column - 1))
			return NIL;
		columns = list_append_unique_int(columns, column);
	}
	return columns;
}

/* A list of keys, with the primary key first. */
static List *
candidate_keys(Relation table)
{
	List *keys = NIL;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(lfirst_oid(cell)));
		Form_pg_index index;
		List *key;

		if (!HeapTupleIsValid(tuple))
			continue;
		index = (Form_pg_index) GETSTRUCT(tuple);
		key =
			identifying_columns(table, index, !heap_attisnull(tuple, Anum_pg_index_indpred, NULL));
		if (key != NIL)
			keys = index->indisprimary ? lcons(key, keys) : lappend(keys, key);
	}
	return keys;
}

List *
key_choose(Relation table)
{
	List *keys = candidate_keys(table);

	return keys != NIL ? linitial(keys) : NIL;
}

bool
key_is_enforced(Relation table, const List *key)
{
	ListCell *cell;

	foreach (cell, candidate_keys(table))
		if (list_difference_int(lfirst(cell), key) == NIL)
			return true;
	return false;
}

ArrayType *
key_of_row(HeapTuple row, TupleDesc row_type, const List *key)
{
	List *parts = NIL;
	ListCell *cell;

	foreach (cell, key)
	{
		bool null;
		Datum value = heap_getattr(row, lfirst_int(cell), row_type, &null);

		if (null)
			return NULL;
		parts = lappend(
			parts, portable_text(value, TupleDescAttr(row_type, lfirst_int(cell) - 1)->atttypid));
	}
	return array_of_strings(parts);
}

Oid *
key_types(Relation table, const List *key)
{
	Oid *types = palloc(list_length(key) * sizeof(Oid));

	for (int i = 0; i < list_length(key); i++)
		types[i] =
			getBaseType(TupleDescAttr(RelationGetDescr(table), list_nth_int(key, i) - 1)->atttypid);
	return types;
}

Datum *
key_values(ArrayType *text, const Oid *types, int count)
{
	List *parts = strings_of_array(text);
	Datum *values = palloc(count * sizeof(Datum));

	if (list_length(parts) != count)
		elog(ERROR, "a queued key has %d parts instead of %d", list_length(parts), count);
	for (int i = 0; i < count; i++)
		values[i] = portable_value(list_nth(parts, i), types[i]);
	return values;
}

int64
key_hash(const ArrayType *key)
{
	return (int64) hash_bytes_extended((const unsigned char *) key, (int) VARSIZE(key), 0);
}

bool
key_equal(const ArrayType *a, const ArrayType *b)
{
	return VARSIZE(a) == VARSIZE(b) && memcmp(a, b, VARSIZE(a)) == 0;
}
