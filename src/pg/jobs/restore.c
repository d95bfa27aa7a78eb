/*
 * restore.c
 *		What a restore needs: time to finish, and leave to lack a job's table or a trigger's job.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "pg/compat.h"
#include "pg/jobs/restore.h"
#include "pg/jobs/triggers.h"
#include "pg/jobs/wake.h"
#include "pg/lock_probe.h"
#include "pg/management.h"
#include "pg/own_table.h"

/* Neither mode conflicts with itself. */
#define RESTORER_LOCK RowExclusiveLock
#define OBSERVER_LOCK ShareLock

static bool
is_restorer(void)
{
	LOCKTAG tag = jobdef_restoring_tag();

	return holds_lock(&tag, RESTORER_LOCK);
}

bool
restore_is_under_way(void)
{
	return is_restorer() || lock_would_wait(jobdef_restoring_tag(), OBSERVER_LOCK);
}

void
restore_require_over(void)
{
	if (restore_is_under_way())
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("the session that restored this database's jobs is still connected"),
						errhint("If it has finished, close it, or call infer_resume_job in it.")));
}

void
restore_end(void)
{
	LOCKTAG tag = jobdef_restoring_tag();

	if (is_restorer())
		LockRelease(&tag, RESTORER_LOCK, true);
}

/* Anyone may put the trigger function on a table of their own. */
static bool
restores_jobs(FunctionCallInfo fcinfo)
{
	return CALLED_AS_TRIGGER(fcinfo) && superuser() &&
		   RelationGetRelid(((TriggerData *) fcinfo->context)->tg_relation) ==
			   own_relation(JOB_CATALOG);
}

/* The trigger on our own tables, which only a restore fills through SQL. */
PG_FUNCTION_INFO_V1(infer_wake_trigger);
Datum
infer_wake_trigger(PG_FUNCTION_ARGS)
{
	LOCKTAG tag = jobdef_restoring_tag();

	if (restores_jobs(fcinfo) && !is_restorer())
		(void) LockAcquire(&tag, RESTORER_LOCK, true, false);
	wake_at_commit(InvalidOid);
	return PointerGetDatum(NULL);
}

/* With regclassin, one table that a dump has left out would fail the COPY of every job. */
PG_FUNCTION_INFO_V1(infer_job_table_in);
Datum
infer_job_table_in(PG_FUNCTION_ARGS)
{
	List *name = textToQualifiedNameList(cstring_to_text(PG_GETARG_CSTRING(0)));

	PG_RETURN_OID(RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true));
}

/* A partition's copies go with their parent's. */
static bool
is_stray(Relation table, const Trigger *trigger)
{
	ListCell *cell;

	if (trigger->tgisclone || trigger->tgfoid != own_function(TRIGGER_FUNCTION))
		return false;
	foreach (cell, jobdef_all())
	{
		const JobDef *job = lfirst(cell);

		if (job->relation == RelationGetRelid(table) && trigger_names_job(trigger, job->id))
			return false;
	}
	return true;
}

PG_FUNCTION_INFO_V1(infer_drop_stray_triggers);
Datum
infer_drop_stray_triggers(PG_FUNCTION_ARGS)
{
	Relation table;
	const TriggerDesc *all;
	int dropped = 0;

	require_writable("infer_drop_stray_triggers()");
	table = table_open(PG_GETARG_OID(0), AccessShareLock);
	if (!has_privs_of_role(GetUserId(), table->rd_rel->relowner))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, RelationGetRelationName(table));
	LockRelation(table, ShareRowExclusiveLock);
	all = CopyTriggerDesc(table->trigdesc);
	for (int i = 0; all != NULL && i < all->numtriggers; i++)
		if (is_stray(table, &all->triggers[i]))
		{
			trigger_drop(&all->triggers[i]);
			dropped++;
		}
	table_close(table, NoLock);
	PG_RETURN_INT32(dropped);
}
