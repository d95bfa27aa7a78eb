/*
 * runner.c
 *		The background worker that serves one role's jobs and requests in one database.
 *
 * The whole process becomes that role, so whatever its code leaves in the session, from prepared
 * statements to a cached connection, reaches no other.  Between its short transactions it holds no
 * snapshot and no lock, and it never waits long for one.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/ipc.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "pg/background.h"
#include "pg/call/discretion.h"
#include "pg/compat.h"
#include "pg/jobs/board.h"
#include "pg/jobs/fill.h"
#include "pg/jobs/login.h"
#include "pg/jobs/requests.h"
#include "pg/jobs/survey.h"
#include "pg/jobs/trust.h"
#include "pg/jobs/watch.h"
#include "pg/jobs/yield.h"
#include "pg/own_table.h"
#include "pg/settings.h"

#define RING_GAP_MS 20	 /* gathers a busy table's commits into fewer transactions */
#define POLL_MS 100		 /* while requests are out: nothing signals that the worker is back */
#define LINGER_MS 2000	 /* spares a trickle of rows a process each */
#define FIRST_RETRY_MS 5 /* a commit rings before it has released its locks */
#define LAST_RETRY_MS 500
#define RESTART_MS 1000
#define RESTART_AFTER_ERROR_MS 60000

/* A job, or the requests: one thing that gets a transaction in each pass. */
typedef struct Duty
{
	Filler filler; /* job 0 stands for the requests, which need only the window */
	TimestampTz due;
	int retry_ms; /* 0 unless its last step was kept out by a lock */
	bool listed;
} Duty;

static Beat beat;
static List *duties;
static bool dismissed;
static bool winding_down; /* takes no new tasks, and so no longer knows whether there are any */
static int64 overtime_ms; /* spent in steps since then */
static TimestampTz last_step;
static TimestampTz restart_at; /* 0: soon; DT_NOEND: there is no need */

PGDLLEXPORT void infer_runner_main(Datum unused);

static TimestampTz
after_ms(int delay)
{
	return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), delay);
}

static void
leave(TimestampTz restart)
{
	restart_at = restart;
	proc_exit(0);
}

static void
begin_transaction(void)
{
	yield_reset();
	SetCurrentStatementStartTimestamp();
	discretion_note_prompt(); /* a job's expression may be one */
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	if (!OidIsValid(own_relation(JOB_CATALOG)) ||
		(OidIsValid(beat.owner) && !SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(beat.owner))))
		leave(DT_NOEND);
	/* At commit, a deferred trigger would escape its row's subtransaction and restrictions. */
	AfterTriggerSetState(&(ConstraintsSetStmt){T_ConstraintsSetStmt, NIL, false});
}

/* DROP EXTENSION can fail one transaction, but the next sees that the extension is gone. */
static void
recover_from_error(void)
{
	static TimestampTz last_error;
	ErrorData *error;

	MemoryContextSwitchTo(TopMemoryContext);
	error = CopyErrorData();
	if (!error_is_contention(error))
	{
		if (last_error > after_ms(-RESTART_AFTER_ERROR_MS))
		{
			restart_at = after_ms(RESTART_AFTER_ERROR_MS);
			PG_RE_THROW();
		}
		last_error = GetCurrentTimestamp();
	}
	job_write = NULL;
	FlushErrorState();
	AbortOutOfAnyTransaction();
	if (!error_is_contention(error))
		ereport(LOG, (errmsg("infer job runner goes on after an error: %s", error->message)));
	FreeErrorData(error);
}

