/*
 * scan.c
 *		Queues the rows that a table has already.
 *
 * A backfill walks the key, not the heap: a key keeps its place through updates, VACUUM FULL and a
 * restore.  The triggers exist before it starts, and queue whatever appears behind it.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "executor/spi.h"
#include "optimizer/plancat.h"
#include "utils/memutils.h"

#include "base/clock.h"
#include "pg/jobs/key.h"
#include "pg/jobs/owner.h"
#include "pg/jobs/query.h"
#include "pg/jobs/queue.h"
#include "pg/jobs/replay.h"
#include "pg/jobs/scan.h"

#define CHUNK_ROWS 500

typedef struct Chunk
{
	const JobTable *table;
	bool with_condition;
	int rows;
	List *wanted; /* keys */
	ArrayType *last;
} Chunk;

static double
estimate_rows(Relation table)
{
	double total = 0;
	ListCell *cell;

	foreach (cell, find_all_inheritors(RelationGetRelid(table), AccessShareLock, NULL))
	{
		Relation part = table_open(lfirst_oid(cell), NoLock);
		BlockNumber pages;
		double rows;
		double visible;

		estimate_rel_size(part, NULL, &pages, &rows, &visible);
		if (part->rd_rel->relkind == RELKIND_RELATION)
			total += rows;
		table_close(part, NoLock);
	}
	return total;
}

void
backfill_begin(JobTable *table)
{
	table->job->backfill_left = (int64) estimate_rows(table->relation) + 1;
	table->job->backfill_after = NULL;
}

/* The key in the first columns of a row of SPI's result. */
static ArrayType *
fetched_key(const JobTable *table, uint64 row)
{
	List *columns = NIL;

	while (list_length(columns) < list_length(table->key))
		columns = lappend_int(columns, list_length(columns) + 1);
	return key_of_row(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, columns);
}

static void
read_range(Chunk *chunk, int depth, Oid *types, Datum *after)
{
	const JobTable *table = chunk->table;
	MemoryContext caller = CurrentMemoryContext;

	SPI_connect();
	SPI_execute_with_args(
		query_select_chunk(table, depth, chunk->with_condition, CHUNK_ROWS - chunk->rows), depth,
		types, after, NULL, false, 0);
	MemoryContextSwitchTo(caller);
	for (uint64 row = 0; row < SPI_processed; row++)
	{
		bool null;
		Datum wanted = SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc,
									 list_length(table->key) + 1, &null);

		if (!null && DatumGetBool(wanted))
			chunk->wanted = lappend(chunk->wanted, fetched_key(table, row));
	}
	if (SPI_processed > 0)
		chunk->last = fetched_key(table, SPI_processed - 1);
	chunk->rows += (int) SPI_processed;
	SPI_finish();
}

/* What follows (a, b) is first the greater b's of that a, then the greater a's. */
static void
read_chunk(void *arg)
{
	Chunk *chunk = arg;
	const JobTable *table = chunk->table;
	int parts = list_length(table->key);
	Oid *types = key_types(table->relation, table->key);
	Datum *after;

	chunk->rows = 0;
	chunk->wanted = NIL;
	if (table->job->backfill_after == NULL)
	{
		read_range(chunk, 0, NULL, NULL);
		return;
	}
	after = key_values(table->job->backfill_after, types, parts);
	for (int depth = parts; depth > 0 && chunk->rows < CHUNK_ROWS; depth--)
		read_range(chunk, depth, types, after);
}

/* A condition that fails on some row, or calls a model, is left for the runner to apply by row. */
static void
read_chunk_leniently(Chunk *chunk)
{
	if (chunk->with_condition)
	{
		ErrorData *error = try_without_models(read_chunk, chunk);

		if (error == NULL)
			return;
		if (error->sqlerrcode == ERRCODE_QUERY_CANCELED)
			ReThrowError(error);
		chunk->with_condition = false;
	}
	read_chunk(chunk);
}

void
backfill_continue(JobTable *table, double seconds)
{
	JobDef *job = table->job;
	double deadline = clock_seconds() + seconds;
	Chunk chunk = {table, job->condition != NULL};

	do
	{
		read_chunk_leniently(&chunk);
		queue_add((QueueEntry){job->id, LANE_BULK, .backfill = true}, chunk.wanted);
		job->backfill_left = chunk.rows < CHUNK_ROWS ? 0 : Max(job->backfill_left - chunk.rows, 1);
		job->backfill_after = job->backfill_left > 0 ? chunk.last : NULL;
	} while (job->backfill_left > 0 && clock_seconds() < deadline);
	CommandCounterIncrement();
}

void
refresh_rows(const JobTable *table, const char *filter)
{
	MemoryContext scratch;
	Portal cursor;

	SPI_connect();
	scratch = AllocSetContextCreate(CurrentMemoryContext, "infer refresh", ALLOCSET_DEFAULT_SIZES);
	cursor = SPI_cursor_open_with_args(NULL, query_select_keys(table, filter), 0, NULL, NULL, NULL,
									   false, CURSOR_OPT_NO_SCROLL);
	/* Or the filter's own functions could close it. */
	PinPortal(cursor);
	for (SPI_cursor_fetch(cursor, true, CHUNK_ROWS); SPI_processed > 0;
		 SPI_cursor_fetch(cursor, true, CHUNK_ROWS))
	{
		MemoryContext caller = MemoryContextSwitchTo(scratch);
		List *keys = NIL;

		for (uint64 row = 0; row < SPI_processed; row++)
			keys = lappend(keys, fetched_key(table, row));
		queue_add((QueueEntry){table->job->id, LANE_BULK}, keys);
		SPI_freetuptable(SPI_tuptable);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(scratch);
	}
	UnpinPortal(cursor);
	SPI_cursor_close(cursor);
	SPI_finish();
	CommandCounterIncrement();
}
