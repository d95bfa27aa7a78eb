/*
 * sites.c
 *		Finds the model calls in an expression that can be started early, and when they are reached.
 *
 * The search enters only nodes whose order of evaluation it knows.  A call that it misses is merely
 * slow, but a guard that it missed would show the model a row that the query keeps from it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"

#include "pg/call/functions.h"
#include "pg/readahead/effects.h"
#include "pg/readahead/expressions.h"
#include "pg/readahead/sites.h"

/* Each site has a copy of its guards, and generated SQL can have thousands of either. */
#define MAX_GUARDS 100
#define MAX_CALLS 256

typedef struct Search
{
	PlannedStmt *statement;
	List *guards; /* the conditions for reaching the current node */
	List *sites;
	List *seen;		  /* each FuncExpr that has a site, by address; copies share a site */
	List *seen_sites; /* and that site's number */
	List *subplans;
} Search;

static bool find_sites(Node *node, Search *search);

bool
may_have_site(const void *expr)
{
	return has_model_call(expr) || contain_subplans((Node *) expr);
}

typedef struct Substitution
{
	const Search *search;
	Bitmapset *needs;
} Substitution;

static Node *
calls_to_answers(Node *node, Substitution *substitution)
{
	const Search *search = substitution->search;
	ListCell *call;
	ListCell *number;

	forboth (call, search->seen, number, search->seen_sites)
	{
		int n = lfirst_int(number);

		if (lfirst(call) != node)
			continue;
		substitution->needs = bms_add_members(bms_add_member(substitution->needs, n),
											  ((Site *) list_nth(search->sites, n))->needs);
		return (Node *) makeVar(INNER_VAR, (AttrNumber) (n + 1), exprType(node), exprTypmod(node),
								exprCollation(node), 0);
	}
	return expression_tree_mutator(node, calls_to_answers, substitution);
}

/* Is the site reached whenever the current node is? */
static bool
covers(const Site *site, const Search *search)
{
	return equal(site->guards, list_truncate(list_copy(search->guards), list_length(site->guards)));
}

static int
site_number(Search *search, FuncExpr *call)
{
	Substitution substitution = {search};
	Site *site;
	ListCell *cell;

	foreach (cell, search->sites)
	{
		site = lfirst(cell);
		if (equal(site->call, call) && covers(site, search))
			return foreach_current_index(cell);
	}
	site = palloc(sizeof(Site));
	site->call = call;
	site->guards = search->guards;
	site->args = (List *) calls_to_answers((Node *) call->args, &substitution);
	site->conditions = (List *) calls_to_answers((Node *) search->guards, &substitution);
	site->needs = substitution.needs;
	search->sites = lappend(search->sites, site);
	return list_length(search->sites) - 1;
}

static void
add_site(Search *search, FuncExpr *call)
{
	if (list_length(search->guards) > MAX_GUARDS || list_length(search->seen) == MAX_CALLS ||
		!is_repeatable(call) || !is_repeatable(search->guards))
		return;
	search->seen_sites = lappend_int(search->seen_sites, site_number(search, call));
	search->seen = lappend(search->seen, call);
}

/* Sites keep the list that they were found under, so it is never changed in place. */
static void
add_guard(Search *search, Expr *condition)
{
	if (list_length(search->guards) <= MAX_GUARDS)
		search->guards = lappend(list_copy(search->guards), condition);
}

static Expr *
make_boolean_test(Expr *arg, BoolTestType type)
{
	BooleanTest *test = makeNode(BooleanTest);

	test->arg = arg;
	test->booltesttype = type;
	test->location = -1;
	return (Expr *) test;
}

/* True when "expr" takes the given arm; the one after the last is ELSE. */
static Expr *
case_takes(const CaseExpr *expr, int arm)
{
	CaseExpr *test = makeNode(CaseExpr);

	test->casetype = BOOLOID;
	test->arg = expr->arg;
	test->defresult = (Expr *) makeBoolConst(arm == list_length(expr->args), false);
	test->location = -1;
	for (int i = 0; i <= arm && i < list_length(expr->args); i++)
	{
		CaseWhen *when = makeNode(CaseWhen);

		*when = *list_nth_node(CaseWhen, expr->args, i);
		when->result = (Expr *) makeBoolConst(i == arm, false);
		test->args = lappend(test->args, when);
	}
	return (Expr *) test;
}

