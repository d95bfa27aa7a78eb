/*
 * queue.c
 *		The table infer_job_queue: the keys of the rows that a job has yet to fill, or failed on.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "pg/jobs/key.h"
#include "pg/jobs/queue.h"
#include "pg/own_table.h"

/* The waits between a row's tries. */
static const int backoff_ms[] = {1000, 4000};

#define COLUMN(member, type) OWN_COLUMN(QueueEntry, member, type)

static const OwnColumn columns[] = {
	COLUMN(job, INT4OID),	   COLUMN(lane, INT4OID),	  COLUMN(due, TIMESTAMPTZOID),
	COLUMN(key_hash, INT8OID), COLUMN(key, TEXTARRAYOID), COLUMN(attempts, INT4OID),
	COLUMN(hops, INT4OID),	   COLUMN(echoes, INT4OID),	  COLUMN(backfill, BOOLOID),
	COLUMN(sqlstate, TEXTOID), COLUMN(message, TEXTOID),  COLUMN(detail, TEXTOID),
};

static const OwnTable queue = OWN_TABLE(JOB_QUEUE, QueueEntry, columns);

#define BY_DUE "infer_job_queue_due"
#define BY_KEY "infer_job_queue_key"
#define INDEX_KEYS 2

enum
{
	JOB_COLUMN = 1,
	LANE_COLUMN = 2,
	HASH_COLUMN = 4
};

/* Its callers are the trigger, and statements that make their own changes visible. */
void
queue_add(QueueEntry pattern, List *keys)
{
	Relation relation = own_table_open(&queue, RowExclusiveLock);
	TimestampTz now = GetCurrentTimestamp();
	ListCell *cell;

	foreach (cell, keys)
	{
		QueueEntry entry = pattern;

		entry.due = now;
		entry.key = lfirst(cell);
		entry.key_hash = key_hash(entry.key);
		own_table_store(&queue, relation, &entry);
	}
	table_close(relation, NoLock);
}

static ScanKey
match_lane(ScanKeyData keys[INDEX_KEYS], int32 job, Lane lane)
{
	ScanKeyInit(&keys[0], JOB_COLUMN, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(job));
	ScanKeyInit(&keys[1], LANE_COLUMN, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(lane));
	return keys;
}

static ScanKey
match_hash(ScanKeyData keys[INDEX_KEYS], int32 job, int64 key_hash)
{
	ScanKeyInit(&keys[0], JOB_COLUMN, BTEqualStrategyNumber, F_INT4EQ, Int32GetDatum(job));
	ScanKeyInit(&keys[1], HASH_COLUMN, BTEqualStrategyNumber, F_INT8EQ, Int64GetDatum(key_hash));
	return keys;
}

/* Oldest first. */
static OwnScan
scan_lane(int32 job, Lane lane)
{
	ScanKeyData keys[INDEX_KEYS];

	return own_scan_begin(&queue, BY_DUE, INDEX_KEYS, match_lane(keys, job, lane));
}

static TimestampTz
claim_from_lane(int32 job, Lane lane, Window *window)
{
	OwnScan scan = scan_lane(job, lane);
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz next = DT_NOEND;
	const QueueEntry *entry;

	while (next == DT_NOEND && window_has_room(window) && (entry = own_scan_next(&scan)) != NULL)
	{
		if (entry->due <= now)
			window_add(window, entry->key_hash);
		else
			next = entry->due;
	}
	own_scan_end(&scan);
	return next;
}

TimestampTz
queue_claim(int32 job, Window *window)
{
	TimestampTz changed = claim_from_lane(job, LANE_CHANGED, window);
	TimestampTz bulk = claim_from_lane(job, LANE_BULK, window);

	return Min(changed, bulk);
}

static bool
lane_is_empty(int32 job, Lane lane)
{
	OwnScan scan = scan_lane(job, lane);
	bool empty = own_scan_next(&scan) == NULL;

	own_scan_end(&scan);
	return empty;
}

bool
queue_has_work(int32 job)
{
	return !lane_is_empty(job, LANE_CHANGED) || !lane_is_empty(job, LANE_BULK);
}

