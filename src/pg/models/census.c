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
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pg/background.h"
#include "pg/catalog_row.h"
#include "pg/models/catalog.h"
#include "pg/models/census.h"

/* The visitor may be waiting for a lock of the transaction that waits for it. */
#define VISIT_LOCK_TIMEOUT "5s"

#define UNASKED_HINT \
	"Check the server log and max_worker_processes. A file that no database uses can be removed " \
	"by hand."

typedef struct Entry
{
	char file[NAME_MAX + 1];
	bool is_named;
} Entry;

typedef struct Question
{
	Oid database;
	bool is_answered;
	int count;
	Entry entries[FLEXIBLE_ARRAY_MEMBER];
} Question;

PGDLLEXPORT void infer_census_main(Datum handle);

static void
answer_question(Question *question)
{
	List *files = NIL;
	const List *named;

	for (int i = 0; i < question->count; i++)
		files = lappend(files, question->entries[i].file);
	named = catalog_named_files(files);
	for (int i = 0; i < question->count; i++)
		question->entries[i].is_named = list_member_ptr(named, question->entries[i].file);
	question->is_answered = true;
}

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
	answer_question(question);
	PopActiveSnapshot();
	CommitTransactionCommand();
}

static Question *
write_question(dsm_segment *segment, Oid database, const List *files)
{
	Question *question = dsm_segment_address(segment);

	*question = (Question){.database = database, .count = list_length(files)};
	for (int i = 0; i < question->count; i++)
		strlcpy(question->entries[i].file, list_nth(files, i), sizeof question->entries[i].file);
	return question;
}

/* The visitor of a database that is being dropped waits for that, and then finds none. */
static bool
is_gone(Oid database)
{
	AcceptInvalidationMessages();
	return !SearchSysCacheExists1(DATABASEOID, ObjectIdGetDatum(database));
}

/* Sets *named to those of the files that it names.  Returns false if it could not be asked. */
static bool
ask_database(Oid database, const List *files, List **named)
{
	dsm_segment *segment =
		dsm_create(offsetof(Question, entries) + list_length(files) * sizeof(Entry), 0);
	const Question *question = write_question(segment, database, files);
	BackgroundWorker visitor = background_worker("infer file census", "infer_census_main");
	BackgroundWorkerHandle *handle;
	bool is_answered;

	visitor.bgw_start_time = BgWorkerStart_ConsistentState;
	visitor.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment));
	visitor.bgw_notify_pid = MyProcPid;
	if (RegisterDynamicBackgroundWorker(&visitor, &handle))
		(void) WaitForBackgroundWorkerShutdown(handle);
	is_answered = question->is_answered;
	*named = NIL;
	for (int i = 0; is_answered && i < question->count; i++)
		if (question->entries[i].is_named)
			*named = lappend(*named, list_nth(files, i));
	dsm_detach(segment);
	return is_answered || is_gone(database);
}

static bool
can_be_visited(Form_pg_database database)
{
	return database->oid != MyDatabaseId && database->oid != Template0DbOid &&
		   !database_is_invalid_form(database);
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
		if (can_be_visited((Form_pg_database) GETSTRUCT(tuple)))
			databases = lappend(databases, GETSTRUCT(heap_copytuple(tuple)));
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return databases;
}

static bool
named_here(const List *files)
{
	bool named;

	/* A commit has no snapshot, and reading a long chat template needs one. */
	PushActiveSnapshot(GetTransactionSnapshot());
	named = catalog_named_files(files) != NIL;
	PopActiveSnapshot();
	return named;
}

bool
census_finds_file(const char *file)
{
	const List *files = list_make1(pstrdup(file));
	ListCell *cell;

	if (named_here(files))
		return true;
	foreach (cell, other_databases())
	{
		Form_pg_database database = lfirst(cell);
		List *named;
		bool is_answered = ask_database(database->oid, files, &named);

		if (!is_answered)
			ereport(WARNING, (errmsg("model file \"%s\" was kept", file),
							  errdetail("Database \"%s\" could not be asked whether it uses it.",
										NameStr(database->datname)),
							  errhint(UNASKED_HINT)));
		if (!is_answered || named != NIL)
			return true;
	}
	return false;
}

List *
census_files_of(Oid database, const List *files)
{
	Form_pg_database form = catalog_row(DATABASEOID, database);
	List *named = NIL;

	if (form != NULL && can_be_visited(form) && has_privs_of_role(GetUserId(), form->datdba) &&
		!ask_database(database, files, &named))
		ereport(WARNING,
				(errmsg("any model files of database \"%s\" are kept", NameStr(form->datname)),
				 errdetail("It could not be asked which it uses."), errhint(UNASKED_HINT)));
	return named;
}