/* Returns false if the transaction was rolled back, and should be tried again soon. */
static bool
transact(Work work, void *arg)
{
	volatile bool committed = false;

	PG_TRY();
	{
		begin_transaction();
		work(arg);
		PopActiveSnapshot();
		CommitTransactionCommand();
		committed = true;
	}
	PG_CATCH();
	{
		recover_from_error();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(TopMemoryContext);
	return committed;
}

static Duty *
find_duty(int32 job)
{
	MemoryContext caller;
	ListCell *cell;

	foreach (cell, duties)
		if (((Duty *) lfirst(cell))->filler.job == job)
			return lfirst(cell);
	caller = MemoryContextSwitchTo(TopMemoryContext);
	duties = lappend(duties, palloc0(sizeof(Duty)));
	MemoryContextSwitchTo(caller);
	((Duty *) llast(duties))->filler.job = job;
	return llast(duties);
}

/* Makes every duty due, since a ring does not say which has work. */
static void
list_duties(void *unused)
{
	ListCell *cell;

	find_duty(0)->listed = true;
	foreach (cell, jobdef_all())
		if (((JobDef *) lfirst(cell))->owner == beat.owner)
			find_duty(((JobDef *) lfirst(cell))->id)->listed = true;
	foreach (cell, duties)
	{
		Duty *duty = lfirst(cell);

		if (duty->listed)
		{
			*duty = (Duty){duty->filler};
			continue;
		}
		fill_stop(&duty->filler);
		duties = foreach_delete_current(duties, cell);
		pfree(duty);
	}
}

static void
postpone(Duty *duty, int last_retry_ms)
{
	duty->retry_ms = Min(Max(2 * last_retry_ms, FIRST_RETRY_MS), LAST_RETRY_MS);
	duty->due = after_ms(duty->retry_ms);
}

static void
step(void *arg)
{
	Duty *duty = arg;

	if (duty->filler.job == 0)
		duty->due = requests_step(&duty->filler.window, winding_down);
	else if (!fill_step(&duty->filler, winding_down, &duty->due))
		duty->retry_ms = FIRST_RETRY_MS;
}

static TimestampTz
due_at(Duty *duty)
{
	TimestampTz ready = duty->retry_ms > 0 ? DT_NOEND : window_ready_at(&duty->filler.window);

	return Min(duty->due, ready);
}

/*
 * A runner that must make way finishes what the model has begun, but waits neither for locks nor
 * for much slow SQL.  One task stays, or a slow job that has rivals would never get anywhere.
 */
static void
wind_down(Duty *duty)
{
	Window *window = &duty->filler.window;

	overtime_ms += TimestampDifferenceMilliseconds(last_step, GetCurrentTimestamp());
	window_shed(window, overtime_ms < settings.job_timeout_ms ? window->count : 1);
	if (duty->retry_ms == LAST_RETRY_MS || window->count == window->set_back)
		window_clear(window);
}

static void
serve(Duty *duty)
{
	int last_retry_ms = duty->retry_ms;

	last_step = GetCurrentTimestamp();
	duty->retry_ms = 0;
	pgstat_report_activity(STATE_RUNNING, NULL);
	if (!transact(step, duty) || duty->retry_ms > 0)
		postpone(duty, last_retry_ms);
	if (winding_down)
		wind_down(duty);
	pgstat_report_activity(STATE_IDLE, NULL);
	pgstat_report_stat(false);
}

static bool
has_tasks(void)
{
	ListCell *cell;

	foreach (cell, duties)
		if (((Duty *) lfirst(cell))->filler.window.count > 0)
			return true;
	return false;
}

/*
 * Gives each duty that is due one transaction, and returns when the next is due.  After a step that
 * is now: it may have taken another duty's answers, or reset the latch in a wait of its own.
 */
static TimestampTz
serve_duties(void)
{
	TimestampTz next = DT_NOEND;
	ListCell *cell;

	foreach (cell, duties)
	{
		TimestampTz due = due_at(lfirst(cell));

		if (due <= GetCurrentTimestamp())
			serve(lfirst(cell));
		next = Min(next, due);
	}
	return next;
}

/* Returns when to look again, if a ring has to wait. */
static TimestampTz
answer_ring(void)
{
	static TimestampTz quiet_until;
	static bool pending = true;
	bool may_answer = GetCurrentTimestamp() >= quiet_until;
	Listener seen = board_look(may_answer);

	dismissed |= seen.dismissed;
	pending |= seen.rung;
	if (pending && may_answer)
	{
		quiet_until = after_ms(RING_GAP_MS);
		pending = !transact(list_duties, NULL);
	}
	return pending ? quiet_until : DT_NOEND;
}

static void
run(void)
{
	uint32 wait_event = named_wait_event("InferRunnerMain");

	for (;;)
	{
		TimestampTz ring = answer_ring();
		TimestampTz next;
		TimestampTz patience;

		if (has_tasks())
			jobs_advance();
		next = serve_duties();
		next = Min(next, ring);
		patience =
			has_tasks() ? after_ms(POLL_MS) : TimestampTzPlusMilliseconds(last_step, LINGER_MS);
		if (dismissed && !has_tasks())
			leave(winding_down ? GetCurrentTimestamp() : next);
		winding_down = dismissed;
		if (patience <= GetCurrentTimestamp())
			leave(next);
		background_sleep_until(Min(next, patience), wait_event);
	}
}

static void
become_owner(void *unused)
{
	login_as(beat.owner);
}

static void
on_runner_exit(int code, Datum unused)
{
	if (yield_stuck_job() != NULL)
	{
		ereport(LOG, (errmsg("infer job \"%s\" has ended its runner by ignoring a cancel",
							 yield_stuck_job()),
					  errhint("Mend the code that catches query_canceled, or pause the job.")));
		restart_at = after_ms(RESTART_AFTER_ERROR_MS);
	}
	board_leave(restart_at != 0 ? restart_at : after_ms(RESTART_MS));
}

void
infer_runner_main(Datum unused)
{
	memcpy(&beat, MyBgworkerEntry->bgw_extra, sizeof beat);
	background_handle_signals();
	last_step = GetCurrentTimestamp();
	login_connect(beat.database);

	if (!OidIsValid(beat.owner))
	{
		/* A second error is reported, and left for the next sweep. */
		for (int tries = 0; tries < 2; tries++)
			if (transact(survey_database, NULL))
				return;
		board_post(beat, after_ms(RESTART_MS));
		return;
	}
	trust_dedicate_process(beat.owner);
	board_listen(beat);
	before_shmem_exit(on_runner_exit, 0);
	if (transact(become_owner, NULL))
		run();
}
