/*
 * wake.c
 *		Tells the launcher of new work once it is committed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "pg/jobs/wake.h"
#include "pg/shared.h"

static List *owners; /* in TopTransactionContext */

void
wake_at_commit(Oid owner)
{
	MemoryContext caller;

	/* Without the preloaded library the work waits for a server that has it. */
	if (shared == NULL)
		return;
	caller = MemoryContextSwitchTo(TopTransactionContext);
	owners = list_append_unique_oid(owners, owner);
	MemoryContextSwitchTo(caller);
}

static void
on_transaction(XactEvent event, void *unused)
{
	ListCell *cell;

	if (event == XACT_EVENT_COMMIT)
		foreach (cell, owners)
			board_post((Beat){MyDatabaseId, lfirst_oid(cell)}, GetCurrentTimestamp());
	if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		owners = NIL;
}

void
wake_install_hooks(void)
{
	RegisterXactCallback(on_transaction, NULL);
}
