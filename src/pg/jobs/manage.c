/*
 * manage.c
 *		The SQL functions that pause, resume, retry, refresh and drop jobs.
 *
 * A job's lock is taken before its table's.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "utils/builtins.h"

#include "pg/jobs/manage.h"
#include "pg/jobs/queue.h"
#include "pg/jobs/scan.h"
#include "pg/jobs/wake.h"
#include "pg/management.h"

/* The owner is checked before the wait for the lock, and the row is read again after it. */
static JobDef *
find_job(const char *name, bool lock)
{
	JobDef *job = jobdef_by_name(name);

	if (job == NULL)
		return NULL;
	require_job_owner(job);
	if (!lock)
		return job;
	(void) jobdef_lock(job->id, true);
	return jobdef_by_id(job->id);
}

static JobDef *
get_job(const char *name, bool lock)
{
	JobDef *job = find_job(name, lock);

	if (job == NULL)
		ereport(ERROR,
				(errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("job \"%s\" does not exist", name),
				 errhint("The view infer_jobs lists the jobs.")));
	return job;
}

JobDef *
job_to_manage(FunctionCallInfo fcinfo, const char *function)
{
	require_writable(function);
	return get_job(text_argument(fcinfo, 0, "name"), true);
}

void
job_save_and_wake(JobDef *job)
{
	jobdef_clear_error(job);
	jobdef_save(job);
	wake_at_commit(job->owner);
}

static void
set_paused(JobDef *job, bool paused)
{
	job->paused = paused;
	job_save_and_wake(job);
}

PG_FUNCTION_INFO_V1(infer_pause_job);
Datum
infer_pause_job(PG_FUNCTION_ARGS)
{
	set_paused(job_to_manage(fcinfo, "infer_pause_job()"), true);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(infer_resume_job);
Datum
infer_resume_job(PG_FUNCTION_ARGS)
{
	set_paused(job_to_manage(fcinfo, "infer_resume_job()"), false);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(infer_retry_job);
Datum
infer_retry_job(PG_FUNCTION_ARGS)
{
	JobDef *job = job_to_manage(fcinfo, "infer_retry_job()");

	queue_retry_failed(job->id);
	job_save_and_wake(job);
	PG_RETURN_VOID();
}

typedef struct Refresh
{
	JobTable table;
	const char *filter;
} Refresh;

static void
refresh(void *arg)
{
	Refresh *given = arg;

	triggers_require(&given->table);
	refresh_rows(&given->table, given->filter);
}

/* It only adds entries, so the job goes on meanwhile.  The table's lock prevents its drop. */
PG_FUNCTION_INFO_V1(infer_refresh_job);
Datum
infer_refresh_job(PG_FUNCTION_ARGS)
{
	Refresh given = {.filter = optional_text_argument(fcinfo, 1)};
	JobDef *job;

	require_writable("infer_refresh_job()");
	job = get_job(text_argument(fcinfo, 0, "name"), false);
	job->search_path = pstrdup(namespace_search_path);
	given.table = (JobTable){job, table_open(job->relation, AccessShareLock)};
	as_owner(job, refresh, &given);
	table_close(given.table.relation, NoLock);
	wake_at_commit(job->owner);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(infer_drop_job);
Datum
infer_drop_job(PG_FUNCTION_ARGS)
{
	const char *name = text_argument(fcinfo, 0, "name");
	JobDef *job;

	require_writable("infer_drop_job()");
	job = flag_argument(fcinfo, 1) ? find_job(name, true) : get_job(name, true);
	if (job == NULL)
	{
		ereport(NOTICE, (errmsg("job \"%s\" does not exist, skipping", name)));
		PG_RETURN_VOID();
	}
	/* A long queue takes seconds to clear, so most of that is done before the table is locked. */
	queue_clear(job->id);
	triggers_drop(job);
	jobdef_delete(job);
	wake_at_commit(job->owner);
	PG_RETURN_VOID();
}
