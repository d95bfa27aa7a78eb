/*
 * define.c
 *		infer_create_job, infer_alter_job and infer_resume_job.
 *
 * They make triggers, which keeps the table's writers out until the commit.  So they queue rows for
 * a moment only, which is enough for a small table, and leave the rest to the runner.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "pg/jobs/check.h"
#include "pg/jobs/key.h"
#include "pg/jobs/manage.h"
#include "pg/jobs/owner.h"
#include "pg/jobs/portable.h"
#include "pg/jobs/restore.h"
#include "pg/jobs/scan.h"
#include "pg/jobs/trust.h"
#include "pg/jobs/upkeep.h"
#include "pg/management.h"
#include "pg/options.h"

#define FIRST_BACKFILL_S 0.1
/* A table's writers read its jobs. */
#define MAX_EXPRESSION_BYTES (4 << 20)

static bool
is_manual(const char *mode)
{
	static const char *const modes[] = {"continuous", "manual", NULL};

	return mode != NULL && check_choice("mode", mode, modes) == 1;
}

/* "text" may be NULL. */
static char *
checked_sql(char *text, const char *name)
{
	if (text != NULL)
		check_bytes(name, strlen(text), MAX_EXPRESSION_BYTES,
					"Put its constants into a table or a function.");
	return text;
}

static void
check_new_name(const char *name)
{
	if (name[0] == '\0' || strlen(name) >= NAMEDATALEN)
		ereport(ERROR, (errcode(ERRCODE_INVALID_NAME),
						errmsg("a job's name must have 1 to %d bytes", NAMEDATALEN - 1)));
	if (jobdef_by_name(name) != NULL)
		ereport(ERROR,
				(errcode(ERRCODE_DUPLICATE_OBJECT), errmsg("job \"%s\" already exists", name),
				 errhint("Change it with infer_alter_job.")));
}

static void
check_kind(Relation table)
{
	char kind = table->rd_rel->relkind;

	if ((kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE) ||
		IsSystemRelation(table) || table->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		ereport(ERROR,
				(errcode(ERRCODE_WRONG_OBJECT_TYPE),
				 errmsg("cannot create a job on \"%s\"", RelationGetRelationName(table)),
				 errdetail("A job needs a plain or partitioned table that is not temporary."),
				 kind == RELKIND_FOREIGN_TABLE
					 ? errhint("Create the job on the server that holds the rows.")
					 : 0));
}

/* The privilege is checked before the lock, or anyone could stop any table's writers. */
static Relation
open_for_triggers(Oid oid)
{
	Relation table = relation_open(oid, AccessShareLock);
	AclResult allowed = pg_class_aclcheck(oid, GetUserId(), ACL_TRIGGER);

	if (allowed != ACLCHECK_OK)
		aclcheck_error(allowed, get_relkind_objtype(table->rd_rel->relkind),
					   RelationGetRelationName(table));
	check_kind(table);
	LockRelation(table, ShareRowExclusiveLock);
	return table;
}

static List *
require_key(Relation table)
{
	List *key = key_choose(table);

	if (key == NIL)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("table \"%s\" has no key", RelationGetRelationName(table)),
						errdetail("A job finds rows by the primary key, or else by a unique index "
								  "on NOT NULL columns."),
						errhint("Add a primary key.")));
	return key;
}

static void
add_target(JobTable *table, const char *name)
{
	int column = attnameAttNum(table->relation, name, false);

	if (column == InvalidAttrNumber)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("column \"%s\" of relation \"%s\" does not exist", name,
							   RelationGetRelationName(table->relation)),
						errhint("Give its name without quotes, or add it with ALTER TABLE.")));
	if (list_member_int(table->key, column))
		ereport(ERROR, (errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
						errmsg("a job cannot fill key column \"%s\"", name)));
	table->targets = lappend_int(table->targets, column);
}

/* An untyped array literal, as drivers send a list, reaches the overload for one column. */
static ArrayType *
target_array(FunctionCallInfo fcinfo, Relation table)
{
	char *name;

	require_argument(fcinfo, 2, "target_column");
	if (get_fn_expr_argtype(fcinfo->flinfo, 2) == TEXTARRAYOID)
		return PG_GETARG_ARRAYTYPE_P(2);
	name = text_argument(fcinfo, 2, "target_column");
	if (name[0] == '{' && attnameAttNum(table, name, false) == InvalidAttrNumber)
		return DatumGetArrayTypeP(portable_value(name, TEXTARRAYOID));
	return NULL;
}

