/*
 * commands.c
 *		The utility commands that concern jobs but fire no trigger.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/timestamp.h"

#include "pg/jobs/board.h"
#include "pg/jobs/commands.h"
#include "pg/jobs/lock_guard.h"
#include "pg/jobs/manage.h"
#include "pg/jobs/scan.h"
#include "pg/own_table.h"

/* Gathers the prepared transactions of a busy database into a few surveys a second. */
#define PREPARED_DELAY_MS 250

static ProcessUtility_hook_type next_utility;

static bool
drops_extension(const Node *command)
{
	const DropStmt *drop = (const DropStmt *) command;

	return IsA(command, DropStmt) && drop->removeType == OBJECT_EXTENSION &&
		   list_member(drop->objects, makeString(EXTENSION_NAME));
}

/* A writer locks its table and then the queue.  Left alone, the drop would do the reverse. */
static void
lock_watched_tables(void)
{
	ListCell *cell;

	foreach (cell, jobdef_all())
		LockRelationOid(((JobDef *) lfirst(cell))->relation, AccessExclusiveLock);
}

static bool
commits_prepared(const Node *command)
{
	return IsA(command, TransactionStmt) &&
		   ((const TransactionStmt *) command)->kind == TRANS_STMT_COMMIT_PREPARED;
}

/* Returns NULL for any other command.  The grammar lets ATTACH PARTITION only stand alone. */
static RangeVar *
table_attached_to(const Node *command)
{
	const AlterTableStmt *alter = (const AlterTableStmt *) command;
	const AlterTableCmd *action;

	if (!IsA(command, AlterTableStmt) || alter->objtype != OBJECT_TABLE || alter->cmds == NIL)
		return NULL;
	action = linitial_node(AlterTableCmd, alter->cmds);
	return action->subtype == AT_AttachPartition ? copyObject(alter->relation) : NULL;
}

/* A new partition's rows may lie anywhere in the key, so the backfills above it start over. */
static void
backfill_from(const RangeVar *parent_name)
{
	Oid parent = RangeVarGetRelid(parent_name, NoLock, true);
	List *ancestors;
	ListCell *cell;

	/* Under IF EXISTS the command may have done nothing, and checked no privilege. */
	if (!OidIsValid(parent))
		return;
	CommandCounterIncrement();
	ancestors = lcons_oid(parent, get_partition_ancestors(parent));
	foreach (cell, jobdef_all())
	{
		JobTable table = {lfirst(cell)};

		if (!list_member_oid(ancestors, table.job->relation) ||
			(table.job = job_lock_to_change(table.job)) == NULL)
			continue;
		table.relation = table_open(table.job->relation, AccessShareLock);
		backfill_begin(&table);
		job_save_and_wake(table.job);
		table_close(table.relation, NoLock);
	}
}

static bool
has_jobs_catalog(void)
{
	return OidIsValid(own_relation(JOB_CATALOG));
}

static void
run_utility(PlannedStmt *statement, const char *text, bool read_only, ProcessUtilityContext context,
			ParamListInfo params, QueryEnvironment *environment, DestReceiver *destination,
			QueryCompletion *completion)
{
	bool prepared = commits_prepared(statement->utilityStmt);
	const RangeVar *parent = table_attached_to(statement->utilityStmt);

	if (drops_extension(statement->utilityStmt) && superuser() && !RecoveryInProgress() &&
		has_jobs_catalog())
		lock_watched_tables();
	lock_guard_before(statement->utilityStmt);
	next_utility(statement, text, read_only, context, params, environment, destination, completion);
	lock_guard_after(statement->utilityStmt);
	if (parent != NULL && has_jobs_catalog())
		backfill_from(parent);
	/* The session that prepared it, and knew whether it had work, may be long gone. */
	if (prepared && has_jobs_catalog())
		board_post((Beat){MyDatabaseId, InvalidOid},
				   TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PREPARED_DELAY_MS));
}

void
commands_install_hooks(void)
{
	next_utility = ProcessUtility_hook != NULL ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = run_utility;
}
