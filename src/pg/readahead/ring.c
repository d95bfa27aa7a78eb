/*
 * ring.c
 *		The rows that a ReadAhead node has read but not yet passed on, with their jobs.
 *
 * Only running jobs count toward infer.max_in_flight, so one long answer at the head does not stop
 * the rows behind it.  What stops those is work_mem, which bounds rows, requests and answers.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/readahead/ring.h"
#include "pg/settings.h"

/* Undecided rows are looked at again after every reply, so there must not be too many. */
#define UNDECIDED_ROWS_PER_JOB 4

static dlist_head live_rings = DLIST_STATIC_INIT(live_rings);

static void
land(Ring *ring, Pin *pin)
{
	const Job *job = pin->entry->job;

	dlist_delete(&pin->flight_node);
	pin->in_flight = false;
	ring->in_flight--;
	if (job->state != JOB_DONE)
		return;
	ring->totals.prompt_tokens += job->usage.prompt_tokens;
	ring->totals.cached_tokens += job->usage.cached_tokens;
	ring->totals.output_tokens += job->usage.output_tokens;
}

static void
add_bytes(Ring *ring, size_t bytes)
{
	ring->bytes += bytes;
	ring->totals.peak_bytes = Max(ring->totals.peak_bytes, ring->bytes);
}

/* A job grows as its answer arrives. */
static void
weigh_job(Ring *ring, Pin *pin)
{
	ring->bytes -= pin->bytes;
	pin->bytes = job_bytes(pin->entry->job);
	add_bytes(ring, pin->bytes);
}

static size_t
row_bytes(Row *row)
{
	return GetMemoryChunkSpace(row) + GetMemoryChunkSpace(row->tuple);
}

static void
leave_undecided(Ring *ring, Row *row)
{
	dlist_delete(&row->undecided_node);
	ring->nundecided--;
}

/* Runs during abort too. */
void
ring_drop_head(Ring *ring)
{
	Row *row = ring_head(ring);

	for (Pin *pin = row->pins; pin < row->pins + ring->nsites; pin++)
	{
		if (pin->in_flight)
			land(ring, pin);
		if (pin->entry != NULL)
			memo_unpin(pin->entry);
		ring->nstarted -= pin->started;
		ring->bytes -= pin->bytes;
	}
	if (row->undecided > 0)
		leave_undecided(ring, row);
	dlist_delete(&row->ring_node);
	ring->nrows--;
	ring->dropped++;
	ring->bytes -= row_bytes(row);
	heap_freetuple(row->tuple);
	pfree(row);
}

void
ring_clear(Ring *ring)
{
	while (ring->nrows > 0)
		ring_drop_head(ring);
	ring->dropped = 0;
}

void
rings_clear(const EState *estate)
{
	dlist_iter iter;

	dlist_foreach (iter, &live_rings)
	{
		Ring *ring = dlist_container(Ring, live_node, iter.cur);

		if (ring->estate == estate)
			ring_clear(ring);
	}
}

static void
on_ring_reset(void *arg)
{
	Ring *ring = arg;

	ring_clear(ring);
	dlist_delete(&ring->live_node);
}

Ring *
ring_create(const EState *estate, int nsites)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "infer read-ahead", ALLOCSET_START_SMALL_SIZES);
	Ring *ring = MemoryContextAllocZero(context, sizeof(Ring));

	ring->context = context;
	ring->estate = estate;
	ring->nsites = nsites;
	dlist_init(&ring->rows);
	dlist_init(&ring->undecided);
	dlist_init(&ring->flights);
	ring->on_reset = (MemoryContextCallback){.func = on_ring_reset, .arg = ring};
	MemoryContextRegisterResetCallback(context, &ring->on_reset);
	dlist_push_tail(&live_rings, &ring->live_node);
	return ring;
}

bool
ring_takes_job(const Ring *ring)
{
	return ring->in_flight < settings.max_in_flight;
}

bool
ring_takes_row(const Ring *ring)
{
	return ring_takes_job(ring) && ring->bytes < (size_t) work_mem * 1024 &&
		   ring->nundecided < UNDECIDED_ROWS_PER_JOB * settings.max_in_flight;
}

Row *
ring_append(Ring *ring, TupleTableSlot *input)
{
	MemoryContext caller;
	Row *row;

	slot_getallattrs(input);
	caller = MemoryContextSwitchTo(ring->context);
	row = palloc0(offsetof(Row, pins) + ring->nsites * sizeof(Pin));
	row->tuple = heap_form_tuple(input->tts_tupleDescriptor, input->tts_values, input->tts_isnull);
	MemoryContextSwitchTo(caller);

	row->position = ring->dropped + ring->nrows++;
	dlist_push_tail(&ring->rows, &row->ring_node);
	row->undecided = ring->nsites;
	if (row->undecided > 0)
	{
		dlist_push_tail(&ring->undecided, &row->undecided_node);
		ring->nundecided++;
	}
	add_bytes(ring, row_bytes(row));
	return row;
}

void
ring_decide(Ring *ring, Row *row, int site, const Call *call)
{
	Pin *pin = &row->pins[site];
	bool started = false;

	if (call != NULL)
		pin->entry = memo_pin(call, &started);
	pin->decided = true;
	if (--row->undecided == 0)
		leave_undecided(ring, row);
	if (!started)
	{
		ring->totals.shared += call != NULL;
		return;
	}
	pin->started = pin->in_flight = true;
	dlist_push_tail(&ring->flights, &pin->flight_node);
	ring->nstarted++;
	ring->in_flight++;
	ring->totals.jobs++;
	ring->totals.peak_in_flight = Max(ring->totals.peak_in_flight, ring->in_flight);
	weigh_job(ring, pin);
}

void
ring_land_flights(Ring *ring)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify (iter, &ring->flights)
	{
		Pin *pin = dlist_container(Pin, flight_node, iter.cur);

		if (pin_is_running(pin))
			continue;
		land(ring, pin);
		weigh_job(ring, pin);
	}
}

void
row_store(const Row *row, TupleTableSlot *slot)
{
	ExecClearTuple(slot);
	heap_deform_tuple(row->tuple, slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
	ExecStoreVirtualTuple(slot);
	slot->tts_tid = row->tuple->t_self;
	slot->tts_tableOid = row->tuple->t_tableOid;
}
