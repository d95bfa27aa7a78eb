/*
 * aggregate_plan.c
 *		Lets read-ahead batch infer_agg across groups.
 *
 * The executor finishes one group at a time, so each would wait alone for its last answer.  Before
 * planning, that last call is therefore taken out of the aggregate:
 *
 *		infer_agg(x, i, o)  =>  infer_agg_answer(infer_agg_prompt(x, i, o), o)
 *
 * Options that depend on the row cannot be repeated there, and such a call is left as it is.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/call/estimate.h"
#include "pg/own_table.h"
#include "pg/typed/aggregate_plan.h"

#define OPTIONS_POSITION 2

static planner_hook_type next_planner;

/* The function of this name and these argument types in the schema of another. */
static Oid
sibling_of(Oid function, const char *name, const Oid *types, int count)
{
	Oid sibling = GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
								  PointerGetDatum(buildoidvector(types, count)),
								  ObjectIdGetDatum(get_func_namespace(function)));

	if (!OidIsValid(sibling) || !is_own_function_named(sibling, name))
		elog(ERROR, "function %s is missing", name);
	return sibling;
}

static Node *
options_of(const Aggref *aggregate)
{
	if (list_length(aggregate->aggargtypes) <= OPTIONS_POSITION)
		return (Node *) makeNullConst(JSONBOID, -1, InvalidOid);
	return (Node *) list_nth_node(TargetEntry, aggregate->args, OPTIONS_POSITION)->expr;
}

static bool
can_split(Node *node)
{
	return node != NULL && IsA(node, Aggref) &&
		   is_own_function_named(((Aggref *) node)->aggfnoid, "infer_agg") &&
		   expression_is_constant(options_of((Aggref *) node));
}

static Node *
split_aggregates(Node *node, void *unused)
{
	static const Oid aggregate_types[] = {TEXTOID, TEXTOID, JSONBOID};
	static const Oid answer_types[] = {TEXTOID, JSONBOID};
	Aggref *prompt;

	if (!can_split(node))
		return expression_tree_mutator(node, split_aggregates, NULL);
	prompt = copyObjectImpl(node);
	prompt->aggfnoid = sibling_of(prompt->aggfnoid, "infer_agg_prompt", aggregate_types,
								  list_length(prompt->aggargtypes));
	return (Node *) makeFuncExpr(
		sibling_of(prompt->aggfnoid, "infer_agg_answer", answer_types, lengthof(answer_types)),
		TEXTOID, list_make2(prompt, copyObjectImpl(options_of(prompt))), prompt->aggcollid,
		prompt->aggcollid, COERCE_EXPLICIT_CALL);
}

static bool
has_splittable(Node *node, void *unused)
{
	return node != NULL && (can_split(node) || expression_tree_walker(node, has_splittable, NULL));
}

static bool
split_in_queries(Node *node, void *unused)
{
	Query *query = (Query *) node;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, split_in_queries, NULL);
	if (query->hasAggs &&
		has_splittable((Node *) list_make2(query->targetList, query->havingQual), NULL))
	{
		query->targetList = (List *) split_aggregates((Node *) query->targetList, NULL);
		query->havingQual = split_aggregates(query->havingQual, NULL);
	}
	return query_tree_walker(query, split_in_queries, NULL, 0);
}

static PlannedStmt *
plan_query(Query *query, const char *text, int cursor_options, ParamListInfo params)
{
	split_in_queries((Node *) query, NULL);
	return next_planner(query, text, cursor_options, params);
}

void
aggregate_plan_install_hooks(void)
{
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_query;
}
