/*
 * watch.c
 *		The trigger function that queues a job's new and changed rows.
 *
 * It runs in users' writes, as any role, and must not fail them whatever has become of the job.
 */
#include "postgres.h"

#include "catalog/partition.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/builtins.h"

#include "pg/jobs/key.h"
#include "pg/jobs/triggers.h"
#include "pg/jobs/wake.h"
#include "pg/jobs/watch.h"

const QueueEntry *entry_being_written;

/* What a trigger needs of its job, kept for the statement. */
typedef struct Watch
{
	int32 job;
	Oid owner;
	bool continuous;
	List *key; /* NIL if the trigger serves no job */
} Watch;

/* Anyone may put this function on a table of their own, with any job's id. */
static bool
belongs_to(Relation relation, const JobDef *job)
{
	Oid oid = RelationGetRelid(relation);

	return oid == job->relation || (relation->rd_rel->relispartition &&
									list_member_oid(get_partition_ancestors(oid), job->relation));
}

static Watch *
make_watch(const TriggerData *trigger, MemoryContext context)
{
	JobTable table = {jobdef_by_id(pg_strtoint32(trigger->tg_trigger->tgargs[0])),
					  trigger->tg_relation};
	Watch *watch = MemoryContextAllocZero(context, sizeof(Watch));
	MemoryContext caller;

	if (table.job == NULL || !belongs_to(table.relation, table.job) || !triggers_read(&table))
		return watch;
	caller = MemoryContextSwitchTo(context);
	*watch = (Watch){table.job->id, table.job->owner, !table.job->manual, list_copy(table.key)};
	MemoryContextSwitchTo(caller);
	return watch;
}

static bool
is_own_write(const Watch *watch, const ArrayType *key, FunctionCallInfo fcinfo)
{
	return entry_being_written != NULL && entry_being_written->job == watch->job &&
		   key_equal(entry_being_written->key, key) && DatumGetInt32(pg_trigger_depth(fcinfo)) == 1;
}

static const TriggerData *
trigger_data(FunctionCallInfo fcinfo)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(trigger->tg_event) ||
		!TRIGGER_FIRED_FOR_ROW(trigger->tg_event) || trigger->tg_trigger->tgnargs != 1)
		ereport(ERROR, (errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
						errmsg("infer_job_trigger() serves only the triggers of jobs"),
						errhint("Use infer_create_job.")));
	return trigger;
}

PG_FUNCTION_INFO_V1(infer_job_trigger);
Datum
infer_job_trigger(PG_FUNCTION_ARGS)
{
	const TriggerData *trigger = trigger_data(fcinfo);
	bool updated = TRIGGER_FIRED_BY_UPDATE(trigger->tg_event);
	const Watch *watch;
	ArrayType *key;

	if (updated && TRIGGER_FOR_INSERT(trigger->tg_trigger->tgtype))
		return PointerGetDatum(NULL);
	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra = make_watch(trigger, fcinfo->flinfo->fn_mcxt);
	watch = fcinfo->flinfo->fn_extra;
	if (watch->key == NIL)
		return PointerGetDatum(NULL);

	key = key_of_row(updated ? trigger->tg_newtuple : trigger->tg_trigtuple,
					 RelationGetDescr(trigger->tg_relation), watch->key);
	if (key != NULL && !is_own_write(watch, key, fcinfo))
	{
		queue_add(watch->job, LANE_CHANGED, list_make1(key));
		if (watch->continuous)
			wake_at_commit(watch->owner);
	}
	return PointerGetDatum(NULL);
}
