/*
 * joins.c
 *		Brings the calls in a join's keys, quals and inner side to where many rows pass.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "pg/readahead/effects.h"
#include "pg/readahead/expressions.h"
#include "pg/readahead/joins.h"
#include "pg/readahead/node.h"

static Binding
loop_binding(const NestLoop *loop)
{
	Binding binding = {0};
	ListCell *cell;

	foreach (cell, loop->nestParams)
	{
		binding.ids = lappend_int(binding.ids, lfirst_node(NestLoopParam, cell)->paramno);
		binding.values = lappend(binding.values, lfirst_node(NestLoopParam, cell)->paramval);
	}
	return binding;
}

/* Adds a column of the scan at or below "plan" to the output of "plan". */
static Expr *
expose(Plan *plan, int varno, Expr *column)
{
	if (IsA(plan, Memoize))
		column = expose(outerPlan(plan), OUTER_VAR, column);
	return column_for(&plan->targetlist, varno, column);
}

static Node *
scan_to_inner(Node *node, Plan *inner)
{
	if (node != NULL && IsA(node, Var))
		return (Node *) expose(inner, INNER_VAR, (Expr *) node);
	return expression_tree_mutator(node, scan_to_inner, inner);
}

/* Is it a scan that gives about one row a run, and computes nothing for those that pass? */
static bool
is_plain_probe(const Plan *scan)
{
	ListCell *cell;

	foreach (cell, scan->targetlist)
		if (!IsA(lfirst_node(TargetEntry, cell)->expr, Var))
			return false;
	return scan->initPlan == NIL && (IsA(scan, IndexScan) || IsA(scan, IndexOnlyScan) ||
									 IsA(scan, BitmapHeapScan) || IsA(scan, FunctionScan));
}

void
pull_up_probe_filter(NestLoop *loop)
{
	Plan *inner = innerPlan(loop);
	Plan *scan = IsA(inner, Memoize) ? outerPlan(inner) : inner;
	Binding binding = loop_binding(loop);
	List *moved;
	int keep = 0;

	if (loop->join.jointype != JOIN_INNER || loop->nestParams == NIL || !is_plain_probe(scan))
		return;
	while (keep < list_length(scan->qual) && !has_model_call(list_nth(scan->qual, keep)))
		keep++;
	moved = list_copy_tail(scan->qual, keep);
	if (moved == NIL || !is_repeatable(moved))
		return;
	scan->qual = list_truncate(scan->qual, keep);
	moved = (List *) bind_params(scan_to_inner((Node *) moved, inner), &binding);
	loop->join.joinqual = list_concat(moved, loop->join.joinqual);
	if (IsA(inner, Memoize))
		((Memoize *) inner)->singlerow = false;
}

/*
 * A hash join evaluates a key again for each candidate match, perhaps long after the first time,
 * so a key with a call becomes a column of its input.  "side" says which argument of the clauses
 * these keys are.  Like the join, this gives up on a row at its first NULL key.
 */
static Plan *
push_down_keys(Rewrite *rewrite, Plan *owner, List *keys, List *clauses, int side)
{
	List *columns = same_columns(outerPlan(owner), OUTER_VAR);
	Node *reached = NULL;
	ListCell *key_cell;
	ListCell *clause_cell;

	if (contain_volatile_functions((Node *) keys) ||
		has_volatile_subquery(rewrite->statement, keys))
		return outerPlan(owner);
	forboth (key_cell, keys, clause_cell, clauses)
	{
		OpExpr *clause = lfirst(clause_cell);
		Expr *key = lfirst(key_cell);

		if (has_model_call(key))
		{
			Var *column = (Var *) column_for(&columns, OUTER_VAR, only_when((Expr *) reached, key));

			lfirst(key_cell) = column;
			lfirst(list_nth_cell(clause->args, side)) = makeVarFromTargetEntry(
				side == 0 ? OUTER_VAR : INNER_VAR, list_nth(columns, column->varattno - 1));
		}
		if (op_strict(clause->opno) && is_repeatable(key))
			reached = make_and_qual(reached, (Node *) make_null_test(key, IS_NOT_NULL));
	}
	return push_down(rewrite, owner, columns);
}

static void
prepare_hash_join(Rewrite *rewrite, HashJoin *join)
{
	Hash *hash = (Hash *) innerPlan(join);

	if (!has_model_call(join->hashclauses))
		return;
	outerPlan(join) =
		push_down_keys(rewrite, &join->join.plan, join->hashkeys, join->hashclauses, 0);
	outerPlan(hash) = push_down_keys(rewrite, &hash->plan, hash->hashkeys, join->hashclauses, 1);
	hash->plan.targetlist = same_columns(outerPlan(hash), OUTER_VAR);
}

static bool
lacks_mark_and_restore(const Plan *plan)
{
	if (IsA(plan, Result) && outerPlan(plan) != NULL)
		return lacks_mark_and_restore(outerPlan(plan));
	return is_read_ahead(plan);
}

static void
prepare_merge_join(Rewrite *rewrite, MergeJoin *join)
{
	if (!join->skip_mark_restore && lacks_mark_and_restore(innerPlan(join)))
		innerPlan(join) =
			put_above(rewrite, (Plan *) makeNode(Material), innerPlan(join), &join->join.plan);
}

static void
prepare_loop(Rewrite *rewrite, NestLoop *loop)
{
	Binding binding = loop_binding(loop);

	outerPlan(loop) = feed(rewrite, &loop->join.plan, evaluated_per_run(innerPlan(loop), &binding));
}

void
prepare_join(Rewrite *rewrite, Join *join)
{
	if (IsA(join, NestLoop))
		prepare_loop(rewrite, (NestLoop *) join);
	else if (IsA(join, HashJoin))
		prepare_hash_join(rewrite, (HashJoin *) join);
	else
		prepare_merge_join(rewrite, (MergeJoin *) join);

	/* For an inner join, and no other, a join qual is just a filter on the joined row. */
	if (join->jointype == JOIN_INNER && has_model_call(join->joinqual))
	{
		join->plan.qual = list_concat(join->joinqual, join->plan.qual);
		join->joinqual = NIL;
		join->inner_unique = false; /* the proof may rest on a qual that moves */
	}
}
