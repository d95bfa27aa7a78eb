/*
 * launcher.c
 *		The background worker that starts job runners.
 *
 * It connects to no database, and starts only once the server can write: on a standby, at its
 * promotion.  A runner serves one role in one database, and exits when it has nothing to do.  When
 * there are more such beats than runners, they take turns.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "utils/timestamp.h"

#include "pg/background.h"
#include "pg/compat.h"
#include "pg/jobs/board.h"
#include "pg/jobs/launcher.h"
#include "pg/settings.h"

/* Finds the work that nobody announced, as in a database that was copied from a template. */
#define SWEEP_MS 60000
#define POLL_MS 200 /* while there are runners, or beats that wait for one */
#define TURN_MS 2000

typedef struct Assignment
{
	Beat beat;
	TimestampTz due;				/* DT_NOEND: no work is known */
	BackgroundWorkerHandle *runner; /* NULL if it has none */
	TimestampTz started;
	bool dismissed;
} Assignment;

static List *assignments;

PGDLLEXPORT void infer_launcher_main(Datum unused);

static void
note_work(Beat beat, TimestampTz due)
{
	Assignment *assignment;
	ListCell *cell;

	foreach (cell, assignments)
	{
		assignment = lfirst(cell);
		if (beat_equal(assignment->beat, beat))
		{
			assignment->due = Min(assignment->due, due);
			return;
		}
	}
	assignment = palloc(sizeof(Assignment));
	*assignment = (Assignment){beat, due};
	assignments = lappend(assignments, assignment);
}

/* The databases that take connections.  A sweep leaves templates alone. */
static List *
list_databases(bool with_templates)
{
	List *databases = NIL;
	Relation table;
	SysScanDesc scan;
	HeapTuple tuple;

	StartTransactionCommand();
	table = table_open(DatabaseRelationId, AccessShareLock);
	scan = systable_beginscan(table, InvalidOid, false, NULL, 0, NULL);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);
		MemoryContext transaction = MemoryContextSwitchTo(TopMemoryContext);

		if (database->datallowconn && (with_templates || !database->datistemplate) &&
			!database_is_invalid_form(database))
			databases = lappend_oid(databases, database->oid);
		MemoryContextSwitchTo(transaction);
	}
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(TopMemoryContext);
	return databases;
}

/* Returns when the next sweep is due. */
static TimestampTz
gather_work(TimestampTz now)
{
	static TimestampTz next_sweep;
	Notice notices[MAX_NOTICES];
	bool overflowed;
	int count = board_take_notices(notices, &overflowed);

	for (int i = 0; i < count; i++)
		note_work(notices[i].beat, notices[i].due);
	if (overflowed || now >= next_sweep)
	{
		List *databases = list_databases(false);
		ListCell *cell;

		foreach (cell, databases)
			note_work((Beat){lfirst_oid(cell), InvalidOid}, now);
		list_free(databases);
		next_sweep = TimestampTzPlusMilliseconds(now, SWEEP_MS);
	}
	return next_sweep;
}

