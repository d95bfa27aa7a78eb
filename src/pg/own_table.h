/*
 * own_table.h
 *		The extension's own tables, read and written as C structs.
 *
 * No SQL is involved, so search_path, table privileges, triggers and constraints play no part: the
 * functions that lead here decide who may do what.  Scans see the latest committed rows, as
 * PostgreSQL reads its own catalogs.
 *
 * A row is written back by its place, which VACUUM FULL changes.  So a scan keeps its lock until
 * the transaction ends, unless it says that it only looks.
 */
#ifndef INFER_PG_OWN_TABLE_H
#define INFER_PG_OWN_TABLE_H

#include "access/genam.h"
#include "catalog/pg_type.h"
#include "utils/rel.h"

#define EXTENSION_NAME "infer"

/*
 * A text column is a C string in the struct, and any other varlena is a pointer to it.  In a column
 * that may be null, null is NULL or 0.
 */
typedef struct OwnColumn
{
	const char *name;
	Oid type; /* RECORDOID for any composite type */
	size_t offset;
} OwnColumn;

/* Stands for a type of the extension that is stored as an OID, and has no fixed OID itself. */
#define OWN_OID_TYPE InvalidOid

#define OWN_COLUMN(row, member, type) \
	{ \
		CppAsString(member), type, offsetof(row, member) \
	}

typedef struct OwnTable
{
	const char *name;
	const OwnColumn *columns; /* in the table's order */
	int count;
	size_t row_size;
	size_t location; /* offset of an ItemPointerData, which is invalid until the row is stored */
} OwnTable;

#define OWN_TABLE(name, row, columns) \
	{ \
		name, columns, lengthof(columns), sizeof(row), offsetof(row, location) \
	}

typedef struct OwnScan
{
	const OwnTable *table;
	Relation relation;
	SysScanDesc scan;
	bool only_looks; /* or its caller has locked the table */
	bool brief;		 /* texts are cut to the length of a name, and other varlenas left out */
} OwnScan;

/* These two return InvalidOid in a database without the extension. */
extern Oid extension_schema(void);
extern Oid own_relation(const char *name);

/* Others may have put functions in our schema, and with our names. */
extern bool is_own_function(Oid function);
/* Cheap for any other function, and false in a database without the extension. */
extern bool is_own_function_named(Oid function, const char *name);
/* One that has no overloads. */
extern Oid own_function(const char *name);

/* Checks that the table is the one that this library expects. */
extern Relation own_table_open(const OwnTable *table, LOCKMODE mode);
/* False where that would raise an error. */
extern bool own_table_is_usable(const OwnTable *table);

/* In the order of "index", or of nothing if that is NULL.  Keys name the table's columns. */
extern OwnScan own_scan_begin(const OwnTable *table, const char *index, int nkeys, ScanKey keys);
/* Returns a new struct, or NULL. */
extern void *own_scan_next(OwnScan *scan);
extern void own_scan_end(OwnScan *scan);
/* Reads the rest, and ends the scan. */
extern List *own_scan_rows(OwnScan scan);
/* A whole scan. */
extern List *own_table_rows(const OwnTable *table, const char *index, int nkeys, ScanKey keys);
/*
 * How many rows match, up to "most"; one that is changing may count twice or not at all.  This
 * takes no predicate locks, so it makes no SERIALIZABLE transaction fail.
 */
extern int own_table_estimate(const OwnTable *table, const char *index, int nkeys, ScanKey keys,
							  int most);

/* Inserts or updates.  Later scans see the change after a CommandCounterIncrement(). */
extern void own_table_store(const OwnTable *table, Relation relation, void *row);
/* These open the table, and make the change visible. */
extern void own_table_save(const OwnTable *table, void *row);
extern void own_table_delete(const OwnTable *table, void *row);

#endif
