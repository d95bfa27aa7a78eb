/*
 * upkeep.c
 *		Finds the jobs whose triggers no longer see every write.
 *
 * Such a job gets no work, so its runner would never notice.  Whoever looks at the job asks here.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/jobs/triggers.h"
#include "pg/jobs/upkeep.h"
#include "pg/own_table.h"

#define ROW_TRIGGERS 2

/* The job's row triggers on one table, by when they fire. */
typedef struct Census
{
	int all;
	int always;
	int on_origin;
} Census;

static bool
has_argument(HeapTuple trigger, TupleDesc row_type, const char *argument)
{
	bool null;
	const bytea *arguments =
		DatumGetByteaPP(heap_getattr(trigger, Anum_pg_trigger_tgargs, row_type, &null));

	return VARSIZE_ANY_EXHDR(arguments) == strlen(argument) + 1 &&
		   strcmp(VARDATA_ANY(arguments), argument) == 0;
}

static Census
count_triggers(Oid relation, Oid function, const char *argument)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	Census census = {0};
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relation));
	scan = systable_beginscan(catalog, TriggerRelidNameIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(tuple);

		if (trigger->tgfoid != function || !TRIGGER_FOR_ROW(trigger->tgtype) ||
			!has_argument(tuple, RelationGetDescr(catalog), argument))
			continue;
		census.all++;
		census.always += trigger->tgenabled == TRIGGER_FIRES_ALWAYS;
		census.on_origin += trigger->tgenabled == TRIGGER_FIRES_ON_ORIGIN;
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return census;
}

/* A partition's triggers can be disabled by themselves, but not dropped.  It may vanish, though. */
static const char *
find_fault(Oid relation, int needed, Oid function, const char *argument)
{
	Census census = count_triggers(relation, function, argument);
	const char *name = get_rel_name(relation);
	const char *fault = NULL;
	ListCell *cell;

	check_stack_depth();
	if (name == NULL)
		return NULL;
	if (census.all < needed)
		return psprintf(LACKS_TRIGGER, name);
	if (census.always + census.on_origin < census.all)
		return psprintf("the job's triggers on table \"%s\" are disabled", name);
	if (census.on_origin > 0)
		return psprintf("the job's triggers on table \"%s\" miss replicated rows", name);
	if (get_rel_relkind(relation) == RELKIND_PARTITIONED_TABLE)
		foreach (cell, find_inheritance_children(relation, NoLock))
			if ((fault = find_fault(lfirst_oid(cell), 0, function, argument)) != NULL)
				break;
	return fault;
}

const char *
upkeep_fault(Oid relation, int32 job)
{
	if (!OidIsValid(relation))
		return "the job's table was not restored";
	return find_fault(relation, ROW_TRIGGERS, own_function(TRIGGER_FUNCTION), psprintf("%d", job));
}

void
upkeep_require(const JobDef *job)
{
	const char *fault = upkeep_fault(job->relation, job->id);

	if (fault != NULL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("%s", fault),
						errhint(UPKEEP_HINT)));
}

PG_FUNCTION_INFO_V1(infer_job_fault);
Datum
infer_job_fault(PG_FUNCTION_ARGS)
{
	const char *fault = upkeep_fault(PG_GETARG_OID(0), PG_GETARG_INT32(1));

	if (fault == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(fault));
}