/* DROP DATABASE, a rename and a copy lock the database, then give its sessions five seconds. */
static bool
is_being_cleared(Oid database)
{
	LOCKTAG tag;

	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
	if (LockAcquire(&tag, RowExclusiveLock, true, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, true);
	return false;
}

static void
supervise(Assignment *assignment, TimestampTz now)
{
	pid_t pid;

	if (GetBackgroundWorkerPid(assignment->runner, &pid) == BGWH_STOPPED)
	{
		pfree(assignment->runner);
		assignment->runner = NULL;
	}
	else if (settings.max_job_runners == 0 || is_being_cleared(assignment->beat.database))
	{
		TerminateBackgroundWorker(assignment->runner);
		assignment->due = Min(assignment->due, now);
	}
	else if (assignment->due <= now && board_ring(assignment->beat))
		assignment->due = DT_NOEND;
}

static bool
is_survey(const Assignment *assignment)
{
	return !OidIsValid(assignment->beat.owner);
}

/* Surveys are brief, and have one place of their own. */
static bool
has_place(const Assignment *assignment)
{
	int taken = 0;
	ListCell *cell;

	foreach (cell, assignments)
	{
		const Assignment *other = lfirst(cell);

		taken += other->runner != NULL && is_survey(other) == is_survey(assignment);
	}
	return taken < settings.max_job_runners && (taken == 0 || !is_survey(assignment));
}

/* Asks the runner that has had the longest turn to make way, unless one is doing so. */
static void
dismiss_a_runner(TimestampTz now)
{
	Assignment *oldest = NULL;
	ListCell *cell;

	foreach (cell, assignments)
	{
		Assignment *assignment = lfirst(cell);

		if (assignment->runner == NULL || is_survey(assignment))
			continue;
		if (assignment->dismissed && !TimestampDifferenceExceeds(assignment->started, now, TURN_MS))
			return;
		if (!assignment->dismissed && (oldest == NULL || assignment->started < oldest->started))
			oldest = assignment;
	}
	if (oldest == NULL || !TimestampDifferenceExceeds(oldest->started, now, TURN_MS))
		return;
	board_dismiss(oldest->beat);
	oldest->dismissed = true;
	oldest->started = now;
}

static bool
start_runner(Assignment *assignment, TimestampTz now)
{
	static bool warned;
	BackgroundWorker runner = background_worker("infer job runner", "infer_runner_main");
	bool started;

	runner.bgw_notify_pid = MyProcPid;
	memcpy(runner.bgw_extra, &assignment->beat, sizeof(Beat));
	started = RegisterDynamicBackgroundWorker(&runner, &assignment->runner);
	if (started)
		*assignment = (Assignment){assignment->beat, DT_NOEND, assignment->runner, now};
	else if (!warned)
		ereport(LOG, (errmsg("infer jobs are waiting for a background worker slot"),
					  errhint("Consider raising max_worker_processes.")));
	warned = !started;
	return started;
}

static bool
database_exists(Oid database)
{
	List *databases = list_databases(true);
	bool exists = list_member_oid(databases, database);

	list_free(databases);
	return exists;
}

static void
try_to_start(Assignment *assignment, TimestampTz now)
{
	bool place = has_place(assignment);

	if (is_being_cleared(assignment->beat.database) || (!place && is_survey(assignment)))
		return;
	if (place && !database_exists(assignment->beat.database))
		assignment->due = DT_NOEND;
	else if (!place || !start_runner(assignment, now))
		dismiss_a_runner(now);
}

static int
compare_due(const ListCell *a, const ListCell *b)
{
	return timestamp_cmp_internal(((Assignment *) lfirst(a))->due, ((Assignment *) lfirst(b))->due);
}

/* Returns when to look again. */
static TimestampTz
manage_runners(TimestampTz now)
{
	TimestampTz next = DT_NOEND;
	ListCell *cell;

	foreach (cell, assignments)
		if (((Assignment *) lfirst(cell))->runner != NULL)
			supervise(lfirst(cell), now);

	list_sort(assignments, compare_due);
	foreach (cell, assignments)
	{
		Assignment *assignment = lfirst(cell);

		if (assignment->runner == NULL && assignment->due <= now)
			try_to_start(assignment, now);
		if (assignment->runner != NULL || assignment->due <= now)
			next = Min(next, TimestampTzPlusMilliseconds(now, POLL_MS));
		else if (assignment->due != DT_NOEND)
			next = Min(next, assignment->due);
		else
		{
			assignments = foreach_delete_current(assignments, cell);
			pfree(assignment);
		}
	}
	return next;
}

/* The next launcher could not stop these runners, and its first sweep replaces them. */
static void
on_launcher_exit(int code, Datum unused)
{
	ListCell *cell;

	board_set_launcher(NULL);
	foreach (cell, assignments)
		if (((Assignment *) lfirst(cell))->runner != NULL)
			TerminateBackgroundWorker(((Assignment *) lfirst(cell))->runner);
}

void
infer_launcher_main(Datum unused)
{
	uint32 wait_event;

	pqsignal(SIGINT, SIG_IGN);
	background_handle_signals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	MemoryContextSwitchTo(TopMemoryContext);
	wait_event = named_wait_event("InferLauncherMain");
	before_shmem_exit(on_launcher_exit, 0);
	board_set_launcher(MyLatch);

	for (;;)
	{
		TimestampTz now = GetCurrentTimestamp();
		TimestampTz sweep = gather_work(now);
		TimestampTz next = manage_runners(GetCurrentTimestamp());

		background_sleep_until(Min(sweep, next), wait_event);
	}
}

void
launcher_register(void)
{
	BackgroundWorker launcher = background_worker("infer job launcher", "infer_launcher_main");

	launcher.bgw_restart_time = 1;
	RegisterBackgroundWorker(&launcher);
}
