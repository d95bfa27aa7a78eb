/*
 * plans.c
 *		The parts of a finished plan node, for which PostgreSQL has no walker.
 */
#include "postgres.h"

#include "pg/readahead/node.h"
#include "pg/readahead/plans.h"

List *
plan_inputs(const Plan *plan)
{
	if (IsA(plan, Append))
		return ((const Append *) plan)->appendplans;
	if (IsA(plan, MergeAppend))
		return ((const MergeAppend *) plan)->mergeplans;
	if (IsA(plan, SubqueryScan))
		return list_make1(((const SubqueryScan *) plan)->subplan);
	if (innerPlan(plan) != NULL)
		return list_make2(outerPlan(plan), innerPlan(plan));
	if (outerPlan(plan) != NULL)
		return list_make1(outerPlan(plan));
	return IsA(plan, CustomScan) ? ((const CustomScan *) plan)->custom_plans : NIL;
}

static List *
write_expressions(const ModifyTable *write)
{
	return list_make5(write->withCheckOptionLists, write->returningLists, write->onConflictSet,
					  write->onConflictWhere, write->mergeActionLists);
}

static void *
special_expressions(const Plan *plan)
{
	switch (nodeTag(plan))
	{
		case T_NestLoop:
			return ((const Join *) plan)->joinqual;
		case T_HashJoin:
			return list_make2(((const Join *) plan)->joinqual,
							  ((const HashJoin *) plan)->hashclauses);
		case T_MergeJoin:
			return list_make2(((const Join *) plan)->joinqual,
							  ((const MergeJoin *) plan)->mergeclauses);
		case T_Hash:
			return ((const Hash *) plan)->hashkeys;
		case T_Result:
			return ((const Result *) plan)->resconstantqual;
		case T_Limit:
			return list_make2(((const Limit *) plan)->limitOffset,
							  ((const Limit *) plan)->limitCount);
		case T_IndexScan:
			return ((const IndexScan *) plan)->indexqualorig;
		case T_IndexOnlyScan:
			return ((const IndexOnlyScan *) plan)->recheckqual;
		case T_BitmapHeapScan:
			return ((const BitmapHeapScan *) plan)->bitmapqualorig;
		case T_SampleScan:
			return ((const SampleScan *) plan)->tablesample;
		case T_TableFuncScan:
			return ((const TableFuncScan *) plan)->tablefunc;
		case T_ValuesScan:
			return ((const ValuesScan *) plan)->values_lists;
		case T_ForeignScan:
			return ((const ForeignScan *) plan)->fdw_exprs;
		case T_CustomScan:
			return is_read_ahead(plan) ? NIL : ((const CustomScan *) plan)->custom_exprs;
		case T_ModifyTable:
			return write_expressions((const ModifyTable *) plan);
		default:
			return NULL;
	}
}

List *
plan_expressions(const Plan *plan)
{
	return list_make3(plan->targetlist, plan->qual, special_expressions(plan));
}

bool
plan_is_blocking(const Plan *plan)
{
	if (IsA(plan, Agg))
		return ((const Agg *) plan)->aggstrategy == AGG_PLAIN ||
			   ((const Agg *) plan)->aggstrategy == AGG_HASHED;
	if (IsA(plan, SetOp))
		return ((const SetOp *) plan)->strategy == SETOP_HASHED;
	return IsA(plan, Sort) || IsA(plan, Hash);
}
