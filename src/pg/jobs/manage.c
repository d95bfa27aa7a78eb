/*
 * manage.c
 *		The SQL functions that pause, retry, refresh and drop jobs.
 *
 * A job's lock is taken before its table's.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "pg/catalog_row.h"
#include "pg/jobs/manage.h"
#include "pg/jobs/queue.h"
#include "pg/jobs/restore.h"
#include "pg/jobs/scan.h"
#include "pg/jobs/trust.h"
#include "pg/jobs/upkeep.h"
#include "pg/jobs/wake.h"
#include "pg/management.h"

typedef enum Purpose
{
	TO_QUEUE, /* needs no lock */
	TO_CHANGE,
	TO_DROP
} Purpose;

/* A job whose owner was dropped is left to the owner of its table. */
static bool
inherits_job(const JobDef *job)
{
	const FormData_pg_class *table = catalog_row(RELOID, job->relation);

	return !SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(job->owner)) && table != NULL &&
		   has_privs_of_role(GetUserId(), table->relowner);
}

/* Whoever runs a job's SQL has the job's row and queue entries in hand, and writes them back. */
JobDef *
job_lock_to_change(const JobDef *job)
{
	if (trust_is_inside_job(job->id))
		ereport(ERROR, (errcode(ERRCODE_OBJECT_IN_USE),
						errmsg("job \"%s\" cannot be changed by its own SQL", job->name),
						errhint("To make a job leave rows alone, give it a condition.")));
	(void) jobdef_lock(job->id, true);
	return jobdef_by_id(job->id);
}

/* The owner is checked before the wait for the lock, and the row is read again after it. */
static JobDef *
find_job(const char *name, Purpose purpose)
{
	JobDef *job = jobdef_by_name(name);

	if (job == NULL)
		return NULL;
	if (purpose != TO_DROP || !inherits_job(job))
		require_job_owner(job);
	restore_end();
	if (purpose != TO_DROP && !OidIsValid(job->relation))
		upkeep_require(job);
	return purpose == TO_QUEUE ? job : job_lock_to_change(job);
}

static JobDef *
get_job(const char *name, Purpose purpose)
{
	JobDef *job = find_job(name, purpose);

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
	return get_job(text_argument(fcinfo, 0, "name"), TO_CHANGE);
}

void
job_save_and_wake(JobDef *job)
{
	jobdef_clear_error(job);
	jobdef_save(job);
	wake_at_commit(job->owner);
}

PG_FUNCTION_INFO_V1(infer_pause_job);
Datum
infer_pause_job(PG_FUNCTION_ARGS)
{
	JobDef *job = job_to_manage(fcinfo, "infer_pause_job()");

	job->paused = true;
	job_save_and_wake(job);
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
	job = get_job(text_argument(fcinfo, 0, "name"), TO_QUEUE);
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
	job = flag_argument(fcinfo, 1) ? find_job(name, TO_DROP) : get_job(name, TO_DROP);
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
