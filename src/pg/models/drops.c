/*
 * drops.c
 *		Lets go of the files of models that go with their database or with the extension.
 *
 * The files are noted before the command and released after it.  The directory's lock is left
 * to the commit: its holder may be a session that the command is meant to end, and a database's
 * owner must not be able to keep it from other databases.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/snapmgr.h"

#include "pg/models/catalog.h"
#include "pg/models/census.h"
#include "pg/models/directory.h"
#include "pg/models/drops.h"
#include "pg/models/files.h"

static ProcessUtility_hook_type next_utility;

static bool
may_drop_extension(const Node *command)
{
	const DropStmt *drop = (const DropStmt *) command;

	if (!IsA(command, DropStmt))
		return IsA(command, DropOwnedStmt);
	return drop->removeType == OBJECT_EXTENSION ||
		   (drop->removeType == OBJECT_SCHEMA && drop->behavior == DROP_CASCADE);
}

/* The files of our making whose models the command may take along. */
static List *
files_at_stake(const Node *command)
{
	bool drops_database = IsA(command, DropdbStmt) && !IsTransactionBlock();
	List *made;

	if (!(drops_database || may_drop_extension(command)) || RecoveryInProgress() ||
		(made = directory_made_files()) == NIL)
		return NIL;
	if (drops_database)
		return census_files_of(get_database_oid(((const DropdbStmt *) command)->dbname, true),
							   made);
	/* The extension must be droppable whatever its release. */
	return catalog_is_readable() ? catalog_named_files(made) : NIL;
}

/* The database is gone, so nothing that follows may roll its drop back. */
static void
commit_drop(void)
{
	MemoryContext caller = CurrentMemoryContext;

	if (ActiveSnapshotSet())
		PopActiveSnapshot();
	CommitTransactionCommand();
	StartTransactionCommand();
	MemoryContextSwitchTo(caller);
}

static void
run_utility(PlannedStmt *statement, const char *text, bool read_only, ProcessUtilityContext context,
			ParamListInfo params, QueryEnvironment *environment, DestReceiver *destination,
			QueryCompletion *completion)
{
	bool drops_database = IsA(statement->utilityStmt, DropdbStmt);
	const List *files = files_at_stake(statement->utilityStmt);
	ListCell *cell;

	next_utility(statement, text, read_only, context, params, environment, destination, completion);
	if (files == NIL)
		return;
	if (drops_database)
		commit_drop();
	else
		CommandCounterIncrement();
	if (drops_database || !catalog_exists())
		foreach (cell, files)
			files_note_released(lfirst(cell));
}

void
drops_install_hooks(void)
{
	next_utility = ProcessUtility_hook != NULL ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = run_utility;
}
