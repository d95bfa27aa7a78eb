/*
 * files.c
 *		Ties the files that we make to the transactions that add and drop their models.
 *
 * What to remove is decided just before the commit, when the catalogs can still be read, and done
 * just after it, while directory_lock() is still held.  When in doubt, a file stays.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"

#include "pg/models/census.h"
#include "pg/models/directory.h"
#include "pg/models/files.h"

#define LOCK_PATIENCE_MS 5000

typedef enum Fate
{
	REMOVE_AT_ABORT,
	DECIDE_AT_COMMIT,
	REMOVE_AT_COMMIT,
	RETIRE_AT_COMMIT,
	KEEP
} Fate;

typedef struct Pending
{
	struct Pending *next;
	Fate fate;
	SubTransactionId owner;
	char file[FLEXIBLE_ARRAY_MEMBER];
} Pending;

static Pending *pending; /* in TopTransactionContext */

static void
note(const char *file, Fate fate)
{
	size_t size = strlen(file) + 1;
	Pending *entry = MemoryContextAlloc(TopTransactionContext, offsetof(Pending, file) + size);

	entry->next = pending;
	entry->fate = fate;
	entry->owner = GetCurrentSubTransactionId();
	memcpy(entry->file, file, size);
	pending = entry;
}

void
files_note_made(const char *file)
{
	note(file, REMOVE_AT_ABORT);
	directory_mark_made(file);
}

void
files_note_released(const char *file)
{
	note(file, DECIDE_AT_COMMIT);
}

static Fate
decide(const char *file)
{
	if (!directory_was_made(file) || census_finds_file(file))
		return KEEP;
	return directory_is_pinned(file) ? RETIRE_AT_COMMIT : REMOVE_AT_COMMIT;
}

static Fate
keep_undecided(const char *file)
{
	ereport(WARNING, (errmsg("model file \"%s\" was kept", file),
					  errdetail("Another transaction is adding or dropping a model."),
					  errhint("Remove the file by hand if no database uses it.")));
	return KEEP;
}

/* The lock's holder, if that is not this transaction, may be downloading for an hour. */
static void
decide_all(void)
{
	bool locked = pending != NULL && directory_try_lock(LOCK_PATIENCE_MS);

	for (Pending *entry = pending; entry != NULL; entry = entry->next)
		if (entry->fate == DECIDE_AT_COMMIT)
			entry->fate = locked ? decide(entry->file) : keep_undecided(entry->file);
}

static void
carry_out_commit(void)
{
	for (Pending *entry = pending; entry != NULL; entry = entry->next)
	{
		/* A file that several models let go of is listed for each of them. */
		if (!directory_was_made(entry->file))
			continue;
		if (entry->fate == REMOVE_AT_COMMIT)
			directory_remove(entry->file);
		else if (entry->fate == RETIRE_AT_COMMIT)
			directory_retire(entry->file);
	}
	pending = NULL;
}

/* Ids grow, so the entries of a subtransaction and of its children are the list's first. */
static void
carry_out_abort(SubTransactionId id)
{
	for (; pending != NULL && pending->owner >= id; pending = pending->next)
		if (pending->fate == REMOVE_AT_ABORT)
			directory_remove(pending->file);
}

static void
on_transaction(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT)
		decide_all();
	else if (event == XACT_EVENT_COMMIT)
		carry_out_commit();
	else if (event == XACT_EVENT_ABORT)
		carry_out_abort(TopSubTransactionId);
	else if (event == XACT_EVENT_PRE_PREPARE && pending != NULL)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot PREPARE a transaction that has added or dropped a model")));
}

static void
on_subtransaction(SubXactEvent event, SubTransactionId id, SubTransactionId parent, void *unused)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		carry_out_abort(id);
}

void
files_install_hooks(void)
{
	RegisterXactCallback(on_transaction, NULL);
	RegisterSubXactCallback(on_subtransaction, NULL);
}