static void
settle_form(void *arg)
{
	const JobTable *table = arg;

	table->job->assigns_row = list_length(table->targets) > 1 || expression_wraps_target(table);
}

static void
read_targets(FunctionCallInfo fcinfo, JobTable *table)
{
	ArrayType *array = target_array(fcinfo, table->relation);
	ListCell *cell;

	if (array == NULL)
	{
		add_target(table, text_argument(fcinfo, 2, "target_column"));
		return;
	}
	foreach (cell, strings_of_array(array))
		add_target(table, lfirst(cell));
	if (table->targets == NIL)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("\"target_column\" must name at least one column")));
	as_owner(table->job, settle_form, table);
}

static void
install(void *arg)
{
	const JobTable *table = arg;
	Bitmapset *watched = check_job(table);

	check_other_jobs(table, watched);
	triggers_create(table, watched);
}

/*
 * An older snapshot than the lock would miss rows that no trigger has seen either.  So could a
 * policy that reads this session's settings, which the runner does not have.
 */
static void
start_backfill(void *arg)
{
	JobTable *table = arg;

	backfill_begin(table);
	if (!IsolationUsesXactSnapshot() &&
		check_enable_rls(table->job->relation, InvalidOid, true) != RLS_ENABLED)
		backfill_continue(table, FIRST_BACKFILL_S);
}

PG_FUNCTION_INFO_V1(infer_create_job);
Datum
infer_create_job(PG_FUNCTION_ARGS)
{
	JobDef job = {.name = text_argument(fcinfo, 0, "name"),
				  .expression = checked_sql(text_argument(fcinfo, 3, "expression"), "expression"),
				  .condition = checked_sql(optional_text_argument(fcinfo, 4), "condition"),
				  .manual = is_manual(optional_text_argument(fcinfo, 5))};
	JobTable table = {&job};

	require_argument(fcinfo, 1, "relation");
	require_writable("infer_create_job()");
	restore_end();
	jobdef_delete_orphans();
	job.relation = PG_GETARG_OID(1);
	table.relation = open_for_triggers(job.relation);
	check_new_name(job.name);
	job.owner = trust_choose_owner(table.relation);
	table.key = require_key(table.relation);
	job.key_count = list_length(table.key);
	jobdef_record_settings(&job);
	read_targets(fcinfo, &table);

	jobdef_save(&job);
	as_owner(&job, install, &table);
	as_owner(&job, start_backfill, &table);
	job_save_and_wake(&job);
	table_close(table.relation, NoLock);
	PG_RETURN_VOID();
}

/* Disabled triggers are enabled, and a backfill looks for the new rows that they missed. */
static void
reinstall(JobDef *job, bool backfill)
{
	JobTable table = {job, open_for_triggers(job->relation)};

	backfill |= upkeep_fault(job->relation, job->id) != NULL;
	triggers_require(&table);
	as_owner(job, install, &table);
	if (backfill)
		as_owner(job, start_backfill, &table);
	table_close(table.relation, NoLock);
}

PG_FUNCTION_INFO_V1(infer_alter_job);
Datum
infer_alter_job(PG_FUNCTION_ARGS)
{
	JobDef *job = job_to_manage(fcinfo, "infer_alter_job()");
	char *expression = checked_sql(optional_text_argument(fcinfo, 1), "expression");
	char *condition = checked_sql(optional_text_argument(fcinfo, 2), "condition");
	char *mode = optional_text_argument(fcinfo, 3);

	if (expression != NULL)
		job->expression = expression;
	if (condition != NULL)
		job->condition = condition;
	if (mode != NULL)
		job->manual = is_manual(mode);
	jobdef_record_settings(job);
	reinstall(job, expression != NULL || condition != NULL);
	job_save_and_wake(job);
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(infer_resume_job);
Datum
infer_resume_job(PG_FUNCTION_ARGS)
{
	JobDef *job = job_to_manage(fcinfo, "infer_resume_job()");

	if (upkeep_fault(job->relation, job->id) != NULL)
		reinstall(job, true);
	job->paused = false;
	job_save_and_wake(job);
	PG_RETURN_VOID();
}
