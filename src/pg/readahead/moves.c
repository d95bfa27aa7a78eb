/*
 * moves.c
 *		The three ways to put a ReadAhead node into a finished plan.
 *
 * Quals never change their order.  That alone keeps cheap conditions first, and the rows that row
 * security or a security barrier hides away from the model.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/readahead/effects.h"
#include "pg/readahead/expressions.h"
#include "pg/readahead/moves.h"
#include "pg/readahead/node.h"
#include "pg/readahead/sites.h"

/* The planner numbers its nodes from zero, and parallel query needs ours to differ. */
#define FIRST_NODE_ID 1000000

Expr *
column_for(List **columns, int varno, Expr *expr)
{
	ListCell *cell;

	foreach (cell, *columns)
		if (equal(lfirst_node(TargetEntry, cell)->expr, expr) &&
			!contain_volatile_functions((Node *) expr))
			return (Expr *) makeVarFromTargetEntry(varno, lfirst(cell));
	*columns = lappend(
		*columns, makeTargetEntry(expr, (AttrNumber) (list_length(*columns) + 1), NULL, false));
	return (Expr *) makeVarFromTargetEntry(varno, llast(*columns));
}

List *
same_columns(const Plan *child, int varno)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, child->targetlist)
	{
		TargetEntry *entry = flatCopyTargetEntry(lfirst(cell));

		entry->expr = (Expr *) makeVarFromTargetEntry(varno, lfirst(cell));
		columns = lappend(columns, entry);
	}
	return columns;
}

Expr *
only_when(Expr *condition, Expr *expr)
{
	CaseExpr *guarded;
	CaseWhen *when;

	if (condition == NULL)
		return expr;
	when = makeNode(CaseWhen);
	when->expr = condition;
	when->result = expr;
	guarded = makeNode(CaseExpr);
	guarded->casetype = exprType((Node *) expr);
	guarded->casecollid = exprCollation((Node *) expr);
	guarded->args = list_make1(when);
	guarded->defresult =
		(Expr *) makeNullConst(guarded->casetype, exprTypmod((Node *) expr), guarded->casecollid);
	guarded->location = when->location = -1;
	return (Expr *) guarded;
}

Plan *
put_above(Rewrite *rewrite, Plan *plan, Plan *child, const Plan *owner)
{
#if PG_VERSION_NUM >= 180000
	plan->disabled_nodes = child->disabled_nodes;
#endif
	plan->startup_cost = child->startup_cost;
	plan->total_cost = child->total_cost;
	plan->plan_rows = child->plan_rows;
	plan->plan_width = child->plan_width;
	plan->parallel_safe = child->parallel_safe;
	plan->plan_node_id = FIRST_NODE_ID + rewrite->added++;
	plan->targetlist = same_columns(child, IsA(plan, CustomScan) ? INDEX_VAR : OUTER_VAR);
	plan->extParam = bms_union(child->extParam, owner->extParam);
	plan->allParam = bms_union(child->allParam, owner->allParam);
	outerPlan(plan) = child;
	/* Append would send its asynchronous requests to the new node, which cannot take them. */
	child->async_capable = false;
	return plan;
}

/* The expressions name the child's columns as INDEX_VAR. */
static Plan *
put_read_ahead_above(Rewrite *rewrite, Plan *child, const Plan *owner, List *quals, Node *exprs)
{
	CustomScan *scan = makeNode(CustomScan);

	scan->methods = &read_ahead_methods;
	scan->flags = ExecSupportsBackwardScan(child) ? CUSTOMPATH_SUPPORT_BACKWARD_SCAN : 0;
	scan->custom_scan_tlist = same_columns(child, OUTER_VAR);
	scan->custom_exprs = list_make2(quals, exprs);
	return put_above(rewrite, &scan->scan.plan, child, owner);
}

/* The node stores the rows that it holds, which a plan as such need not be able to. */
static bool
fits_a_tuple(const List *columns)
{
	return list_length(columns) <= MaxTupleAttributeNumber;
}

