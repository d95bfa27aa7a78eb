/*
 * fill.c
 *		A runner's work on one job: its backfill, its rows, its progress and its error.
 *
 * A row's queue entries are read before its UPDATE takes a snapshot, and removed in the same
 * transaction.  So a change that the UPDATE did not see has an entry that stays.
 */
#include "postgres.h"

#include <math.h>

#include "access/table.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/clock.h"
#include "pg/jobs/check.h"
#include "pg/jobs/fill.h"
#include "pg/jobs/key.h"
#include "pg/jobs/query.h"
#include "pg/jobs/restore.h"
#include "pg/jobs/scan.h"
#include "pg/jobs/trust.h"
#include "pg/jobs/upkeep.h"
#include "pg/jobs/watch.h"
#include "pg/jobs/yield.h"

#define CHECK_INTERVAL_S 1
#define BACKFILL_STEP_S 0.02
#define RATE_MEMORY_S 60

/* A stopped job is tried again after as long as it has been stopped, within these bounds. */
#define MIN_RETRY_US USECS_PER_SEC
#define MAX_RETRY_US (30 * USECS_PER_SEC)

/* More writes that cause one another, within a row or across rows, are taken for a loop. */
#define MAX_ECHOES 10
#define MAX_HOPS 1000

typedef struct Step
{
	Filler *filler;
	JobTable table;
	bool winding_down;

	JobWrite write; /* of the row in hand */
	bool written;
	bool settled; /* the write was taken back as needless */

	int rows_ended;
	bool job_changed;
	ErrorData *job_error;
} Step;

static void
verify(void *arg)
{
	JobTable *table = arg;

	restore_require_over();
	upkeep_require(table->job);
	if (!bms_equal(check_job(table), triggers_watched(table)))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("the job's inputs are no longer the columns that it watches"),
						errhint("After renaming columns, call infer_alter_job.")));
}

static void
forget_plan(Filler *filler)
{
	if (filler->plan == NULL)
		return;
	SPI_freeplan(filler->plan);
	MemoryContextDelete(filler->context);
	filler->plan = NULL;
}

/* Nothing is kept until nothing more can fail. */
static void
make_plan(Filler *filler, const JobTable *table, const char *sql)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "infer job plan", ALLOCSET_SMALL_SIZES);
	const List *inputs = expression_inputs(table);
	MemoryContext caller = MemoryContextSwitchTo(context);

	filler->sql = pstrdup(sql);
	filler->inputs = copyObjectImpl(inputs);
	MemoryContextSwitchTo(caller);
	SPI_connect();
	filler->plan =
		SPI_saveplan(SPI_prepare(sql, list_length(table->key) + 1, query_update_row_types(table)));
	filler->context = context;
	MemoryContextSetParent(context, TopMemoryContext);
	SPI_finish();
}

/* The text changes with the job and with names, but need not when the key's type does. */
static bool
plan_is_current(const Filler *filler, const JobTable *table, const char *sql)
{
	const Oid *types = query_update_row_types(table);
	int count = list_length(table->key) + 1;

	if (filler->plan == NULL || strcmp(sql, filler->sql) != 0)
		return false;
	for (int i = 0; i < count; i++)
		if (SPI_getargtypeid(filler->plan, i) != types[i])
			return false;
	return true;
}

static void
prepare(void *arg)
{
	Step *step = arg;
	Filler *filler = step->filler;
	JobTable *table = &step->table;
	char *sql;
	bool current;

	triggers_require(table);
	sql = query_update_row(table);
	current = plan_is_current(filler, table, sql);
	if (!current || clock_seconds() - filler->checked_at > CHECK_INTERVAL_S)
	{
		verify(table);
		filler->checked_at = clock_seconds();
	}
	if (current)
		return;
	forget_plan(filler);
	make_plan(filler, table, sql);
}

