/*
 * watch.c
 *		The trigger function that queues a job's new and changed rows.
 *
 * It runs in users' writes, as any role, and must not fail them whatever has become of the job.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/partition.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "parser/parse_relation.h"
#include "utils/builtins.h"
#include "utils/datum.h"

#include "pg/call/statement.h"
#include "pg/jobs/key.h"
#include "pg/jobs/restore.h"
#include "pg/jobs/triggers.h"
#include "pg/jobs/wake.h"
#include "pg/jobs/watch.h"

JobWrite *job_write;

/* What a trigger needs of its job, kept for the statement. */
typedef struct Watch
{
	int32 job;
	Oid owner;
	bool continuous;
	List *key; /* NIL if the trigger serves no job */
	List *targets;
	bool restores; /* its rows may be those of a dump, and keep the values that they bring */
	bool looked_for_failures;
	bool has_failures;
} Watch;

/* Anyone may put this function on a table of their own, with any job's id. */
static bool
belongs_to(Relation relation, const JobDef *job)
{
	Oid oid = RelationGetRelid(relation);

	return oid == job->relation || (relation->rd_rel->relispartition &&
									list_member_oid(get_partition_ancestors(oid), job->relation));
}

/* A row that an UPDATE moves to another partition is inserted there too.  COPY is no query. */
static bool
brings_new_rows(const TriggerData *trigger)
{
	const QueryDesc *query = statement_innermost_query();

	return TRIGGER_FIRED_BY_INSERT(trigger->tg_event) &&
		   (query == NULL || query->operation == CMD_INSERT);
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
	*watch = (Watch){table.job->id, table.job->owner, !table.job->manual, list_copy(table.key),
					 list_copy(table.targets)};
	watch->restores = brings_new_rows(trigger) && restore_is_under_way();
	MemoryContextSwitchTo(caller);
	return watch;
}

static ArrayType *
key_of(const Watch *watch, const TriggerData *trigger, HeapTuple row)
{
	return key_of_row(row, RelationGetDescr(trigger->tg_relation), watch->key);
}

static bool
changes_any(const TriggerData *update, const List *columns)
{
	TupleDesc row_type = RelationGetDescr(update->tg_relation);
	ListCell *cell;

	foreach (cell, columns)
	{
		Form_pg_attribute column = TupleDescAttr(row_type, lfirst_int(cell) - 1);
		bool was_null;
		bool is_null;
		Datum old = heap_getattr(update->tg_trigtuple, column->attnum, row_type, &was_null);
		Datum new = heap_getattr(update->tg_newtuple, column->attnum, row_type, &is_null);

		if (was_null != is_null ||
			(!is_null && !datum_image_eq(old, new, column->attbyval, column->attlen)))
			return true;
	}
	return false;
}

/* By name, because a partition's columns have other numbers. */
static bool
changes_inputs(const TriggerData *update)
{
	ListCell *cell;

	foreach (cell, job_write->inputs)
	{
		int column = attnameAttNum(update->tg_relation, strVal(lfirst(cell)), false);

		if (column == InvalidAttrNumber || changes_any(update, list_make1_int(column)))
			return true;
	}
	return false;
}

/* Is this UPDATE the one that the runner has sent for this job? */
static bool
is_own_write(const Watch *watch, FunctionCallInfo fcinfo)
{
	const TriggerData *update = (TriggerData *) fcinfo->context;
	const ArrayType *key;

	if (job_write == NULL || job_write->entry.job != watch->job ||
		DatumGetInt32(pg_trigger_depth(fcinfo)) != 1)
		return false;
	key = key_of(watch, update, update->tg_newtuple);
	return key != NULL && key_equal(job_write->entry.key, key);
}

static void
wake(const Watch *watch)
{
	if (watch->continuous)
		wake_at_commit(watch->owner);
}

static void
queue_row(const Watch *watch, ArrayType *key)
{
	QueueEntry entry = {watch->job, LANE_CHANGED, .backfill = watch->restores};

	if (key == NULL)
		return;
	if (job_write != NULL)
	{
		entry.hops = job_write->entry.hops + 1;
		entry.echoes = key_equal(job_write->entry.key, key) ? job_write->entry.echoes + 1 : 0;
		job_write->queued = true;
	}
	queue_add(entry, list_make1(key));
	wake(watch);
}

/* The old key is gone.  If it had failed, the runner is to find that out, and clear its error. */
static void
forget_old_key(Watch *watch, const TriggerData *trigger)
{
	ArrayType *key;

	if (!watch->looked_for_failures)
		watch->has_failures = queue_has_failures(watch->job);
	watch->looked_for_failures = true;
	if (watch->has_failures && (key = key_of(watch, trigger, trigger->tg_trigtuple)) != NULL &&
		queue_may_have(watch->job, key))
		queue_row(watch, key);
}

/* A row that was just filled has no need of another look if only its condition's columns moved. */
static void
on_change(Watch *watch, FunctionCallInfo fcinfo)
{
	const TriggerData *update = (TriggerData *) fcinfo->context;

	if (changes_any(update, watch->key))
		forget_old_key(watch, update);
	if (!is_own_write(watch, fcinfo) || changes_inputs(update))
		queue_row(watch, key_of(watch, update, update->tg_newtuple));
}

static const TriggerData *
trigger_data(FunctionCallInfo fcinfo)
{
	const TriggerData *trigger = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(trigger->tg_event) ||
		!(TRIGGER_FIRED_FOR_ROW(trigger->tg_event) ||
		  TRIGGER_FIRED_BY_TRUNCATE(trigger->tg_event)) ||
		trigger->tg_trigger->tgnargs != 1)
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
	TriggerEvent event = trigger->tg_event;
	bool names_target =
		TRIGGER_FIRED_BY_UPDATE(event) && TRIGGER_FOR_INSERT(trigger->tg_trigger->tgtype);
	Watch *watch;

	if (names_target && (job_write == NULL || job_write->entry.hops == 0))
		return PointerGetDatum(NULL);
	if (fcinfo->flinfo->fn_extra == NULL)
		fcinfo->flinfo->fn_extra = make_watch(trigger, fcinfo->flinfo->fn_mcxt);
	watch = fcinfo->flinfo->fn_extra;
	if (watch->key == NIL)
		return PointerGetDatum(NULL);

	if (TRIGGER_FIRED_BY_INSERT(event))
		queue_row(watch, key_of(watch, trigger, trigger->tg_trigtuple));
	else if (TRIGGER_FIRED_BY_DELETE(event))
		forget_old_key(watch, trigger);
	else if (TRIGGER_FIRED_BY_TRUNCATE(event))
	{
		queue_recheck_failed(watch->job);
		wake(watch);
	}
	else if (!names_target)
		on_change(watch, fcinfo);
	else if (is_own_write(watch, fcinfo))
		job_write->kept_targets = !changes_any(trigger, watch->targets);
	return PointerGetDatum(NULL);
}
