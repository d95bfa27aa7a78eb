/*
 * demand.c
 *		How many more rows a running plan node is sure to be asked for.
 *
 * The answer is worked out afresh from the state of the nodes above, so it follows a Limit across
 * partitions and rescans, and a cursor from fetch to fetch.  Too low a figure costs speed.  Too
 * high a one could raise an error from a row that the query never reaches, so a node that is not
 * known here counts as wanting one row.
 */
#include "postgres.h"

#include "common/int.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "pg/call/statement.h"
#include "pg/readahead/demand.h"
#include "pg/readahead/node.h"
#include "pg/readahead/plans.h"

/* Each scan of a CTE is a path of its own, so a chain of them doubles the readers at each link. */
#define MAX_READERS 1000

typedef struct Search
{
	Demand *demand;
	int *room; /* for readers, in the whole tree */
} Search;

static Demand *create_within(PlanState *node, int *room);

static bool
is_same(PlanState *node, PlanState *wanted)
{
	return node == wanted;
}

static const SubPlan *
find_subplan(List *states, const PlanState *top)
{
	ListCell *cell;

	foreach (cell, states)
		if (lfirst_node(SubPlanState, cell)->planstate == top)
			return lfirst_node(SubPlanState, cell)->subplan;
	return NULL;
}

static bool
reads_from(PlanState *node, PlanState *input)
{
	if (IsA(node, CteScanState) && ((CteScanState *) node)->cteplanstate == input)
		return true;
	return planstate_tree_walker(node, is_same, input);
}

static bool
find_readers(PlanState *node, Search *search)
{
	Demand *demand = search->demand;
	const SubPlan *subplan = find_subplan(node->initPlan, demand->node);

	if (subplan == NULL)
		subplan = find_subplan(node->subPlan, demand->node);
	if (subplan != NULL)
		demand->subplan = subplan;
	/* A node can both own a CTE and scan it. */
	if ((subplan == NULL || IsA(node, CteScanState)) && reads_from(node, demand->node))
		demand->readers = lappend(demand->readers, create_within(node, search->room));
	return planstate_tree_walker(node, find_readers, search);
}

static Demand *
create_within(PlanState *node, int *room)
{
	const RunningQuery *running = statement_running_query(node->state);
	Demand *demand = palloc0(sizeof(Demand));

	CHECK_FOR_INTERRUPTS();
	demand->node = node;
	demand->is_cut_off = --*room < 0;
	if (running != NULL && !demand->is_cut_off)
		find_readers(running->query->planstate, &(Search){demand, room});
	return demand;
}

Demand *
demand_create(PlanState *node)
{
	return create_within(node, &(int){MAX_READERS});
}

static int64
add_rows(int64 a, int64 b)
{
	int64 sum;

	return pg_add_s64_overflow(a, b, &sum) ? ALL_ROWS : sum;
}

/* For a reader that may make many rows of one, or holds some back. */
static int64
all_or_one(int64 rows)
{
	return rows == ALL_ROWS ? ALL_ROWS : 1;
}

static int64
through_limit(const LimitState *limit, int64 rows)
{
	rows = add_rows(rows, Max(limit->offset - limit->position, 0));
	if (!limit->noCount)
		rows = Min(rows, add_rows(limit->offset, limit->count) - limit->position);
	return Max(rows, 1);
}

static bool
gives_one_row_at_most(const Plan *plan)
{
	ListCell *cell;

	switch (nodeTag(plan))
	{
		case T_FunctionScan:
			foreach (cell, ((const FunctionScan *) plan)->functions)
				if (expression_returns_set(lfirst_node(RangeTblFunction, cell)->funcexpr))
					return false;
			return true;
		case T_SubqueryScan:
			return gives_one_row_at_most(((const SubqueryScan *) plan)->subplan);
		case T_Result:
		case T_Material:
		case T_Memoize:
			return outerPlan(plan) == NULL || gives_one_row_at_most(outerPlan(plan));
		default:
			return false;
	}
}

