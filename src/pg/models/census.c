/*
 * census.c
 *		Asks every database of the cluster whether it names a model file.
 *
 * A backend can read only its own database, so a short-lived background worker visits each of the
 * others.  Reference counts would be cheaper, but CREATE DATABASE ... TEMPLATE, a restore and
 * DROP DATABASE all change the catalogs without telling us.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "storage/dsm.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "pg/background.h"
#include "pg/models/catalog.h"
#include "pg/models/census.h"

/* The visitor may be waiting for a lock of the transaction that waits for it. */
#define VISIT_LOCK_TIMEOUT "5s"

typedef enum Answer
{
	NO_ANSWER,
	FILE_NAMED,
	FILE_NOT_NAMED
} Answer;

typedef struct Question
{
	Oid database;
	Answer answer;
	char file[MAXPGPATH];
} Question;

PGDLLEXPORT void infer_census_main(Datum handle);

void
infer_census_main(Datum handle)
{
	dsm_segment *segment;
	Question *question;

	background_handle_signals();
	segment = dsm_attach(DatumGetUInt32(handle));
	if (segment == NULL)
		return; /* the asker was cancelled */
	question = dsm_segment_address(segment);

	SetConfigOption("lock_timeout", VISIT_LOCK_TIMEOUT, PGC_SUSET, PGC_S_OVERRIDE);
	SetConfigOption("default_transaction_isolation", "read committed", PGC_SUSET, PGC_S_OVERRIDE);
	BackgroundWorkerInitializeConnectionByOid(question->database, InvalidOid,
											  BGWORKER_BYPASS_ALLOWCONN);
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	question->answer = catalog_names_file(question->file) ? FILE_NAMED : FILE_NOT_NAMED;
	PopActiveSnapshot();
	CommitTransactionCommand();
}

static Answer
ask_database(Oid database, const char *file)
{
	dsm_segment *segment = dsm_create(sizeof(Question), 0);
	Question *question = dsm_segment_address(segment);
	BackgroundWorker visitor = background_worker("infer file census", "infer_census_main");
	BackgroundWorkerHandle *handle;
	Answer answer;

	*question = (Question){.database = database, .answer = NO_ANSWER};
	strlcpy(question->file, file, sizeof question->file);
	visitor.bgw_start_time = BgWorkerStart_ConsistentState;
	visitor.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment));
	visitor.bgw_notify_pid = MyProcPid;
	if (RegisterDynamicBackgroundWorker(&visitor, &handle))
		(void) WaitForBackgroundWorkerShutdown(handle);
	answer = question->answer;
	dsm_detach(segment);
	return answer;
}

/* Returns copies of their pg_database rows. */
static List *
other_databases(void)
{
	Relation table = table_open(DatabaseRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(table, InvalidOid, false, NULL, 0, NULL);
	List *databases = NIL;
	HeapTuple tuple;

	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		if (database->oid != MyDatabaseId && database->oid != Template0DbOid &&
			!database_is_invalid_form(database))
			databases = lappend(databases, GETSTRUCT(heap_copytuple(tuple)));
	}
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return databases;
}

static bool
named_here(const char *file)
{
	bool named;

	/* A commit has no snapshot, and reading a long chat template needs one. */
	PushActiveSnapshot(GetTransactionSnapshot());
	named = catalog_names_file(file);
	PopActiveSnapshot();
	return named;
}

bool
census_finds_file(const char *file)
{
	ListCell *cell;

	if (named_here(file))
		return true;
	foreach (cell, other_databases())
	{
		Form_pg_database database = lfirst(cell);
		Answer answer = ask_database(database->oid, file);

		if (answer == NO_ANSWER)
			ereport(WARNING, (errmsg("model file \"%s\" was kept", file),
							  errdetail("Database \"%s\" could not be asked whether it uses it.",
										NameStr(database->datname)),
							  errhint("Check the server log and max_worker_processes. Remove the "
									  "file by hand if no database uses it.")));
		if (answer != FILE_NOT_NAMED)
			return true;
	}
	return false;
}
