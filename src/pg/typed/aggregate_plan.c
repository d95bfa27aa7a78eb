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
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/call/estimate.h"
#include "pg/compat.h"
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

typedef struct Splitting
{
	bool has_grouping_sets; /* the query in hand */
	bool asked_for_rights;
} Splitting;

static Oid
prompt_function(const Aggref *aggregate)
{
	static const Oid types[] = {TEXTOID, TEXTOID, JSONBOID};

	return sibling_of(aggregate->aggfnoid, "infer_agg_prompt", types,
					  list_length(aggregate->aggargtypes));
}

static Oid
answer_function(const Aggref *aggregate)
{
	static const Oid types[] = {TEXTOID, JSONBOID};

	return sibling_of(aggregate->aggfnoid, "infer_agg_answer", types, lengthof(types));
}

/* Outside the aggregate, options that equal a grouping expression would be NULL in a total. */
static bool
can_repeat(Node *options, const Splitting *splitting)
{
	return splitting->has_grouping_sets ? IsA(options, Const) : expression_is_constant(options);
}

/* The executor checks the rights to what it runs, and those to infer_agg are what should count. */
static bool
can_split(Node *node, Splitting *splitting)
{
	const Aggref *aggregate = (const Aggref *) node;

	if (node == NULL || !IsA(node, Aggref) ||
		!is_own_function_named(aggregate->aggfnoid, "infer_agg") ||
		!can_repeat(options_of(aggregate), splitting))
		return false;
	splitting->asked_for_rights = true;
	return may_execute(aggregate->aggfnoid) && may_execute(prompt_function(aggregate)) &&
		   may_execute(answer_function(aggregate));
}

static Node *
split_aggregates(Node *node, Splitting *splitting)
{
	Aggref *prompt;

	if (!can_split(node, splitting))
		return expression_tree_mutator(node, split_aggregates, splitting);
	prompt = copyObjectImpl(node);
	prompt->aggfnoid = prompt_function(prompt);
	return (Node *) makeFuncExpr(answer_function(prompt), TEXTOID,
								 list_make2(prompt, copyObjectImpl(options_of(prompt))),
								 prompt->aggcollid, prompt->aggcollid, COERCE_EXPLICIT_CALL);
}

static bool
has_splittable(Node *node, Splitting *splitting)
{
	return node != NULL &&
		   (can_split(node, splitting) || expression_tree_walker(node, has_splittable, splitting));
}

static bool
split_in_queries(Node *node, Splitting *splitting)
{
	Query *query = (Query *) node;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, split_in_queries, splitting);
	splitting->has_grouping_sets = query->groupingSets != NIL;
	if (query->hasAggs &&
		has_splittable((Node *) list_make2(query->targetList, query->havingQual), splitting))
	{
		query->targetList = (List *) split_aggregates((Node *) query->targetList, splitting);
		query->havingQual = split_aggregates(query->havingQual, splitting);
	}
	return query_tree_walker(query, split_in_queries, splitting, 0);
}

static PlannedStmt *
plan_query(Query *query, const char *text, int cursor_options, ParamListInfo params)
{
	Splitting splitting = {0};
	PlannedStmt *plan;

	split_in_queries((Node *) query, &splitting);
	plan = next_planner(query, text, cursor_options, params);
	plan->dependsOnRole |= splitting.asked_for_rights;
	return plan;
}

void
aggregate_plan_install_hooks(void)
{
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_query;
}