static void
begin_step(void *arg)
{
	Step *step = arg;

	prepare(step);
	if (step->table.job->backfill_left > 0 && !step->winding_down)
	{
		JobDef *job = step->table.job;
		JobDef advanced = *job;

		/* On a copy, because an error takes back the chunks before it too. */
		backfill_continue(
			&(JobTable){&advanced, step->table.relation, step->table.key, step->table.targets},
			BACKFILL_STEP_S);
		*job = advanced;
		step->job_changed = true;
	}
}

static void
update_row(void *arg)
{
	Step *step = arg;
	const JobWrite *write = &step->write;
	int parts = list_length(step->table.key);
	Datum *values;

	SPI_connect();
	values = key_values(write->entry.key, key_types(step->table.relation, step->table.key), parts);
	values = repalloc(values, (parts + 1) * sizeof(Datum));
	values[parts] = BoolGetDatum(write->entry.backfill);
	SPI_execute_plan(step->filler->plan, values, NULL, false, 0);

	/* This is how two jobs that read "updated_at" come to rest. */
	step->settled = write->kept_targets && write->queued;
	if (step->settled)
		elog(ERROR, "the write would change no target, and only queue more rows");
	step->written = SPI_processed > 0;
	SPI_finish();
}

static TimestampTz
claim_rows(Window *window, void *arg)
{
	const Step *step = arg;

	return step->winding_down ? DT_NOEND : queue_claim(step->table.job->id, window);
}

static Verdict
attempt_row(Step *step, Task *task, List *entries, ErrorData **error)
{
	Verdict verdict;

	/* A round that a user's edit has wasted does not count against the expression. */
	if (task->entries != list_length(entries))
		task->replay.wasted_rounds = 0;
	task->entries = list_length(entries);

	step->written = step->settled = false;
	job_write = &step->write;
	verdict = task_attempt(&step->filler->window, task, run_as_owner,
						   &(OwnersWork){step->table.job, update_row, step}, error);
	job_write = NULL;
	return verdict == VERDICT_FAILED && step->settled ? VERDICT_DONE : verdict;
}

static void
raise_loop(void *unused)
{
	ereport(ERROR,
			(errcode(ERRCODE_INVALID_RECURSION),
			 errmsg("the writes of jobs keep changing this row's inputs"),
			 errdetail(
				 "A trigger changes a column that the job reads, and the value does not settle.")));
}

static Verdict
serve_row(Window *window, Task *task, void *arg)
{
	Step *step = arg;
	JobDef *job = step->table.job;
	List *entries = queue_entries(job->id, task->id);
	ErrorData *error;
	Verdict verdict;

	if (entries == NIL)
		return VERDICT_DONE;
	step->write = (JobWrite){queue_merge(entries), step->filler->inputs};
	if (step->write.entry.echoes > MAX_ECHOES || step->write.entry.hops > MAX_HOPS)
	{
		queue_record_failure(entries, try_work(raise_loop, NULL), true);
		return VERDICT_FAILED;
	}
	verdict = attempt_row(step, task, entries, &error);
	if (verdict == VERDICT_LATER)
		return verdict;

	/* A dropped model or a revoked privilege must not use up the tries of every row. */
	if (verdict == VERDICT_STOPPED || (verdict == VERDICT_FAILED && error_is_distrust(error)))
		step->job_error = error;
	else if (verdict == VERDICT_FAILED)
		step->job_error = try_as_owner(job, verify, &step->table);
	if (step->job_error != NULL)
		return VERDICT_STOPPED;

	if (verdict == VERDICT_FAILED)
		queue_record_failure(entries, error, false);
	else
		queue_remove(entries);
	if (verdict == VERDICT_DONE && step->written)
	{
		job->done++;
		yield_note_write();
	}
	step->rows_ended++;
	return verdict;
}

