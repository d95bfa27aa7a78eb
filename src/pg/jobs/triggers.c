/*
 * triggers.c
 *		Creates, reads and drops a job's triggers.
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

typedef enum Kind
{
	ON_INSERT,
	ON_UPDATE,
	ON_TRUNCATE
} Kind;

static const char *const kind_names[] = {"insert", "update", "truncate"};

static bool
is_of_kind(const Trigger *trigger, Kind kind)
{
	if (TRIGGER_FOR_INSERT(trigger->tgtype))
		return kind == ON_INSERT;
	if (TRIGGER_FOR_TRUNCATE(trigger->tgtype))
		return kind == ON_TRUNCATE;
	return kind == ON_UPDATE && trigger->tgqual != NULL;
}

bool
trigger_names_job(const Trigger *trigger, int32 job)
{
	return trigger->tgnargs == 1 && strcmp(trigger->tgargs[0], psprintf("%d", job)) == 0;
}

/* PostgreSQL lets a function be dropped while a trigger that calls it is yet to be committed. */
static bool
calls_our_function(const Trigger *trigger)
{
	const char *name = get_func_name(trigger->tgfoid);

	return name != NULL && strcmp(name, TRIGGER_FUNCTION) == 0;
}

/*
 * Users may rename a trigger, so it is known by its function and argument.  Any catalog lookup may
 * free a relation's own triggers, so this gives a copy.
 */
static const Trigger *
find_trigger(Relation relation, int32 job, Kind kind)
{
	const TriggerDesc *all = CopyTriggerDesc(relation->trigdesc);

	for (int i = 0; all != NULL && i < all->numtriggers; i++)
	{
		const Trigger *trigger = &all->triggers[i];

		if (is_of_kind(trigger, kind) && trigger_names_job(trigger, job) &&
			calls_our_function(trigger))
			return trigger;
	}
	return NULL;
}

/* It fires always, for the sake of rows that arrive by logical replication. */
static void
create_trigger(const JobTable *table, Kind kind, const char *events, const char *when)
{
	int32 id = table->job->id;
	const Trigger *old = find_trigger(table->relation, id, kind);
	const char *name =
		old != NULL ? old->tgname : psprintf("infer_job_%d_%s", id, kind_names[kind]);
	char *sql = psprintf(
		"CREATE %sTRIGGER %s AFTER %s ON %s FOR EACH %s %s EXECUTE FUNCTION %s(%d)",
		old != NULL ? "OR REPLACE " : "", quote_identifier(name), events,
		query_table_name(table->relation), kind == ON_TRUNCATE ? "STATEMENT" : "ROW", when,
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

	create_trigger(table, ON_INSERT,
				   psprintf("INSERT OR DELETE OR UPDATE OF %s", query_columns(relation, named, "")),
				   "");
	/* Images are compared, because a type may lack "=", or take different texts for equal. */
	create_trigger(table, ON_UPDATE, "UPDATE",
				   psprintf("WHEN (pg_catalog.record_image_ne(ROW(%s), ROW(%s)))",
							query_columns(relation, compared, "old."),
							query_columns(relation, compared, "new.")));
	create_trigger(table, ON_TRUNCATE, "TRUNCATE", "");
}

void
trigger_drop(const Trigger *trigger)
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
	for (Kind kind = ON_INSERT; kind <= ON_TRUNCATE; kind++)
		trigger_drop(find_trigger(relation, job->id, kind));
	table_close(relation, NoLock);
}

bool
triggers_read(JobTable *table)
{
	const JobDef *job = table->job;
	const Trigger *trigger = find_trigger(table->relation, job->id, ON_INSERT);

	if (trigger == NULL || trigger->tgnattr <= job->key_count)
		return false;
	table->key = table->targets = NIL;
	for (int i = 0; i < trigger->tgnattr; i++)
	{
		List **list = i < job->key_count ? &table->key : &table->targets;

		*list = lappend_int(*list, trigger->tgattr[i]);
	}
	return find_trigger(table->relation, job->id, ON_UPDATE) != NULL;
}

static _Noreturn void
report_missing(const JobTable *table)
{
	ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg(LACKS_TRIGGER, RelationGetRelationName(table->relation)),
					errdetail("It was dropped, perhaps with a column, or is yet to be restored."),
					errhint("Drop the job and create it again.")));
}

void
triggers_require(JobTable *table)
{
	if (!triggers_read(table))
		report_missing(table);
}

Bitmapset *
triggers_watched(const JobTable *table)
{
	const Trigger *trigger = find_trigger(table->relation, table->job->id, ON_UPDATE);
	Bitmapset *watched = NULL;
	ListCell *cell;

	/* The job's own SQL may have dropped it since it was last seen. */
	if (trigger == NULL)
		report_missing(table);
	foreach (cell, pull_vars_of_level(stringToNode(trigger->tgqual), 0))
		watched = bms_add_member(watched, Max(lfirst_node(Var, cell)->varattno, 0));
	return bms_del_member(watched, 0);
}
