/*
 * written_tables.c
 *		Finds other roles' code on the tables that a job is about to write.
 *
 * The tables are locked by now, so none can change before its turn.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "pg/call/statement.h"
#include "pg/catalog_row.h"
#include "pg/jobs/triggers.h"
#include "pg/jobs/trust.h"
#include "pg/jobs/written_tables.h"

/* Built-in functions that read files or run queries are not IMMUTABLE. */
static bool
could_do_harm(Node *expression)
{
	return contain_mutable_functions(expression);
}

/* A function may run its arguments as SQL, as refint's do.  Those that are spared here do not. */
static bool
could_run_arguments(const Trigger *trigger)
{
	const FormData_pg_proc *function =
		trigger->tgnargs > 0 && trigger->tgfoid >= FirstNormalObjectId
			? catalog_row(PROCOID, trigger->tgfoid)
			: NULL;

	if (function == NULL || function->prosecdef)
		return false;
	return function->prolang != ClanguageId ||
		   (strcmp(NameStr(function->proname), TRIGGER_FUNCTION) != 0 &&
			strcmp(NameStr(function->proname), "moddatetime") != 0);
}

static void
vet_trigger(Relation table, const Trigger *trigger, Oid author)
{
	const char *part = NULL;

	if (trigger->tgqual != NULL && could_do_harm(stringToNode(trigger->tgqual)))
		part = "WHEN clause, which is not immutable,";
	else if (could_run_arguments(trigger))
		part = "arguments";
	if (part != NULL)
		trust_refuse(
			author,
			psprintf("That role may have written the %s of trigger \"%s\" on table \"%s\".", part,
					 trigger->tgname, RelationGetRelationName(table)),
			"Check the trigger, and revoke TRIGGER on the table from that role.");
}

/* A grant of TRIGGER on the table to a role that is not trusted, or NULL. */
static const AclItem *
foreign_trigger_grant(Relation table)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(RelationGetRelid(table)));
	bool is_default;
	Datum stored = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &is_default);
	const Acl *acl = is_default ? NULL : DatumGetAclP(stored);

	for (int i = 0; acl != NULL && i < ACL_NUM(acl); i++)
	{
		const AclItem *grant = &ACL_DAT(acl)[i];

		if ((ACLITEM_GET_PRIVS(*grant) & ACL_TRIGGER) != 0 && !trust_includes(grant->ai_grantee))
			return grant;
	}
	return NULL;
}

/* Nothing records who made a trigger, so any role that may have is taken for its author. */
static void
vet_triggers(Relation table)
{
	const AclItem *grant = table->trigdesc != NULL ? foreign_trigger_grant(table) : NULL;
	/* A catalog lookup may free the original. */
	const TriggerDesc *all = grant != NULL ? CopyTriggerDesc(table->trigdesc) : NULL;

	for (int i = 0; all != NULL && i < all->numtriggers; i++)
		vet_trigger(table, &all->triggers[i], grant->ai_grantee);
}

static void
vet_default(Form_pg_attribute column)
{
	const FormData_pg_type *type;

	if (column->atttypid < FirstNormalObjectId || column->atthasdef ||
		!could_do_harm(get_typdefault(column->atttypid)))
		return;
	type = catalog_row(TYPEOID, column->atttypid);
	trust_require_owner(type->typowner, "domain", &type->typname,
						", whose default is not immutable");
}

static void
vet_table(Relation table)
{
	trust_require_table(table->rd_rel);
	vet_triggers(table);
	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
		vet_default(TupleDescAttr(RelationGetDescr(table), i));
}

/* The executor opens a partition only when a row is on its way there, and no hook tells of it. */
static void
vet_with_partitions(Relation table)
{
	ListCell *cell;

	foreach (cell, find_all_inheritors(RelationGetRelid(table), AccessShareLock, NULL))
	{
		Relation partition = table_open(lfirst_oid(cell), NoLock);

		vet_table(partition);
		table_close(partition, NoLock);
	}
}

/* A runner's outermost write is its job's UPDATE, in which only a trigger can change the key. */
static bool
may_route_rows(const QueryDesc *query)
{
	ListCell *cell;

	if (statement_innermost_query() != NULL || query->operation != CMD_UPDATE)
		return true;
	foreach (cell, query->estate->es_opened_result_relations)
	{
		const TriggerDesc *triggers = ((ResultRelInfo *) lfirst(cell))->ri_TrigDesc;

		if (triggers != NULL && triggers->trig_update_before_row)
			return true;
	}
	return false;
}

void
vet_written_tables(const QueryDesc *query)
{
	ListCell *cell;

	foreach (cell, query->estate->es_opened_result_relations)
	{
		Relation table = ((ResultRelInfo *) lfirst(cell))->ri_RelationDesc;

		if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE && may_route_rows(query))
			vet_with_partitions(table);
		else
			vet_table(table);
	}
}
