/*
 * harmless.c
 *		What may be done for a row that the query might never reach.
 *
 * These are allow-lists.  Catching the error instead would not do: a plan cannot go on after one.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/readahead/harmless.h"

static const Const *
constant_argument(const List *args, int position)
{
	const Const *arg = list_nth(args, position);

	return IsA(arg, Const) && !arg->constisnull ? arg : NULL;
}

/* A pattern that ends in its escape character fails, but only for text that matches that far. */
static bool
is_sound_pattern(const Const *pattern)
{
	const char *chars = pattern != NULL ? TextDatumGetCString(pattern->constvalue) : "\\";

	return *chars == '\0' || chars[strlen(chars) - 1] != '\\';
}

static bool
is_positive(const Const *number)
{
	return number != NULL && (number->consttype == INT8OID ? DatumGetInt64(number->constvalue)
														   : DatumGetInt32(number->constvalue)) > 0;
}

/* Those of other types may run a user's code. */
static bool
has_harmless_output(Node *value)
{
	Oid type = exprType(value);

	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID || type == NAMEOID ||
		   type == BOOLOID || type == INT2OID || type == INT4OID || type == INT8OID ||
		   type == FLOAT4OID || type == FLOAT8OID || type == NUMERICOID || type == UUIDOID ||
		   type == DATEOID || type == JSONOID || type == JSONBOID || type == UNKNOWNOID;
}

static bool
have_harmless_output(const List *values)
{
	ListCell *cell;

	foreach (cell, values)
		if (!has_harmless_output(lfirst(cell)))
			return false;
	return true;
}

/* Has it text for its conversions to take, and only "%s" and "%%" among them? */
static bool
is_sound_format(const List *args)
{
	const Const *format = constant_argument(args, 0);
	int values = list_length(args) - 1;

	if (format == NULL)
		return false;
	for (const char *at = TextDatumGetCString(format->constvalue); (at = strchr(at, '%')); at += 2)
		if (at[1] != '%' && (at[1] != 's' || --values < 0))
			return false;
	return have_harmless_output(args);
}

/* A json value may hold what jsonb cannot. */
static bool
are_sound_json_values(const List *values)
{
	ListCell *cell;

	foreach (cell, values)
		if (exprType(lfirst(cell)) == JSONOID)
			return false;
	return have_harmless_output(values);
}

static bool
is_sound_json_object(const List *args)
{
	for (int key = 0; key < list_length(args); key += 2)
		if (constant_argument(args, key) == NULL || exprType(list_nth(args, key)) == JSONBOID)
			return false;
	return list_length(args) % 2 == 0 && are_sound_json_values(args);
}

static bool
function_is_harmless(Oid function, const List *args)
{
	switch (function)
	{
		case F_TEXTCAT:
		case F_LOWER_TEXT:
		case F_UPPER_TEXT:
		case F_LENGTH_TEXT:
		case F_LEFT:
		case F_RIGHT:
		case F_BTRIM_TEXT:
		case F_TEXT_BPCHAR:
		case F_JSONB_OBJECT_FIELD:
		case F_JSONB_OBJECT_FIELD_TEXT:
		case F_JSONB_CONTAINS:
			return true;
		case F_CONCAT:
		case F_CONCAT_WS:
			return have_harmless_output(args);
		case F_JSONB_BUILD_ARRAY_ANY:
			return are_sound_json_values(args);
		case F_JSONB_BUILD_OBJECT_ANY:
			return is_sound_json_object(args);
		case F_FORMAT_TEXT_ANY:
			return is_sound_format(args);
		case F_TEXTLIKE:
		case F_TEXTNLIKE:
		case F_TEXTICLIKE:
		case F_TEXTICNLIKE:
			return is_sound_pattern(constant_argument(args, 1));
		case F_INT4DIV:
		case F_INT4MOD:
		case F_INT8DIV:
		case F_INT8MOD:
			return is_positive(constant_argument(args, 1));
		default:
			/* Comparisons, mostly.  LEAKPROOF is a promise that no error depends on a value. */
			return get_func_leakproof(function) && func_volatile(function) != PROVOLATILE_VOLATILE;
	}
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
			return exprType(node) == TEXTOID &&
				   has_harmless_output((Node *) ((CoerceViaIO *) node)->arg);
		case T_FuncExpr:
			return function_is_harmless(((FuncExpr *) node)->funcid, ((FuncExpr *) node)->args);
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
			return function_is_harmless(((OpExpr *) node)->opfuncid, ((OpExpr *) node)->args);
		case T_ScalarArrayOpExpr:
			return get_func_leakproof(((ScalarArrayOpExpr *) node)->opfuncid);
		default:
			return false;
	}
}

static bool
may_harm(Node *node, EState *estate)
{
	return node != NULL &&
		   (!node_is_harmless(node, estate) || expression_tree_walker(node, may_harm, estate));
}

bool
expression_is_harmless(const void *expr, EState *estate)
{
	return !may_harm((Node *) expr, estate);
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
	return expression_is_harmless(join->joinqual, estate) &&
		   expression_is_harmless(clauses, estate) &&
		   plan_is_harmless(outerPlan(join), under_way, estate) &&
		   plan_is_harmless(innerPlan(join), under_way && !IsA(join, NestLoop), estate);
}

/* A plan that is "under_way" has done what it does before its first row, and will not restart. */
static bool
plan_is_harmless(const Plan *plan, bool under_way, EState *estate)
{
	check_stack_depth();
	if ((plan->initPlan != NIL && !under_way) ||
		!expression_is_harmless(plan->targetlist, estate) ||
		!expression_is_harmless(plan->qual, estate))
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
			return expression_is_harmless(((const IndexScan *) plan)->indexqualorig, estate) &&
				   ((const IndexScan *) plan)->indexorderby == NIL;
		case T_IndexOnlyScan:
			return expression_is_harmless(((const IndexOnlyScan *) plan)->recheckqual, estate) &&
				   ((const IndexOnlyScan *) plan)->indexorderby == NIL;
		case T_BitmapHeapScan:
			return expression_is_harmless(((const BitmapHeapScan *) plan)->bitmapqualorig, estate);
		case T_ValuesScan:
			return expression_is_harmless(((const ValuesScan *) plan)->values_lists, estate);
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
			return expression_is_harmless(((const Memoize *) plan)->param_exprs, estate) &&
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
