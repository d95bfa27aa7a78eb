/*
 * rewrite.c
 *		Adds ReadAhead nodes to each finished plan that calls a model for many rows.
 *
 * A node that holds no such call is left as it is, and so is everything that another extension's
 * scan has below it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/planner.h"

#include "pg/readahead/aggregates.h"
#include "pg/readahead/cleanup.h"
#include "pg/readahead/effects.h"
#include "pg/readahead/expressions.h"
#include "pg/readahead/joins.h"
#include "pg/readahead/node.h"
#include "pg/readahead/plans.h"
#include "pg/readahead/pruning.h"
#include "pg/readahead/rewrite.h"
#include "pg/settings.h"

static planner_hook_type next_planner;

static Plan *rewrite_plan(Rewrite *rewrite, Plan *plan, bool may_stop_early);

/* Might this node leave some of its input unread?  A cursor's client does not count. */
static bool
may_stop_reading(const Plan *plan, bool may_stop_early)
{
	switch (nodeTag(plan))
	{
		case T_Sort:
		case T_Hash:
		case T_ModifyTable:
			return false;
		case T_Agg:
			return may_stop_early && ((const Agg *) plan)->aggstrategy == AGG_SORTED;
		case T_WindowAgg:
			return may_stop_early || ((const WindowAgg *) plan)->runCondition != NIL;
		case T_Limit:
			return may_stop_early || ((const Limit *) plan)->limitCount != NULL;
		case T_MergeJoin:
			return true;
		case T_SetOp:
			/* From PostgreSQL 18 on it has two inputs, and merges them if they are sorted. */
			return may_stop_early || (innerPlan(plan) != NULL && !plan_is_blocking(plan));
		default:
			return may_stop_early;
	}
}

static bool
stops_at_first_match(const Join *join)
{
	return join->inner_unique || join->jointype == JOIN_SEMI || join->jointype == JOIN_ANTI;
}

static void
rewrite_each(Rewrite *rewrite, List *plans, bool may_stop_early)
{
	ListCell *cell;

	foreach (cell, plans)
		lfirst(cell) = rewrite_plan(rewrite, lfirst(cell), may_stop_early);
}

static void
rewrite_inputs(Rewrite *rewrite, Plan *plan, bool may_stop)
{
	bool may_stop_inner = may_stop;

	switch (nodeTag(plan))
	{
		case T_ForeignScan:
		case T_CustomScan:
			return;
		case T_Append:
			rewrite_each(rewrite, ((Append *) plan)->appendplans, may_stop);
			break;
		case T_MergeAppend:
			rewrite_each(rewrite, ((MergeAppend *) plan)->mergeplans, may_stop);
			break;
		case T_SubqueryScan:
			((SubqueryScan *) plan)->subplan =
				rewrite_plan(rewrite, ((SubqueryScan *) plan)->subplan, may_stop);
			break;
		case T_NestLoop:
			pull_up_probe_filter((NestLoop *) plan);
			may_stop_inner |= stops_at_first_match((Join *) plan);
			break;
		default:
			break;
	}
	outerPlan(plan) = rewrite_plan(rewrite, outerPlan(plan), may_stop);
	innerPlan(plan) = rewrite_plan(rewrite, innerPlan(plan), may_stop_inner);
}

/* Does it filter and project in the usual way, with nothing that relies on its target list? */
static bool
can_lift(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_WindowAgg:
			return ((const WindowAgg *) plan)->runCondition == NIL;
		case T_ForeignScan:
			return ((const ForeignScan *) plan)->operation == CMD_SELECT;
		case T_SeqScan:
		case T_SampleScan:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_BitmapHeapScan:
		case T_TidScan:
		case T_TidRangeScan:
		case T_SubqueryScan:
		case T_FunctionScan:
		case T_TableFuncScan:
		case T_ValuesScan:
		case T_CteScan:
		case T_NamedTuplestoreScan:
		case T_WorkTableScan:
		case T_NestLoop:
		case T_HashJoin:
		case T_MergeJoin:
		case T_Agg:
		case T_Group:
		case T_Result:
		case T_Gather:
		case T_GatherMerge:
			return true;
		default:
			return false;
	}
}

/* Has it a model call, in inputs that could be computed by a node below? */
static bool
has_movable_call(const Rewrite *rewrite, const Plan *plan)
{
	List *exprs = list_make2(plan->targetlist, plan->qual);

	return has_model_call(exprs) && !has_volatile_subquery(rewrite->statement, exprs);
}

static Plan *
rewrite_plan(Rewrite *rewrite, Plan *plan, bool may_stop_early)
{
	if (plan == NULL)
		return NULL;
	check_stack_depth();
	rewrite_inputs(rewrite, plan, may_stop_reading(plan, may_stop_early));

	if (IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin))
		prepare_join(rewrite, (Join *) plan);
	else if (IsA(plan, ProjectSet))
		outerPlan(plan) = feed(rewrite, plan, (Node *) plan->targetlist);
	else if (IsA(plan, Agg) && has_movable_call(rewrite, plan))
		prepare_aggregate(rewrite, (Agg *) plan, may_stop_early);
	else if (IsA(plan, WindowAgg) && has_movable_call(rewrite, plan))
		prepare_window(rewrite, (WindowAgg *) plan, may_stop_early);
	return can_lift(plan) ? lift(rewrite, plan, may_stop_early) : plan;
}

static PlannedStmt *
plan_query(Query *query, const char *text, int cursor_options, ParamListInfo params)
{
	Rewrite rewrite = {next_planner(query, text, cursor_options, params)};
	PlannedStmt *statement = rewrite.statement;

	/* invalItems lists the functions that are not built in, so most plans stop here. */
	if (statement->invalItems == NIL)
		return statement;
	defer_model_pruning(statement);
	if (!settings.read_ahead)
		return statement;
	statement->planTree = rewrite_plan(&rewrite, statement->planTree, false);
	rewrite_each(&rewrite, statement->subplans, true);
	return statement;
}

void
read_ahead_install_hooks(void)
{
	RegisterCustomScanMethods(&read_ahead_methods);
	cleanup_install_hooks();
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_query;
}