bool
queue_has_failures(int32 job)
{
	ScanKeyData keys[INDEX_KEYS];

	return own_table_estimate(&queue, BY_DUE, INDEX_KEYS, match_lane(keys, job, LANE_FAILED), 1) >
		   0;
}

bool
queue_may_have(int32 job, const ArrayType *key)
{
	ScanKeyData keys[INDEX_KEYS];

	return own_table_estimate(&queue, BY_KEY, INDEX_KEYS, match_hash(keys, job, key_hash(key)), 1) >
		   0;
}

List *
queue_entries(int32 job, int64 key_hash)
{
	ScanKeyData keys[INDEX_KEYS];
	List *entries = own_table_rows(&queue, BY_KEY, INDEX_KEYS, match_hash(keys, job, key_hash));
	const QueueEntry *first = NULL;
	ListCell *cell;

	foreach (cell, entries)
		if (((QueueEntry *) lfirst(cell))->lane != LANE_FAILED)
			first = lfirst(cell);
	foreach (cell, entries)
		if (first == NULL || !key_equal(((QueueEntry *) lfirst(cell))->key, first->key))
			entries = foreach_delete_current(entries, cell);
	return entries;
}

/* So a row that a user has changed since it last failed starts afresh. */
QueueEntry
queue_merge(List *entries)
{
	QueueEntry merged = *(QueueEntry *) linitial(entries);
	ListCell *cell;

	foreach (cell, entries)
	{
		const QueueEntry *entry = lfirst(cell);

		merged.attempts = Min(merged.attempts, entry->attempts);
		merged.backfill &= entry->backfill;
		merged.hops = Min(merged.hops, entry->hops);
		merged.echoes = Min(merged.echoes, entry->echoes);
	}
	return merged;
}

void
queue_remove(List *entries)
{
	ListCell *cell;

	foreach (cell, entries)
		own_table_delete(&queue, lfirst(cell));
}

void
queue_record_failure(List *entries, const ErrorData *error, bool last_try)
{
	QueueEntry entry = queue_merge(entries);

	entry.due = GetCurrentTimestamp();
	entry.lane =
		!last_try && (size_t) entry.attempts < lengthof(backoff_ms) ? LANE_CHANGED : LANE_FAILED;
	if (entry.lane != LANE_FAILED)
		entry.due = TimestampTzPlusMilliseconds(entry.due, backoff_ms[entry.attempts]);
	entry.attempts++;
	entry.sqlstate = unpack_sql_state(error->sqlerrcode);
	entry.message = error->message;
	entry.detail = error->detail;
	ItemPointerSetInvalid(&entry.location);

	queue_remove(entries);
	own_table_save(&queue, &entry);
}

enum
{
	SWEEP_REMOVE = 1 << 0,
	SWEEP_REQUEUE = 1 << 1
};

/* Does that to each entry of a lane.  There may be millions. */
static void
sweep_lane(int32 job, Lane lane, int actions)
{
	Relation relation = own_table_open(&queue, RowExclusiveLock);
	OwnScan scan = scan_lane(job, lane);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "infer queue", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	QueueEntry *entry;

	while ((entry = own_scan_next(&scan)) != NULL)
	{
		if ((actions & SWEEP_REMOVE) != 0)
			CatalogTupleDelete(relation, &entry->location);
		if ((actions & SWEEP_REQUEUE) != 0)
			queue_add((QueueEntry){job, LANE_BULK, .backfill = entry->backfill},
					  list_make1(entry->key));
		MemoryContextReset(scratch);
	}
	MemoryContextSwitchTo(caller);
	own_scan_end(&scan);
	MemoryContextDelete(scratch);
	table_close(relation, NoLock);
	CommandCounterIncrement();
}

void
queue_recheck_failed(int32 job)
{
	sweep_lane(job, LANE_FAILED, SWEEP_REQUEUE);
}

void
queue_retry_failed(int32 job)
{
	sweep_lane(job, LANE_FAILED, SWEEP_REMOVE | SWEEP_REQUEUE);
}

void
queue_clear(int32 job)
{
	for (Lane lane = LANE_CHANGED; lane <= LANE_FAILED; lane++)
		sweep_lane(job, lane, SWEEP_REMOVE);
}
