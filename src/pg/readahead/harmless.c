/*
 * harmless.c
 *		What may be done for a row that the query might never reach.
 *
 * These are allow-lists.  Catching the error instead would not do: a plan cannot go on after one.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/readahead/expressions.h"
#include "pg/readahead/harmless.h"
#include "pg/readahead/infallible.h"

typedef struct Check
{
	EState *estate;
	bool proven; /* the node has been evaluated for an earlier row */
} Check;

/* A subscript that is out of range gives NULL. */
static bool
is_plain_fetch(const SubscriptingRef *ref)
{
	return ref->refassgnexpr == NULL && ref->reflowerindexpr == NIL &&
		   (ref->refcontainertype == JSONBOID || type_is_array(ref->refcontainertype));
}

/* Without regard to its inputs. */
static bool
node_is_harmless(Node *node, const EState *estate)
{
	switch (nodeTag(node))
	{
		case T_List:
		case T_TargetEntry:
		case T_Var:
		case T_Const:
		case T_SQLValueFunction:
		case T_RelabelType:
		case T_FieldSelect:
		case T_BoolExpr:
		case T_BooleanTest:
		case T_NullTest:
		case T_CaseExpr:
		case T_CaseTestExpr:
		case T_CoalesceExpr:
			return true;
		case T_Param:
			/* It may stand for a subquery that has not run yet. */
			return ((Param *) node)->paramkind == PARAM_EXTERN ||
				   estate->es_param_exec_vals[((Param *) node)->paramid].execPlan == NULL;
		case T_CoerceViaIO:
			return (exprType(node) == TEXTOID || exprType(node) == VARCHAROID) &&
				   has_infallible_output((Node *) ((CoerceViaIO *) node)->arg);
		case T_FuncExpr:
			return call_is_infallible(((FuncExpr *) node)->funcid, ((FuncExpr *) node)->args,
									  exprInputCollation(node));
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
			return call_is_infallible(((OpExpr *) node)->opfuncid, ((OpExpr *) node)->args,
									  exprInputCollation(node));
		case T_ScalarArrayOpExpr:
			return function_is_infallible(((ScalarArrayOpExpr *) node)->opfuncid);
		case T_ArrayExpr:
			return !((ArrayExpr *) node)->multidims;
		case T_SubscriptingRef:
			return is_plain_fetch((SubscriptingRef *) node);
		default:
			return false;
	}
}

static bool
may_harm(Node *node, Check *check)
{
	Check inputs = *check;

	/* What has worked once, and does not depend on the row, will work again. */
	if (node == NULL || (check->proven && !has_column(node) && is_repeatable(node)))
		return false;
	inputs.proven = check->proven && evaluates_all_inputs(node);
	return !node_is_harmless(node, check->estate) ||
		   expression_tree_walker(node, may_harm, &inputs);
}

bool
expression_is_harmless(const void *expr, bool proven, EState *estate)
{
	return !may_harm((Node *) expr, &(Check){estate, proven});
}

static bool plan_is_harmless(const Plan *plan, bool under_way, EState *estate);

static bool
plans_are_harmless(const List *plans, EState *estate)
{
	ListCell *cell;

	foreach (cell, plans)
		if (!plan_is_harmless(lfirst(cell), false, estate))
			return false;
	return true;
}

static bool
join_is_harmless(const Join *join, const List *clauses, bool under_way, EState *estate)
{
	/* An outer join can give a row before it has looked at its inner side. */
	bool matched = under_way && (join->jointype == JOIN_INNER || join->jointype == JOIN_SEMI);
	bool inner_under_way = IsA(join, HashJoin) ? under_way : matched && IsA(join, MergeJoin);

	return expression_is_harmless(join->joinqual, matched, estate) &&
		   expression_is_harmless(clauses, matched, estate) &&
		   plan_is_harmless(outerPlan(join), under_way, estate) &&
		   plan_is_harmless(innerPlan(join), inner_under_way, estate);
}

/* A plan that is "under_way" has given a row, and will not restart. */
static bool
plan_is_harmless(const Plan *plan, bool under_way, EState *estate)
{
	check_stack_depth();
	if ((plan->initPlan != NIL && !under_way) ||
		!expression_is_harmless(plan->targetlist, under_way, estate) ||
		!expression_is_harmless(plan->qual, under_way, estate))
		return false;
	switch (nodeTag(plan))
	{
		case T_SeqScan:
		case T_NamedTuplestoreScan:
			return true;
		case T_Sort:
		case T_Hash:
		case T_FunctionScan:
			return under_way;
		case T_IndexScan:
			return expression_is_harmless(((const IndexScan *) plan)->indexqualorig, under_way,
										  estate) &&
				   ((const IndexScan *) plan)->indexorderby == NIL;
		case T_IndexOnlyScan:
			return expression_is_harmless(((const IndexOnlyScan *) plan)->recheckqual, under_way,
										  estate) &&
				   ((const IndexOnlyScan *) plan)->indexorderby == NIL;
		case T_BitmapHeapScan:
			return expression_is_harmless(((const BitmapHeapScan *) plan)->bitmapqualorig,
										  under_way, estate);
		case T_ValuesScan:
			return expression_is_harmless(((const ValuesScan *) plan)->values_lists, false, estate);
		case T_SubqueryScan:
			return plan_is_harmless(((const SubqueryScan *) plan)->subplan, under_way, estate);
		case T_Append:
			return plans_are_harmless(((const Append *) plan)->appendplans, estate);
		case T_MergeAppend:
			return plans_are_harmless(((const MergeAppend *) plan)->mergeplans, estate);
		case T_NestLoop:
			return join_is_harmless((const Join *) plan, NIL, under_way, estate);
		case T_HashJoin:
			return join_is_harmless((const Join *) plan, ((const HashJoin *) plan)->hashclauses,
									under_way, estate);
		case T_MergeJoin:
			return join_is_harmless((const Join *) plan, ((const MergeJoin *) plan)->mergeclauses,
									under_way, estate);
		case T_Material:
		case T_Gather:
			return plan_is_harmless(outerPlan(plan), under_way, estate);
		case T_Memoize:
			return expression_is_harmless(((const Memoize *) plan)->param_exprs, false, estate) &&
				   plan_is_harmless(outerPlan(plan), false, estate);
		case T_Result:
		case T_Limit:
			return under_way &&
				   (outerPlan(plan) == NULL || plan_is_harmless(outerPlan(plan), true, estate));
		default:
			return false;
	}
}

bool
reading_on_is_harmless(const Plan *plan, EState *estate)
{
	return plan_is_harmless(plan, true, estate);
}
