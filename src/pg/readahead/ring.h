/*
 * ring.h
 *		The rows that a ReadAhead node has read but not yet passed on, with their jobs.
 *
 * A ring's pins go with its memory, so its jobs are cancelled however the query ends.
 */
#ifndef INFER_PG_RING_H
#define INFER_PG_RING_H

#include "nodes/execnodes.h"

#include "pg/call/memo.h"

/* What one site does for one row. */
typedef struct Pin
{
	bool decided;
	MemoEntry *entry; /* NULL if it is undecided, or makes no job */
	bool started;	  /* the job was new */
	bool in_flight;	  /* started, and not yet seen to end */
	dlist_node flight_node;
	size_t bytes; /* of the job, if it was started */
} Pin;

typedef struct Row
{
	dlist_node ring_node;
	dlist_node undecided_node;
	int undecided;	/* pins */
	int64 position; /* counted from 0 in this scan */
	HeapTuple tuple;
	Pin pins[FLEXIBLE_ARRAY_MEMBER];
} Row;

/* For EXPLAIN ANALYZE, over all scans. */
typedef struct RingTotals
{
	int64 jobs;
	int64 shared; /* calls that found an equal job */
	int64 prompt_tokens;
	int64 cached_tokens;
	int64 output_tokens;
	int peak_in_flight;
	size_t peak_bytes;
} RingTotals;

typedef struct Ring
{
	MemoryContext context;
	MemoryContextCallback on_reset;
	const EState *estate;
	dlist_node live_node;
	int nsites;
	dlist_head rows;
	dlist_head undecided; /* rows with such a pin, in order */
	dlist_head flights;	  /* pins in flight */
	int64 dropped;		  /* rows in this scan: the position of the head */
	int nrows;
	int nundecided;
	int nstarted;
	int in_flight;
	size_t bytes;
	RingTotals totals;
} Ring;

extern Ring *ring_create(const EState *estate, int nsites);
extern void ring_clear(Ring *ring);
/* Clears each ring of a query. */
extern void rings_clear(const EState *estate);

/* Are rows, jobs and memory all below their limits? */
extern bool ring_takes_row(const Ring *ring);
extern bool ring_takes_job(const Ring *ring);

extern Row *ring_append(Ring *ring, TupleTableSlot *input);
extern void ring_drop_head(Ring *ring);

/* Decides a pin.  "call" is NULL if the site makes no job for this row. */
extern void ring_decide(Ring *ring, Row *row, int site, const Call *call);
/* Takes note of the jobs that have ended. */
extern void ring_land_flights(Ring *ring);

/* Shows a row in a virtual slot, until the row is dropped. */
extern void row_store(const Row *row, TupleTableSlot *slot);

static inline Row *
ring_head(Ring *ring)
{
	return dlist_head_element(Row, ring_node, &ring->rows);
}

static inline bool
pin_is_running(const Pin *pin)
{
	return pin->entry != NULL && !job_ended(pin->entry->job);
}

#endif
