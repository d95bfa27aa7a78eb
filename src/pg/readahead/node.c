/*
 * node.c
 *		The ReadAhead executor node: reads rows early, and passes each on once its jobs have ended.
 *
 * Rows leave in the order that they came.  The node does the waiting, not the call above it, so
 * that it can start another job whenever one ends.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/clock.h"
#include "pg/readahead/demand.h"
#include "pg/readahead/effects.h"
#include "pg/readahead/explain.h"
#include "pg/readahead/harmless.h"
#include "pg/readahead/node.h"
#include "pg/readahead/sites.h"
#include "pg/readahead/starter.h"

/* Jobs go out together, so that the engine sees their common prefix; but not from a slow child. */
#define HOLD_JOBS_SECONDS 0.005

typedef struct Progress
{
	bool begun;
	bool head_in_use; /* the parent is looking at it */
	bool child_done;
	bool past_end;	/* the parent has been told so */
	int64 expected; /* the rows that were sure when the scan began */
	bool outrun;	/* the parent has wanted more than those */
	bool may_guess; /* outrun, and reading the child is harmless */
} Progress;

typedef struct ReadAhead
{
	CustomScanState css;
	const ScanState *source; /* or NULL */
	List *sites;
	Ring *ring;
	Starter *starter;
	Demand *demand; /* NULL until the first row is asked for */
	bool in_step;	/* the query could tell if a row were read early */
	Progress scan;
} ReadAhead;

int
read_ahead_rows_held(const PlanState *node)
{
	return ((const ReadAhead *) node)->ring->nrows;
}

/* Notes which row of its table the child is on, for WHERE CURRENT OF. */
static void
copy_position(const ScanState *child, HeapTuple tuple)
{
	tuple->t_tableOid = RelationGetRelid(child->ss_currentRelation);
	tuple->t_self = IsA(child, IndexOnlyScanState)
						? ((const IndexOnlyScanState *) child)->ioss_ScanDesc->xs_heaptid
						: child->ss_ScanTupleSlot->tts_tid;
}

static Row *
read_row(ReadAhead *node)
{
	TupleTableSlot *input = ExecProcNode(outerPlanState(node));
	Row *row;

	if (TupIsNull(input))
		return NULL;
	row = ring_append(node->ring, input);
	if (node->source != NULL)
		copy_position(node->source, row->tuple);
	return row;
}

/* A Limit cannot see through a custom scan to ask for a top-N sort. */
static void
pass_tuple_bound(ReadAhead *node)
{
	ExecSetTupleBound(demand_tuple_bound(node->demand), outerPlanState(node));
}

static void
begin_scan(ReadAhead *node)
{
	if (node->demand == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(node->css.ss.ps.state->es_query_cxt);

		node->demand = demand_create(&node->css.ss.ps);
		node->in_step = must_keep_in_step(node->demand);
		MemoryContextSwitchTo(caller);
		pass_tuple_bound(node);
	}
	node->scan.expected = demand_sure_rows(node->demand);
	node->scan.begun = true;
}

/*
 * Holds the rows that are sure to be wanted.  A parent that has gone past those may go on further,
 * so where a guess is harmless, also hold as many as it has taken: at most half the work is lost.
 */
static int64
rows_to_hold(ReadAhead *node, int64 sure)
{
	Progress *scan = &node->scan;
	int64 taken = node->ring->dropped;

	if (!scan->outrun && taken > 0 && taken >= scan->expected && node->sites != NIL)
	{
		PlanState *ps = &node->css.ss.ps;
		MemoryContext caller = MemoryContextSwitchTo(ps->ps_ExprContext->ecxt_per_tuple_memory);

		scan->outrun = true;
		scan->may_guess = reading_on_is_harmless(outerPlan(ps->plan), ps->state);
		starter_allow_guesses(node->starter);
		MemoryContextSwitchTo(caller);
	}
	return Max(Max(sure, 1), scan->may_guess ? taken : 0);
}

static void
advance_row(ReadAhead *node, Row *row, int64 sure)
{
	starter_advance(node->starter, row, row->position - node->ring->dropped < sure);
}