static void
record_error(JobDef *job, const ErrorData *error)
{
	TimestampTz now = GetCurrentTimestamp();

	if (job->error == NULL || strcmp(job->error, error->message) != 0)
	{
		ereport(LOG, (errmsg("infer job \"%s\" is stopped: %s", job->name, error->message),
					  error_is_distrust(error) ? errdetail_internal("%s", error->detail) : 0,
					  error->hint != NULL ? errhint("%s", error->hint) : 0));
		job->error_since = now;
	}
	job->error = error->message;
	job->error_code = pstrdup(unpack_sql_state(error->sqlerrcode));
	job->retry_at = now + Min(Max(now - job->error_since, MIN_RETRY_US), MAX_RETRY_US);
}

/* Rows a second while the job has work, with more weight on the last minute. */
static void
record_rate(Filler *filler, JobDef *job, int rows, bool busy)
{
	double now = clock_seconds();
	double elapsed = now - filler->ticked_at;
	double decay = exp(-elapsed / RATE_MEMORY_S);

	filler->recent_rows = filler->recent_rows * decay + rows;
	filler->recent_seconds = filler->recent_seconds * decay + elapsed;
	filler->ticked_at = busy ? now : 0;
	if (rows > 0)
		job->rate = filler->recent_rows / filler->recent_seconds;
}

static TimestampTz
do_work(Step *step)
{
	static const TaskSource rows = {claim_rows, serve_row};
	Filler *filler = step->filler;
	JobDef *job = step->table.job;
	TimestampTz next = DT_NOEND;

	if (filler->ticked_at == 0)
		filler->ticked_at = clock_seconds();
	step->job_error = try_as_owner(job, begin_step, step);
	if (step->job_error == NULL && jobdef_is_active(job))
		next = window_serve(&filler->window, &rows, step);
	else if (step->job_error == NULL)
		window_clear(&filler->window);
	record_rate(filler, job, step->rows_ended, filler->window.count > 0 || next == DT_NOBEGIN);
	return job->backfill_left > 0 && !step->winding_down ? DT_NOBEGIN : next;
}

/* Returns false if the step met with another transaction's lock. */
static bool
conclude(Step *step, TimestampTz *next)
{
	JobDef *job = step->table.job;
	bool contended = step->job_error != NULL && error_is_contention(step->job_error);

	if (step->job_error != NULL && !contended)
	{
		fill_stop(step->filler);
		record_error(job, step->job_error);
		step->job_changed = true;
		*next = job->retry_at;
	}
	else if (job->error != NULL && !contended &&
			 (step->rows_ended > 0 || step->filler->window.count == 0))
	{
		jobdef_clear_error(job);
		step->job_changed = true;
	}
	if (step->job_changed || step->rows_ended > 0)
		jobdef_save(job);
	return !contended;
}

TimestampTz
fill_due_at(const JobDef *job)
{
	bool has_work = job->backfill_left > 0 ||
					(jobdef_is_active(job) && (job->error != NULL || queue_has_work(job->id)));

	return has_work && OidIsValid(job->relation) ? job->retry_at : DT_NOEND;
}

bool
fill_step(Filler *filler, bool winding_down, TimestampTz *next)
{
	Step step = {filler, .winding_down = winding_down};
	JobTable *table = &step.table;

	if (!jobdef_lock(filler->job, false))
		return false;
	table->job = jobdef_by_id(filler->job);
	*next = table->job != NULL ? fill_due_at(table->job) : DT_NOEND;
	if (table->job == NULL || *next > GetCurrentTimestamp())
	{
		window_clear(&filler->window);
		filler->ticked_at = 0;
		return true;
	}

	if (!ConditionalLockRelationOid(table->job->relation, RowExclusiveLock))
		return false;
	table->relation = try_table_open(table->job->relation, NoLock);
	if (table->relation == NULL)
	{
		jobdef_delete(table->job);
		return true;
	}
	yield_note_job(table->job);
	*next = do_work(&step);
	table_close(table->relation, NoLock);
	return conclude(&step, next);
}

void
fill_stop(Filler *filler)
{
	window_clear(&filler->window);
	forget_plan(filler);
	filler->ticked_at = 0;
}
