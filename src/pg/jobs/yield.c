/*
 * yield.c
 *		Cancels a job's slow SQL when the runner's transaction is in the way of others.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/proc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "pg/jobs/queue.h"
#include "pg/jobs/yield.h"
#include "pg/own_table.h"

#define TICK_MS 200
#define PATIENCE_TICKS 25 /* with code that catches a cancel and goes on */

/* It changes only while the timer is off. */
typedef struct Holdings
{
	NameData name;
	LOCKTAG job;
	LOCKTAG tables[3]; /* the job's, and two of ours that its writers need */
	bool rows;
} Holdings;

static Holdings held;
static TimeoutId timer = MAX_TIMEOUTS;
static volatile sig_atomic_t fired;
static volatile sig_atomic_t ticks_ignored;

void
yield_reset(void)
{
	held = (Holdings){0};
}

void
yield_note_job(const JobDef *job)
{
	Oid schema = extension_schema();

	namestrcpy(&held.name, job->name);
	held.job = jobdef_lock_tag(job->id);
	SET_LOCKTAG_RELATION(held.tables[0], MyDatabaseId, job->relation);
	SET_LOCKTAG_RELATION(held.tables[1], MyDatabaseId, get_relname_relid(JOB_CATALOG, schema));
	SET_LOCKTAG_RELATION(held.tables[2], MyDatabaseId, get_relname_relid(JOB_QUEUE, schema));
}

void
yield_note_write(void)
{
	held.rows = true;
}

/*
 * A signal handler cannot lock the lock table.  Its entries stay mapped, though, so the worst that
 * comes of a torn read is a needless cancel, or one that is a tick late.
 */
static bool
waits_for_us(const volatile PGPROC *process)
{
	const LOCK *lock = process->waitLock;

	if (lock == NULL)
		return false;
	for (size_t i = 0; i < lengthof(held.tables); i++)
		if (memcmp(&lock->tag, &held.tables[i], sizeof(LOCKTAG)) == 0)
			return process->waitLockMode >= ShareLock;
	return memcmp(&lock->tag, &held.job, sizeof(LOCKTAG)) == 0;
}

static void
on_tick(void)
{
	bool in_the_way = held.rows;
	bool cancelled = fired || !get_timeout_active(STATEMENT_TIMEOUT);

	if (cancelled && !QueryCancelPending && ++ticks_ignored > PATIENCE_TICKS)
		ProcDiePending = InterruptPending = true;
	for (uint32 i = 0; i < ProcGlobal->allProcCount && !in_the_way; i++)
		in_the_way = waits_for_us(&ProcGlobal->allProcs[i]);
	if (in_the_way)
		fired = QueryCancelPending = InterruptPending = true;
}

void
yield_arm(void)
{
	if (timer == MAX_TIMEOUTS)
		timer = RegisterTimeout(USER_TIMEOUT, on_tick);
	fired = false;
	ticks_ignored = 0;
	enable_timeout_every(timer, TimestampTzPlusMilliseconds(GetCurrentTimestamp(), TICK_MS),
						 TICK_MS);
}

bool
yield_disarm(void)
{
	disable_timeout(timer, false);
	if (fired)
		QueryCancelPending = false;
	return fired;
}

const char *
yield_stuck_job(void)
{
	return ticks_ignored > PATIENCE_TICKS ? NameStr(held.name) : NULL;
}