static int64
through_join(const JoinState *join, const PlanState *input, int64 rows)
{
	bool first_match_only = join->single_match || join->jointype == JOIN_ANTI;
	bool is_outer = input == outerPlanState(join);

	if (IsA(join, MergeJoinState))
	{
		const MergeJoinState *merge = (const MergeJoinState *) join;

		/* It stops at the end of either side, unless it keeps the other's unmatched rows. */
		return (is_outer ? merge->mj_FillOuter : merge->mj_FillInner) ? all_or_one(rows) : 1;
	}
	if (!is_outer)
		return first_match_only ? 1 : rows;
	/* It peeks at one row before it learns whether its table is empty. */
	if (IsA(join, HashJoinState) && ((const HashJoinState *) join)->hj_HashTable == NULL &&
		((const HashJoinState *) join)->hj_NullInnerTupleSlot == NULL)
		return 1;
	return first_match_only || gives_one_row_at_most(innerPlan(join->ps.plan)) ? rows
																			   : all_or_one(rows);
}

static bool
reads_all_input_first(const Plan *plan)
{
	return plan_is_blocking(plan) || IsA(plan, ModifyTable) ||
		   (IsA(plan, Agg) && ((const Agg *) plan)->aggstrategy == AGG_MIXED);
}

static int64
through_reader(const Demand *reader, const PlanState *input)
{
	const PlanState *node = reader->node;
	int64 rows;

	if (reads_all_input_first(node->plan))
		return ALL_ROWS;
	rows = demand_sure_rows(reader);
	if (is_read_ahead(node->plan))
		return rows == ALL_ROWS ? rows : Max(rows - read_ahead_rows_held(node), 1);
	switch (nodeTag(node->plan))
	{
		case T_Limit:
			return through_limit((const LimitState *) node, rows);
		case T_NestLoop:
		case T_HashJoin:
		case T_MergeJoin:
			return through_join((const JoinState *) node, input, Max(rows, 1));
		case T_Agg:
			return rows == ALL_ROWS ? rows : 0;
		case T_WindowAgg:
			return ((const WindowAgg *) node->plan)->runCondition == NIL ? all_or_one(rows) : 1;
		case T_Append:
			return ((const AppendState *) node)->as_nasyncplans == 0 ? Max(rows, 1)
																	 : all_or_one(rows);
		case T_Result:
		case T_SubqueryScan:
		case T_CteScan:
		case T_Material:
		case T_Memoize:
		case T_LockRows:
		case T_Unique:
		case T_Group:
			return Max(rows, 1);
		case T_ProjectSet:
		case T_MergeAppend:
		case T_IncrementalSort:
		case T_RecursiveUnion:
		case T_Gather:
		case T_GatherMerge:
			return all_or_one(rows);
		default:
			return 1;
	}
}

static int64
asked_by_client(const PlanState *node)
{
	const RunningQuery *running = statement_running_query(node->state);

	if (running == NULL || running->query->planstate != node)
		return 1;
	if (running->count == 0)
		return ALL_ROWS;
	return (int64) Min(running->count - node->state->es_processed, ALL_ROWS);
}

int64
demand_sure_rows(const Demand *demand)
{
	const SubPlan *subplan = demand->subplan;
	int64 rows = ALL_ROWS;
	ListCell *cell;

	check_stack_depth();
	if (demand->is_cut_off)
		return 1;
	if (subplan != NULL && subplan->subLinkType != CTE_SUBLINK)
		return subplan->useHashTable || subplan->subLinkType == ARRAY_SUBLINK ? ALL_ROWS : 1;
	if (demand->readers == NIL)
		return asked_by_client(demand->node);
	/* There is no telling which scan of a CTE is asking. */
	foreach (cell, demand->readers)
	{
		int64 through = through_reader(lfirst(cell), demand->node);

		rows = Min(rows, through);
	}
	return rows;
}

static bool
passes_tuple_bound(const Plan *plan)
{
	return plan->qual == NIL && (IsA(plan, Append) || IsA(plan, MergeAppend) || IsA(plan, Result) ||
								 IsA(plan, SubqueryScan) || is_read_ahead(plan));
}

int64
demand_tuple_bound(const Demand *demand)
{
	const LimitState *limit;

	while (passes_tuple_bound(demand->node->plan) && demand->subplan == NULL &&
		   demand->readers != NIL)
		demand = linitial(demand->readers);
	if (!IsA(demand->node, LimitState))
		return -1;
	limit = (const LimitState *) demand->node;
	if (limit->noCount || limit->limitOption == LIMIT_OPTION_WITH_TIES)
		return -1;
	return add_rows(limit->offset, limit->count);
}
