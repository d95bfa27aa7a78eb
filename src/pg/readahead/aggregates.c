/*
 * aggregates.c
 *		Batches the calls in the arguments of aggregates.
 *
 * These nodes may spill or buffer rows, so they need answers as columns, not jobs that stay pinned
 * for one row.  A column is computed for every row that is read, so it may be made only where the
 * node would have evaluated the argument for each of them.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/readahead/aggregates.h"
#include "pg/readahead/expressions.h"

#define WHOLE_PARTITION \
	(FRAMEOPTION_START_UNBOUNDED_PRECEDING | FRAMEOPTION_END_UNBOUNDED_FOLLOWING)
#define MAY_SKIP_CURRENT_ROW \
	(FRAMEOPTION_START_OFFSET_FOLLOWING | FRAMEOPTION_END_OFFSET_PRECEDING | FRAMEOPTION_EXCLUSION)

static Expr *
input_column(Expr *input, Expr *filter, List **columns)
{
	if (!has_model_call(input) || contain_volatile_functions((Node *) input) ||
		!is_repeatable(filter))
		return input;
	return column_for(columns, OUTER_VAR, only_when(filter, input));
}

static bool
inputs_to_columns(Node *node, List **columns)
{
	ListCell *cell;

	if (node != NULL && IsA(node, Aggref))
	{
		Aggref *call = (Aggref *) node;

		foreach (cell, call->args)
		{
			TargetEntry *arg = lfirst(cell);

			arg->expr = input_column(arg->expr, call->aggfilter, columns);
		}
		call->aggfilter = input_column(call->aggfilter, NULL, columns);
		return false;
	}
	if (node != NULL && IsA(node, WindowFunc) && ((WindowFunc *) node)->winagg)
	{
		WindowFunc *call = (WindowFunc *) node;

		foreach (cell, call->args)
			lfirst(cell) = input_column(lfirst(cell), call->aggfilter, columns);
		call->aggfilter = input_column(call->aggfilter, NULL, columns);
		return false;
	}
	return expression_tree_walker(node, inputs_to_columns, columns);
}

/* The child's columns and one for each input with a call, to which "exprs" are made to refer. */
static List *
take_inputs(const Plan *plan, List *exprs)
{
	List *columns = same_columns(outerPlan(plan), OUTER_VAR);

	inputs_to_columns((Node *) exprs, &columns);
	return columns;
}

void
prepare_aggregate(Rewrite *rewrite, Agg *agg, bool may_stop_early)
{
	Plan *plan = &agg->plan;
	List *exprs = list_make2(plan->targetlist, plan->qual);

	/* It reads the first row of the next group, which it may never come to. */
	if (agg->aggstrategy == AGG_SORTED && may_stop_early)
		outerPlan(plan) = feed(rewrite, plan, (Node *) take_inputs(plan, copyObjectImpl(exprs)));
	else
		outerPlan(plan) = push_down(rewrite, plan, take_inputs(plan, exprs));
}

static bool
aggregates_every_row(const WindowAgg *window, bool may_stop_early)
{
	int frame = window->frameOptions;
	bool has_order = window->ordNumCols > 0 || (frame & FRAMEOPTION_ROWS) != 0;

	if ((frame & MAY_SKIP_CURRENT_ROW) != 0)
		return false;
	if (!may_stop_early && window->runCondition == NIL)
		return true;
	/* Only if the first row's frame is the whole input. */
	return window->partNumCols == 0 && (!has_order || (frame & WHOLE_PARTITION) == WHOLE_PARTITION);
}

void
prepare_window(Rewrite *rewrite, WindowAgg *window, bool may_stop_early)
{
	Plan *plan = &window->plan;

	if (aggregates_every_row(window, may_stop_early))
		outerPlan(plan) = push_down(rewrite, plan, take_inputs(plan, plan->targetlist));
}