static void
find_under_guard(Expr *expr, Expr *condition, Search *search)
{
	List *outer = search->guards;

	add_guard(search, condition);
	find_sites((Node *) expr, search);
	search->guards = outer;
}

/* The conditions of "CASE x WHEN ..." mean nothing outside it. */
static void
find_in_simple_case(CaseExpr *expr, Search *search)
{
	int arms = list_length(expr->args);

	find_sites((Node *) expr->arg, search);
	for (int arm = 0; arm <= Min(arms, MAX_GUARDS); arm++)
	{
		Expr *result =
			arm < arms ? list_nth_node(CaseWhen, expr->args, arm)->result : expr->defresult;

		if (may_have_site(result))
			find_under_guard(result, case_takes(expr, arm), search);
	}
}

static void
find_in_searched_case(CaseExpr *expr, Search *search)
{
	ListCell *cell;

	foreach (cell, expr->args)
	{
		CaseWhen *when = lfirst(cell);

		find_sites((Node *) when->expr, search);
		find_under_guard(when->result, when->expr, search);
		add_guard(search, make_boolean_test(when->expr, IS_NOT_TRUE));
	}
	find_sites((Node *) expr->defresult, search);
}

static void
find_in_subplan(SubPlan *subplan, Search *search)
{
	Binding binding = {subplan->parParam, subplan->args};
	Node *exprs = evaluated_per_run(exec_subplan_get_plan(search->statement, subplan), &binding);

	if (has_model_call(exprs))
		find_sites(exprs, search);
	else if (search->guards == NIL && subplan->subLinkType != MULTIEXPR_SUBLINK &&
			 !has_volatile_subquery(search->statement, subplan))
		search->subplans = lappend(search->subplans, subplan);
}

static bool
find_sites(Node *node, Search *search)
{
	List *outer = search->guards;
	ListCell *cell;

	if (node == NULL)
		return false;
	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	switch (nodeTag(node))
	{
		case T_CaseExpr:
			if (((CaseExpr *) node)->arg != NULL)
				find_in_simple_case((CaseExpr *) node, search);
			else
				find_in_searched_case((CaseExpr *) node, search);
			break;
		case T_BoolExpr:
			foreach (cell, ((BoolExpr *) node)->args)
			{
				find_sites(lfirst(cell), search);
				add_guard(search,
						  make_boolean_test(lfirst(cell),
											is_andclause(node) ? IS_NOT_FALSE : IS_NOT_TRUE));
			}
			break;
		case T_CoalesceExpr:
			foreach (cell, ((CoalesceExpr *) node)->args)
			{
				find_sites(lfirst(cell), search);
				add_guard(search, make_null_test(lfirst(cell), IS_NULL));
			}
			break;
		case T_SubPlan:
			find_in_subplan((SubPlan *) node, search);
			break;
		case T_SubscriptingRef:
			find_sites((Node *) ((SubscriptingRef *) node)->refexpr, search);
			break;
		case T_RowCompareExpr:
			/* The first pair may settle it. */
			find_sites(linitial(((RowCompareExpr *) node)->largs), search);
			find_sites(linitial(((RowCompareExpr *) node)->rargs), search);
			break;
		case T_ArrayCoerceExpr:
			find_sites((Node *) ((ArrayCoerceExpr *) node)->arg, search);
			break;
		default:
			if (evaluates_all_inputs(node))
				expression_tree_walker(node, find_sites, search);
			if (is_model_call(node))
				add_site(search, (FuncExpr *) node);
			break;
	}
	search->guards = outer;
	return false;
}

List *
sites_find(PlannedStmt *statement, List *quals, Node *exprs)
{
	Search search = {statement};
	ListCell *cell;

	foreach (cell, quals)
	{
		find_sites(lfirst(cell), &search);
		add_guard(&search, lfirst(cell));
	}
	find_sites(exprs, &search);
	foreach (cell, search.sites)
		if (has_column(((Site *) lfirst(cell))->call))
			return search.sites;
	return NIL;
}

List *
unguarded_subplans(PlannedStmt *statement, Node *expr)
{
	Search search = {statement};

	find_sites(expr, &search);
	return search.subplans;
}
