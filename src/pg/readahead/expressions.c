/*
 * expressions.c
 *		What an expression of a finished plan holds, and how the executor will evaluate it.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "pg/call/functions.h"
#include "pg/readahead/expressions.h"

static bool
find_model_call(Node *node, void *unused)
{
	return node != NULL &&
		   (is_model_call(node) || expression_tree_walker(node, find_model_call, NULL));
}

bool
has_model_call(const void *expr)
{
	return find_model_call((Node *) expr, NULL);
}

static bool
find_column(Node *node, void *unused)
{
	return node != NULL && (IsA(node, Var) || expression_tree_walker(node, find_column, NULL));
}

bool
has_column(const void *expr)
{
	return find_column((Node *) expr, NULL);
}

bool
is_repeatable(const void *expr)
{
	return !contain_volatile_functions((Node *) expr) && !contain_subplans((Node *) expr);
}

bool
evaluates_all_inputs(const Node *node)
{
	switch (nodeTag(node))
	{
		case T_List:
		case T_TargetEntry:
		case T_FuncExpr:
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
		case T_ScalarArrayOpExpr:
		case T_FieldSelect:
		case T_RelabelType:
		case T_CoerceViaIO:
		case T_CoerceToDomain:
		case T_ArrayExpr:
		case T_RowExpr:
		case T_MinMaxExpr:
		case T_XmlExpr:
		case T_NullTest:
		case T_BooleanTest:
			return true;
		default:
			return false;
	}
}

Node *
bind_params(Node *node, Binding *binding)
{
	ListCell *id;
	ListCell *value;

	if (node != NULL && IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXEC)
	{
		forboth (id, binding->ids, value, binding->values)
			if (lfirst_int(id) == ((Param *) node)->paramid)
				return copyObjectImpl(lfirst(value));
	}
	return expression_tree_mutator(node, bind_params, binding);
}

static bool
is_single_row(const Plan *plan)
{
	return IsA(plan, Result) && outerPlan(plan) == NULL &&
		   ((const Result *) plan)->resconstantqual == NULL;
}

Node *
evaluated_per_run(Plan *plan, Binding *binding)
{
	List *exprs = NIL;
	ListCell *cell;

	if (plan == NULL || plan->initPlan != NIL)
		return NULL;
	switch (nodeTag(plan))
	{
		case T_Material:
		case T_Memoize:
		case T_CustomScan:
			return evaluated_per_run(outerPlan(plan), binding);
		case T_SubqueryScan:
			return evaluated_per_run(((SubqueryScan *) plan)->subplan, binding);
		case T_FunctionScan:
			foreach (cell, ((FunctionScan *) plan)->functions)
				exprs = lappend(exprs, lfirst_node(RangeTblFunction, cell)->funcexpr);
			return bind_params((Node *) exprs, binding);
		case T_ProjectSet:
			if (!is_single_row(outerPlan(plan)) || outerPlan(plan)->targetlist != NIL)
				return NULL;
			return bind_params((Node *) plan->targetlist, binding);
		case T_Result:
			return is_single_row(plan) ? bind_params((Node *) plan->targetlist, binding) : NULL;
		default:
			return NULL;
	}
}

Expr *
make_null_test(Expr *arg, NullTestType type)
{
	NullTest *test = makeNode(NullTest);

	test->arg = arg;
	test->nulltesttype = type;
	test->location = -1;
	return (Expr *) test;
}
