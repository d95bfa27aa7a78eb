/*
 * memo.h
 *		This backend's jobs by key, so that equal calls share one.
 *
 * A pinned entry stays.  Once unpinned, an unfinished job is cancelled, and an answer is kept
 * until the statement ends or newer ones fill work_mem.
 */
#ifndef INFER_PG_MEMO_H
#define INFER_PG_MEMO_H

#include "nodes/pg_list.h"

#include "pg/call/call.h"
#include "pg/call/statement.h"

typedef struct MemoEntry
{
	Job *job;	   /* may move while the entry is unpinned */
	Warned warned; /* for the latest row */

	/* The rest is private to memo.c. */
	uint32 hash;
	int pins;
	uint64 statement;	  /* the last one that pinned it */
	List *users;		  /* the expressions that have used it for the latest row */
	dlist_node idle_node; /* while unpinned */
	size_t idle_bytes;
} MemoEntry;

/* Finds the job for a call, or submits it.  "started" says which, and may be NULL. */
extern MemoEntry *memo_pin(const Call *call, bool *started);
/* Safe during abort. */
extern void memo_unpin(MemoEntry *entry);

/*
 * Notes that an expression takes the answer, and returns whether it is the statement's first to.
 * One that comes again is taken to be on a new row.
 */
extern bool memo_use(MemoEntry *entry, const void *expression);

/* Safe during abort. */
extern void memo_end_statement(void);

#endif
