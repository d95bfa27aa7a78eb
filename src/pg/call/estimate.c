/*
 * estimate.c
 *		Keeps the planner from running a model.
 *
 * To estimate "col = f('constant')" the planner calls f, as it may any STABLE function.  So such a
 * call in a condition becomes "(SELECT f('constant'))" before planning.  The planner takes that for
 * an unknown value, and the executor runs it once, when it is first needed.
 *
 * Arguments can also turn constant during planning, as views and SQL functions are flattened.
 * Those calls are recognized when they arrive, and give NULL without running.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"

#include "pg/call/estimate.h"
#include "pg/call/functions.h"

static planner_hook_type next_planner;

/* Our mark on the stack of error contexts, for the innermost planner; NULL outside planning. */
static ErrorContextCallback *planning;

static bool
varies(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Param))
		return ((Param *) node)->paramkind != PARAM_EXTERN;
	return IsA(node, Var) || IsA(node, Aggref) || IsA(node, GroupingFunc) || IsA(node, SubLink) ||
		   expression_tree_walker(node, varies, NULL);
}

bool
expression_is_constant(Node *node)
{
	return !varies(node, NULL) && !contain_volatile_functions(node);
}

static bool
is_constant_call(Node *node)
{
	return is_model_call(node) && expression_is_constant(node);
}

static bool
has_constant_call(Node *node, void *unused)
{
	return node != NULL &&
		   (is_constant_call(node) || expression_tree_walker(node, has_constant_call, NULL));
}

static Node *
wrap_constant_calls(Node *node, void *unused)
{
	SubLink *link;
	Query *select;

	if (node == NULL || !is_constant_call(node))
		return expression_tree_mutator(node, wrap_constant_calls, NULL);
	select = makeNode(Query);
	select->commandType = CMD_SELECT;
	select->canSetTag = true;
	select->jointree = makeFromExpr(NIL, NULL);
	select->targetList = list_make1(makeTargetEntry((Expr *) node, 1, "answer", false));
	link = makeNode(SubLink);
	link->subLinkType = EXPR_SUBLINK;
	link->subselect = (Node *) select;
	link->location = -1;
	return (Node *) link;
}

static bool
wrap_in_conditions(Node *node, void *unused)
{
	Query *query = (Query *) node;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, wrap_in_conditions, NULL);
	if (has_constant_call((Node *) query->jointree, NULL))
	{
		query->jointree = (FromExpr *) wrap_constant_calls((Node *) query->jointree, NULL);
		query->hasSubLinks = true;
	}
	return query_tree_walker(query, wrap_in_conditions, NULL, 0);
}

/*
 * The planner may also run a user's function, for a result that it keeps, and that function's own
 * calls must be answered.  Every procedural language pushes an error context, which tells those
 * apart; and the planner gives the expression that it makes for an estimate no location.
 */
bool
call_is_for_estimate(FunctionCallInfo fcinfo)
{
	const Node *expression = fcinfo->flinfo->fn_expr;

	return planning != NULL && planning == error_context_stack && expression != NULL &&
		   IsA(expression, FuncExpr) && ((const FuncExpr *) expression)->location < 0;
}

static void
add_no_context(void *unused)
{
}

static PlannedStmt *
plan_query(Query *query, const char *text, int cursor_options, ParamListInfo params)
{
	ErrorContextCallback mark = {.previous = error_context_stack, .callback = add_no_context};
	ErrorContextCallback *outer = planning;
	PlannedStmt *statement;

	wrap_in_conditions((Node *) query, NULL);
	PG_TRY();
	{
		planning = error_context_stack = &mark;
		statement = next_planner(query, text, cursor_options, params);
	}
	PG_FINALLY();
	{
		planning = outer;
		error_context_stack = mark.previous;
	}
	PG_END_TRY();
	return statement;
}

void
estimate_install_hooks(void)
{
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_query;
}
