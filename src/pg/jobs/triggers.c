/*
 * triggers.c
 *		Creates, reads and drops a job's two triggers.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_trigger.h"
#include "commands/extension.h"
#include "commands/trigger.h"
#include "optimizer/optimizer.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/jobs/query.h"
#include "pg/jobs/triggers.h"
#include "pg/own_table.h"

#define TRIGGER_FUNCTION "infer_job_trigger"

/* Users may rename a trigger, so it is known by its function and argument. */
static const Trigger *
find_trigger(Relation relation, int32 job, bool for_insert)
{
	const TriggerDesc *all = relation->trigdesc;
	const char *argument = psprintf("%d", job);

	for (int i = 0; all != NULL && i < all->numtriggers; i++)
	{
		const Trigger *trigger = &all->triggers[i];

		if (trigger->tgnargs == 1 && strcmp(trigger->tgargs[0], argument) == 0 &&
			(TRIGGER_FOR_INSERT(trigger->tgtype) != 0) == for_insert &&
			(for_insert || trigger->tgqual != NULL) &&
			strcmp(get_func_name(trigger->tgfoid), TRIGGER_FUNCTION) == 0)
			return trigger;
	}
	return NULL;
}

/* It fires always, for the sake of rows that arrive by logical replication. */
static void
create_trigger(const JobTable *table, bool for_insert, const char *events, const char *when)
{
	int32 id = table->job->id;
	const Trigger *old = find_trigger(table->relation, id, for_insert);
	const char *name = old != NULL
						   ? old->tgname
						   : psprintf("infer_job_%d_%s", id, for_insert ? "insert" : "update");
	char *sql = psprintf(
		"CREATE %sTRIGGER %s AFTER %s ON %s FOR EACH ROW %s EXECUTE FUNCTION %s(%d)",
		old != NULL ? "OR REPLACE " : "", quote_identifier(name), events,
		query_table_name(table->relation), when,
		quote_qualified_identifier(get_namespace_name(extension_schema()), TRIGGER_FUNCTION), id);
	Node *statement = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT))->stmt;
	ObjectAddress extension;
	ObjectAddress trigger = CreateTriggerFiringOn(
		castNode(CreateTrigStmt, statement), sql, RelationGetRelid(table->relation), InvalidOid,
		InvalidOid, InvalidOid, own_function(TRIGGER_FUNCTION), InvalidOid, NULL, false, false,
		TRIGGER_FIRES_ALWAYS);

	/* As ALTER TRIGGER ... DEPENDS ON EXTENSION: DROP EXTENSION then needs no CASCADE. */
	ObjectAddressSet(extension, ExtensionRelationId, get_extension_oid(EXTENSION_NAME, false));
	recordDependencyOn(&trigger, &extension, DEPENDENCY_AUTO_EXTENSION);
	CommandCounterIncrement();
}

void
triggers_create(const JobTable *table, const Bitmapset *watched)
{
	Relation relation = table->relation;
	List *named = list_concat_copy(table->key, table->targets);
	List *compared = NIL;

	for (int column = -1; (column = bms_next_member(watched, column)) >= 0;)
		compared = lappend_int(compared, column);

	create_trigger(table, true,
				   psprintf("INSERT OR UPDATE OF %s", query_columns(relation, named, "")), "");
	/* Images are compared, because a type may lack "=", or take different texts for equal. */
	create_trigger(table, false, "UPDATE",
				   psprintf("WHEN (pg_catalog.record_image_ne(ROW(%s), ROW(%s)))",
							query_columns(relation, compared, "old."),
							query_columns(relation, compared, "new.")));
}

static void
drop_trigger(const Trigger *trigger)
{
	ObjectAddress address;

	if (trigger == NULL)
		return;
	ObjectAddressSet(address, TriggerRelationId, trigger->tgoid);
	performDeletion(&address, DROP_RESTRICT, 0);
	CommandCounterIncrement();
}

void
triggers_drop(const JobDef *job)
{
	Relation relation = try_table_open(job->relation, AccessExclusiveLock);

	if (relation == NULL)
		return;
	drop_trigger(find_trigger(relation, job->id, true));
	drop_trigger(find_trigger(relation, job->id, false));
	table_close(relation, NoLock);
}

bool
triggers_read(JobTable *table)
{
	const JobDef *job = table->job;
	const Trigger *trigger = find_trigger(table->relation, job->id, true);

	if (trigger == NULL || trigger->tgnattr <= job->key_count)
		return false;
	table->key = table->targets = NIL;
	for (int i = 0; i < trigger->tgnattr; i++)
	{
		List **list = i < job->key_count ? &table->key : &table->targets;

		*list = lappend_int(*list, trigger->tgattr[i]);
	}
	return find_trigger(table->relation, job->id, false) != NULL;
}

void
triggers_require(JobTable *table)
{
	if (!triggers_read(table))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("table \"%s\" lacks a trigger of job \"%s\"",
						RelationGetRelationName(table->relation), table->job->name),
				 errdetail("It was dropped, perhaps with a column, or is yet to be restored."),
				 errhint("Drop the job and create it again.")));
}

Bitmapset *
triggers_watched(const JobTable *table)
{
	const Trigger *trigger = find_trigger(table->relation, table->job->id, false);
	Bitmapset *watched = NULL;
	ListCell *cell;

	foreach (cell, pull_vars_of_level(stringToNode(trigger->tgqual), 0))
		watched = bms_add_member(watched, Max(lfirst_node(Var, cell)->varattno, 0));
	return bms_del_member(watched, 0);
}
