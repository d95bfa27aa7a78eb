/*
 * procedure.c
 *		CALL infer_run_job.
 *
 * It only waits: the work is the runner's, as for a continuous job.  So the owner's code never runs
 * in the caller's session, which under pg_cron is often a superuser's.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "pg/background.h"
#include "pg/compat.h"
#include "pg/jobs/board.h"
#include "pg/jobs/manage.h"
#include "pg/jobs/queue.h"
#include "pg/jobs/upkeep.h"

#define POLL_MS 50

static void
require_nonatomic(FunctionCallInfo fcinfo)
{
	if (fcinfo->context == NULL || !IsA(fcinfo->context, CallContext) ||
		((CallContext *) fcinfo->context)->atomic)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_TRANSACTION_TERMINATION),
				 errmsg("infer_run_job cannot run where it cannot commit"),
				 errdetail("That is so in a transaction block, a function, a procedure with a SET "
						   "clause, and a query string of several statements."),
				 errhint("Send the CALL by itself, or put the statements in one DO block.")));
}

static void
raise_job_error(const JobDef *job)
{
	const char *code = job->error_code;
	const char *fault = upkeep_fault(job->relation, job->id);

	if (!SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(job->owner)))
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
						errmsg("job \"%s\" is stopped: its owner was dropped", job->name)));
	if (fault != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("job \"%s\" is stopped: %s", job->name, fault), errhint(UPKEEP_HINT)));
	if (job->error != NULL)
		ereport(ERROR, (errcode(MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4])),
						errmsg("job \"%s\" is stopped: %s", job->name, job->error)));
}

static bool
is_over(int32 id)
{
	JobDef *job = jobdef_by_id(id);

	if (job == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("the job was dropped as it ran")));
	raise_job_error(job);
	if (job->paused)
	{
		ereport(NOTICE, (errmsg("job \"%s\" is paused", job->name)));
		return true;
	}
	return job->backfill_left == 0 && !queue_has_work(id);
}

/* The runner commits asynchronously.  This write makes all before it as durable as the caller's. */
static void
record_run(int32 id)
{
	JobDef *job;

	(void) jobdef_lock(id, true);
	if ((job = jobdef_by_id(id)) == NULL)
		return;
	job->last_run = GetCurrentTimestamp();
	jobdef_save(job);
}

static void
wait_for_job(int32 id)
{
	for (bool over = false; !over;)
	{
		MemoryContext caller;

		SPI_commit();
		background_sleep_until(TimestampTzPlusMilliseconds(GetCurrentTimestamp(), POLL_MS),
							   named_wait_event("InferJob"));
		caller = MemoryContextSwitchTo(CurTransactionContext);
		PushActiveSnapshot(GetTransactionSnapshot());
		over = is_over(id);
		if (over)
			record_run(id);
		PopActiveSnapshot();
		MemoryContextSwitchTo(caller);
	}
	SPI_commit();
}

PG_FUNCTION_INFO_V1(infer_run_job);
Datum
infer_run_job(PG_FUNCTION_ARGS)
{
	JobDef *job;

	require_nonatomic(fcinfo);
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	job = job_to_manage(fcinfo, "infer_run_job()");
	job_save_and_wake(job);

	jobdef_begin_waiting(job->id);
	PG_TRY();
	{
		wait_for_job(job->id);
	}
	PG_FINALLY();
	{
		jobdef_end_waiting(job->id);
		board_post((Beat){MyDatabaseId, job->owner}, GetCurrentTimestamp());
	}
	PG_END_TRY();
	SPI_finish();
	PG_RETURN_VOID();
}
