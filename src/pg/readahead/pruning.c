/*
 * pruning.c
 *		Keeps a plain EXPLAIN from running a model to prune partitions.
 *
 * The executor prunes by STABLE expressions as it starts, which it does for EXPLAIN too.  Steps
 * that call a model are moved to its second round, which comes when the first row is asked for.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/readahead/expressions.h"
#include "pg/readahead/plans.h"
#include "pg/readahead/pruning.h"

/* Returns whether any step has moved. */
static bool
defer_steps(const PartitionPruneInfo *pruning)
{
	List *hierarchies = pruning != NULL ? pruning->prune_infos : NIL;
	ListCell *hierarchy;
	ListCell *cell;
	bool moved = false;

	foreach (hierarchy, hierarchies)
		foreach (cell, (List *) lfirst(hierarchy))
		{
			PartitionedRelPruneInfo *table = lfirst(cell);

			if (!has_model_call(table->initial_pruning_steps))
				continue;
			/* A second round that is already there repeats the steps of the first. */
			if (table->exec_pruning_steps == NIL)
				table->exec_pruning_steps = table->initial_pruning_steps;
			table->initial_pruning_steps = NIL;
			moved = true;
		}
	return moved;
}

#if PG_VERSION_NUM >= 180000

void
defer_model_pruning(PlannedStmt *statement)
{
	ListCell *cell;

	foreach (cell, statement->partPruneInfos)
		if (defer_steps(lfirst(cell)))
			statement->unprunableRelids =
				bms_add_range(statement->unprunableRelids, 1, list_length(statement->rtable));
}

#else

static void
defer_in_plans(const List *plans)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, plans)
	{
		const Plan *plan = lfirst(cell);

		if (plan == NULL)
			continue;
		if (IsA(plan, Append))
			defer_steps(((const Append *) plan)->part_prune_info);
		else if (IsA(plan, MergeAppend))
			defer_steps(((const MergeAppend *) plan)->part_prune_info);
		defer_in_plans(plan_inputs(plan));
	}
}

void
defer_model_pruning(PlannedStmt *statement)
{
	defer_in_plans(list_make1(statement->planTree));
	defer_in_plans(statement->subplans);
}

#endif
