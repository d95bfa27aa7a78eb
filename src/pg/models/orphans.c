/*
 * orphans.c
 *		Marks the engine keys that a transaction leaves without a model, however it ends.
 *
 * Only this database is asked.  If another has a model with the same key, its next statement takes
 * the mark off again.  A statement that began with the old model does not, so an engine that it
 * starts anew is still an orphan.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"

#include "pg/models/lookup.h"
#include "pg/models/orphans.h"
#include "pg/shared.h"

typedef struct Watched
{
	EngineKey key;
	bool named_before; /* the transaction */
	bool named_after;
} Watched;

static List *watched; /* in TopTransactionContext */

static Watched *
watch(const Model *model)
{
	MemoryContext caller;
	Watched *entry;
	EngineKey key;
	ListCell *cell;

	model_engine_key(model, &key);
	foreach (cell, watched)
		if (engine_key_equal(&((Watched *) lfirst(cell))->key, &key))
			return lfirst(cell);
	caller = MemoryContextSwitchTo(TopTransactionContext);
	entry = palloc(sizeof(Watched));
	*entry = (Watched){.key = key};
	watched = lappend(watched, entry);
	MemoryContextSwitchTo(caller);
	return entry;
}

void
orphans_note_change(const Model *model)
{
	ListCell *cell;

	if (watched == NIL)
		foreach (cell, catalog_models())
			watch(lfirst(cell))->named_before = true;
	(void) watch(model);
}

/* The entry of figures outlives the key's engines, and so does the mark. */
static void
mark(const EngineKey *key, bool is_orphan)
{
	if (shared == NULL)
		return;
	LWLockAcquire(shared->stats_lock, LW_SHARED);
	for (EngineStats *stats = shared->stats; stats < shared->stats + MAX_ENGINE_STATS; stats++)
		if (engine_key_equal(&stats->key, key))
		{
			stats->is_orphan = is_orphan;
			break;
		}
	LWLockRelease(shared->stats_lock);
}

void
orphans_adopt(const Model *model)
{
	EngineKey key;

	model_engine_key(model, &key);
	mark(&key, false);
}

static void
read_outcome(void)
{
	ListCell *cell;

	if (watched != NIL && catalog_exists())
		foreach (cell, catalog_models())
			watch(lfirst(cell))->named_after = true;
}

static void
mark_orphans(bool committed)
{
	ListCell *cell;

	foreach (cell, watched)
	{
		const Watched *entry = lfirst(cell);

		if (!(committed ? entry->named_after : entry->named_before))
			mark(&entry->key, true);
	}
	watched = NIL;
}

static void
on_transaction(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		read_outcome();
	else if (event == XACT_EVENT_COMMIT || event == XACT_EVENT_PREPARE)
		mark_orphans(true);
	else if (event == XACT_EVENT_ABORT)
		mark_orphans(false);
}

void
orphans_install_hooks(void)
{
	RegisterXactCallback(on_transaction, NULL);
}