static Node *
outer_to_index(Node *node, void *unused)
{
	node = expression_tree_mutator(node, outer_to_index, NULL);
	if (node != NULL && IsA(node, Var))
		((Var *) node)->varno = INDEX_VAR;
	return node;
}

Plan *
feed(Rewrite *rewrite, Plan *owner, Node *exprs)
{
	if (!has_model_call(exprs) || !fits_a_tuple(outerPlan(owner)->targetlist))
		return outerPlan(owner);
	exprs = outer_to_index(exprs, NULL);
	if (sites_find(rewrite->statement, NIL, exprs) == NIL)
		return outerPlan(owner);
	return put_read_ahead_above(rewrite, outerPlan(owner), owner, NIL, exprs);
}

Plan *
push_down(Rewrite *rewrite, Plan *owner, List *columns)
{
	Plan *child = outerPlan(owner);
	Plan *projection;

	if (list_length(columns) == list_length(child->targetlist))
		return child;
	projection = put_above(rewrite, (Plan *) makeNode(Result), child, owner);
	projection->targetlist = columns;
	return lift(rewrite, projection, false);
}

/* Divides expressions between a node and the ReadAhead above it. */
typedef struct Split
{
	List *subplans; /* to run once, below, so that the calls beside them can be repeated */
	List *columns;	/* what the node is left to compute */
} Split;

static Node *
split_expr(Node *node, Split *split)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Var) || IsA(node, Aggref) || IsA(node, GroupingFunc) || IsA(node, WindowFunc) ||
		list_member_ptr(split->subplans, node))
		return (Node *) column_for(&split->columns, INDEX_VAR, (Expr *) node);
	return expression_tree_mutator(node, split_expr, split);
}

/* A node's steps are its quals in order, and then its target list. */
static Node *
step_of(const Plan *plan, int step)
{
	return step < list_length(plan->qual) ? list_nth(plan->qual, step) : (Node *) plan->targetlist;
}

static bool
has_site(const Rewrite *rewrite, Node *step)
{
	Split split = {0};

	if (!may_have_site(step))
		return false;
	split.subplans = unguarded_subplans(rewrite->statement, step);
	return sites_find(rewrite->statement, NIL, split_expr(step, &split)) != NIL;
}

/*
 * The first step for the topmost ReadAhead to take, or -1.  One node takes as many as can be
 * evaluated twice, so that its later calls start as the earlier ones end.  Under a limit a select
 * list has a node to itself, which runs no call for a row that is not returned.
 */
static int
first_lifted_step(const Rewrite *rewrite, const Plan *plan, bool may_stop_early)
{
	int nquals = list_length(plan->qual);
	int first = nquals;

	while (first >= 0 && !has_site(rewrite, step_of(plan, first)))
		first--;
	if (first < 0 || (first == nquals && may_stop_early))
		return first;
	for (int step = first; step >= 0 && is_repeatable(step_of(plan, step)); step--)
		if (has_site(rewrite, step_of(plan, step)))
			first = step;
	return first;
}

Plan *
lift(Rewrite *rewrite, Plan *plan, bool may_stop_early)
{
	int first = first_lifted_step(rewrite, plan, may_stop_early);
	List *init_plans = plan->initPlan;
	Split split = {0};
	List *targets;
	List *quals;
	Plan *top;

	if (first < 0 || changes_setting(rewrite->statement, list_make2(plan->qual, plan->targetlist)))
		return plan;
	check_stack_depth();
	split.subplans = unguarded_subplans(rewrite->statement, step_of(plan, first));
	targets = (List *) split_expr((Node *) plan->targetlist, &split);
	quals = (List *) split_expr((Node *) list_copy_tail(plan->qual, first), &split);
	if (!fits_a_tuple(split.columns))
		return plan;

	plan->targetlist = split.columns;
	plan->qual = list_truncate(plan->qual, first);
	plan->initPlan = NIL;
	top = put_read_ahead_above(rewrite, lift(rewrite, plan, may_stop_early), plan, quals,
							   (Node *) targets);
	top->targetlist = targets;
	top->qual = quals;
	top->initPlan = init_plans;
	return top;
}