static void
advance_undecided_rows(ReadAhead *node, int64 sure)
{
	dlist_mutable_iter iter;

	dlist_foreach_modify (iter, &node->ring->undecided)
		advance_row(node, dlist_container(Row, undecided_node, iter.cur), sure);
}

static bool
wants_row(const ReadAhead *node, int64 limit)
{
	const Ring *ring = node->ring;

	return !node->scan.child_done &&
		   (ring->nrows == 0 || (ring->nrows < limit && ring_takes_row(ring)));
}

static void
read_rows(ReadAhead *node, int64 sure, int64 limit)
{
	double send_at = clock_seconds() + HOLD_JOBS_SECONDS;

	while (wants_row(node, limit))
	{
		Row *row = read_row(node);

		node->scan.child_done = row == NULL;
		if (row != NULL)
			advance_row(node, row, sure);
		if (node->ring->in_flight > 0 && clock_seconds() > send_at)
		{
			jobs_advance();
			send_at = clock_seconds() + HOLD_JOBS_SECONDS;
		}
	}
}

/*
 * A pin that is undecided for any reason but room is left to the query's own call.  So is a job
 * whose items can be sent as they close, once no other job is waiting to be started.
 */
static bool
head_must_wait(ReadAhead *node, int64 limit)
{
	Ring *ring = node->ring;
	const Row *head = ring_head(ring);
	bool all_started = ring->nundecided == 0 && (node->scan.child_done || ring->nrows >= limit);

	for (const Pin *pin = head->pins; pin < head->pins + ring->nsites; pin++)
		if (pin_is_running(pin) && !(all_started && pin->entry->job->spec.in_items))
			return true;
	return head->undecided > 0 && !ring_takes_job(ring);
}

/* Keeps the engine supplied until the head is ready, or there is no row left. */
static void
await_head(ReadAhead *node)
{
	Ring *ring = node->ring;
	int64 sure = demand_sure_rows(node->demand);
	int64 limit = node->in_step ? 1 : rows_to_hold(node, sure);

	for (;;)
	{
		int64 jobs = ring->totals.jobs;
		bool ready;
		bool reads;

		ring_land_flights(ring);
		advance_undecided_rows(node, sure);
		ready = ring->nrows > 0 ? !head_must_wait(node, limit) : node->scan.child_done;
		reads = wants_row(node, limit);
		if (reads)
			read_rows(node, sure, limit);
		if (!ready && !reads && ring->totals.jobs == jobs)
			jobs_sleep();
		if (!ready || ring->in_flight > 0)
			jobs_advance();
		if (ready)
			return;
	}
}

/* Walks the child back to the parent's position, and then one row further. */
static void
step_back(ReadAhead *node)
{
	int ahead = node->ring->nrows + (node->scan.child_done && !node->scan.past_end);

	while (ahead-- > 0)
		(void) ExecProcNode(outerPlanState(node));
	ring_clear(node->ring);
	node->scan = (Progress){0};
	(void) read_row(node);
}

static void
release_head(ReadAhead *node)
{
	Row *head = ring_head(node->ring);

	/* By now the query has made the calls that were left to it, which proves their sites sound. */
	if (head->undecided > 0)
		starter_advance(node->starter, head, true);
	ExecClearTuple(node->css.ss.ss_ScanTupleSlot);
	ring_drop_head(node->ring);
	node->scan.head_in_use = false;
}

/* Returns NULL at either end of the scan. */
static TupleTableSlot *
next_row(ReadAhead *node)
{
	TupleTableSlot *slot = node->css.ss.ss_ScanTupleSlot;

	if (node->scan.head_in_use)
		release_head(node);
	if (!node->scan.begun)
		begin_scan(node);
	if (ScanDirectionIsBackward(node->css.ss.ps.state->es_direction))
		step_back(node);
	else
		await_head(node);
	node->scan.past_end = node->ring->nrows == 0 && node->scan.child_done;
	if (node->ring->nrows == 0)
		return NULL;
	row_store(ring_head(node->ring), slot);
	node->scan.head_in_use = true;
	return slot;
}

