/*
 * definition.c
 *		The table infer_job_catalog: what each job computes, and how far it has come.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/sequence.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "pg/jobs/definition.h"
#include "pg/jobs/queue.h"
#include "pg/lock_probe.h"
#include "pg/models/lookup.h"
#include "pg/own_table.h"
#include "pg/settings.h"

#define COLUMN(member, type) OWN_COLUMN(JobDef, member, type)

static const OwnColumn columns[] = {
	COLUMN(id, INT4OID),
	COLUMN(name, TEXTOID),
	COLUMN(relation, OWN_OID_TYPE),
	COLUMN(owner, REGROLEOID),
	COLUMN(key_count, INT4OID),
	COLUMN(assigns_row, BOOLOID),
	COLUMN(expression, TEXTOID),
	COLUMN(condition, TEXTOID),
	COLUMN(manual, BOOLOID),
	COLUMN(paused, BOOLOID),
	COLUMN(search_path, TEXTOID),
	COLUMN(model, TEXTOID),
	COLUMN(embedding_model, TEXTOID),
	COLUMN(max_tokens, INT4OID),
	COLUMN(backfill_left, INT8OID),
	COLUMN(backfill_after, TEXTARRAYOID),
	COLUMN(done, INT8OID),
	COLUMN(rate, FLOAT8OID),
	COLUMN(last_run, TIMESTAMPTZOID),
	COLUMN(error, TEXTOID),
	COLUMN(error_code, TEXTOID),
	COLUMN(error_since, TIMESTAMPTZOID),
	COLUMN(retry_at, TIMESTAMPTZOID),
};

static const OwnTable catalog = OWN_TABLE(JOB_CATALOG, JobDef, columns);

#define BY_ID "infer_job_catalog_pkey"
#define ID_COLUMN 1

/* The last field of an advisory lock's tag.  A user's locks have 1 or 2 there. */
typedef enum JobLock
{
	LOCK_CHANGE = 3,
	LOCK_WAITING = 4, /* the view infer_jobs has this number too */
	LOCK_RESTORING = 5
} JobLock;

List *
jobdef_all(void)
{
	OwnScan scan = own_scan_begin(&catalog, BY_ID, 0, NULL);

	scan.only_looks = scan.brief = true;
	return own_scan_rows(scan);
}

JobDef *
jobdef_by_id(int32 id)
{
	ScanKeyData key;
	List *found;

	ScanKeyInit(&key, ID_COLUMN, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(id));
	found = own_table_rows(&catalog, BY_ID, 1, &key);
	return found != NIL ? linitial(found) : NULL;
}

/* One whose table was not restored stays: it is shown, and its queue may be yet to arrive. */
static bool
is_orphan(const JobDef *job)
{
	return OidIsValid(job->relation) &&
		   !SearchSysCacheExists1(RELOID, ObjectIdGetDatum(job->relation));
}

JobDef *
jobdef_by_name(const char *name)
{
	ListCell *cell;

	foreach (cell, jobdef_all())
	{
		JobDef *job = lfirst(cell);

		if (strcmp(job->name, name) == 0 && !is_orphan(job))
			return jobdef_by_id(job->id);
	}
	return NULL;
}

static LOCKTAG
tag_of(int32 id, JobLock kind)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, id, kind);
	return tag;
}

LOCKTAG
jobdef_lock_tag(int32 id)
{
	return tag_of(id, LOCK_CHANGE);
}

LOCKTAG
jobdef_restoring_tag(void)
{
	return tag_of(0, LOCK_RESTORING);
}

bool
jobdef_lock(int32 id, bool wait)
{
	LOCKTAG tag = jobdef_lock_tag(id);

	return LockAcquire(&tag, ExclusiveLock, false, !wait) != LOCKACQUIRE_NOT_AVAIL;
}

void
jobdef_save(JobDef *job)
{
	if (job->id == 0)
		job->id = (int32) nextval_internal(own_relation("infer_job_ids"), false);
	own_table_save(&catalog, job);
}

void
jobdef_delete(JobDef *job)
{
	queue_clear(job->id);
	own_table_delete(&catalog, job);
}

void
jobdef_delete_orphans(void)
{
	ListCell *cell;

	foreach (cell, jobdef_all())
	{
		JobDef *job = lfirst(cell);

		if (is_orphan(job) && jobdef_lock(job->id, true) && (job = jobdef_by_id(job->id)) != NULL)
			jobdef_delete(job);
	}
}

void
jobdef_record_settings(JobDef *job)
{
	job->search_path = pstrdup(namespace_search_path);
	job->max_tokens = settings.max_tokens;
	job->model = model_default_name(false);
	job->embedding_model = model_default_name(true);
}

void
jobdef_clear_error(JobDef *job)
{
	job->error = job->error_code = NULL;
	job->error_since = job->retry_at = 0;
}

void
jobdef_begin_waiting(int32 id)
{
	LOCKTAG tag = tag_of(id, LOCK_WAITING);

	(void) LockAcquire(&tag, ShareLock, true, false);
}

void
jobdef_end_waiting(int32 id)
{
	LOCKTAG tag = tag_of(id, LOCK_WAITING);

	LockRelease(&tag, ShareLock, true);
}

static bool
is_awaited(int32 id)
{
	return lock_would_wait(tag_of(id, LOCK_WAITING), ExclusiveLock);
}

bool
jobdef_is_active(const JobDef *job)
{
	return !job->paused && (!job->manual || is_awaited(job->id));
}