static TupleTableSlot *
exec_node(CustomScanState *state)
{
	PlanState *ps = &state->ss.ps;

	for (;;)
	{
		TupleTableSlot *slot;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(ps->ps_ExprContext);
		slot = next_row((ReadAhead *) state);
		if (slot == NULL)
			return NULL;
		ps->ps_ExprContext->ecxt_scantuple = slot;
		if (ExecQual(ps->qual, ps->ps_ExprContext))
			return ps->ps_ProjInfo != NULL ? ExecProject(ps->ps_ProjInfo) : slot;
		InstrCountFiltered1(state, 1);
	}
}

/* The scan of one table that gives the child its rows, if WHERE CURRENT OF would find it. */
static const ScanState *
table_scan_under(const PlanState *child)
{
	if (child == NULL)
		return NULL;
	switch (nodeTag(child))
	{
		case T_SeqScanState:
		case T_SampleScanState:
		case T_IndexScanState:
		case T_IndexOnlyScanState:
		case T_BitmapHeapScanState:
		case T_TidScanState:
		case T_TidRangeScanState:
			return (const ScanState *) child;
		case T_ResultState:
		case T_LimitState:
			return table_scan_under(outerPlanState(child));
		case T_SubqueryScanState:
			return table_scan_under(((const SubqueryScanState *) child)->subplan);
		default:
			return is_read_ahead(child->plan) && ((const ReadAhead *) child)->source != NULL
					   ? (const ScanState *) child
					   : NULL;
	}
}

static void
begin_node(CustomScanState *state, EState *estate, int eflags)
{
	ReadAhead *node = (ReadAhead *) state;
	CustomScan *plan = (CustomScan *) state->ss.ps.plan;

	outerPlanState(node) = ExecInitNode(outerPlan(plan), estate, eflags);
	node->source = table_scan_under(outerPlanState(node));
	state->ss.ss_currentRelation = node->source != NULL ? node->source->ss_currentRelation : NULL;

	/* The recheck of a row that was changed meanwhile has only that row to run. */
	if (estate->es_epq_active == NULL)
		node->sites = sites_find(estate->es_plannedstmt, linitial(plan->custom_exprs),
								 lsecond(plan->custom_exprs));
	node->ring = ring_create(estate, list_length(node->sites));
	node->starter = starter_create(node->sites, &state->ss.ps, node->ring);
}

static void
end_node(CustomScanState *state)
{
	ring_clear(((ReadAhead *) state)->ring);
	ExecEndNode(outerPlanState(state));
}

static void
rescan_node(CustomScanState *state)
{
	ReadAhead *node = (ReadAhead *) state;

	ExecClearTuple(state->ss.ss_ScanTupleSlot);
	ring_clear(node->ring);
	starter_rescan(node->starter);
	node->scan = (Progress){0};
	/* A Sort decides at its rescan whether the rows that it has are enough. */
	if (node->demand != NULL)
		pass_tuple_bound(node);
	if (outerPlanState(node)->chgParam == NULL)
		ExecReScan(outerPlanState(node));
}

static void
explain_node(CustomScanState *state, List *ancestors, ExplainState *es)
{
	ReadAhead *node = (ReadAhead *) state;

	ring_land_flights(node->ring);
	explain_read_ahead(state->ss.ps.plan, node->sites, &node->ring->totals, ancestors, es);
}

static Node *
create_state(CustomScan *plan)
{
	static const CustomExecMethods methods = {
		.CustomName = "ReadAhead",
		.BeginCustomScan = begin_node,
		.ExecCustomScan = exec_node,
		.EndCustomScan = end_node,
		.ReScanCustomScan = rescan_node,
		.ExplainCustomScan = explain_node,
	};
	ReadAhead *node = palloc0(sizeof(ReadAhead));

	NodeSetTag(node, T_CustomScanState);
	node->css.methods = &methods;
	return (Node *) node;
}

const CustomScanMethods read_ahead_methods = {
	.CustomName = "ReadAhead",
	.CreateCustomScanState = create_state,
};
