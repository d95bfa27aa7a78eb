/*
 * stream_plan.c
 *		Keeps infer_stream and infer_extract_all streaming in FROM.
 *
 * A function in FROM gives no row until it has given all, unless it is inlined.  infer_extract_all
 * never is, nor is infer_stream with a subquery or a volatile function among its arguments.  Such a
 * call is rewritten before planning:
 *
 *		FROM infer_stream(...)  =>  FROM (SELECT (r).* FROM (SELECT infer_stream(...) AS r) AS s)
 *
 * Either way the arguments are evaluated once for each scan.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"

#include "pg/call/stream_plan.h"
#include "pg/own_table.h"

static planner_hook_type next_planner;

/* The call in a FROM item that needs the rewrite, or NULL. */
static FuncExpr *
uninlinable_stream(const RangeTblEntry *item)
{
	FuncExpr *call;

	if (item->rtekind != RTE_FUNCTION || item->funcordinality || list_length(item->functions) != 1)
		return NULL;
	call = (FuncExpr *) linitial_node(RangeTblFunction, item->functions)->funcexpr;
	if (!IsA(call, FuncExpr) || call->funcresulttype == RECORDOID)
		return NULL;
	if (is_own_function_named(call->funcid, "infer_extract_all"))
		return call;
	if (!is_own_function_named(call->funcid, "infer_stream"))
		return NULL;
	return contain_subplans((Node *) call->args) || contain_volatile_functions((Node *) call->args)
			   ? call
			   : NULL;
}

static Query *
make_select(void)
{
	Query *query = makeNode(Query);

	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->jointree = makeFromExpr(NIL, NULL);
	return query;
}

/* (SELECT call AS r) AS s, to stand two levels below the call's own. */
static RangeTblEntry *
select_call(FuncExpr *call)
{
	RangeTblEntry *item = makeNode(RangeTblEntry);

	IncrementVarSublevelsUp((Node *) call, 2, 0);
	item->rtekind = RTE_SUBQUERY;
	item->inFromCl = true;
	item->eref = makeAlias("s", list_make1(makeString("r")));
	item->subquery = make_select();
	item->subquery->targetList = list_make1(makeTargetEntry((Expr *) call, 1, "r", false));
	item->subquery->hasTargetSRFs = true;
	item->subquery->hasSubLinks = checkExprHasSubLink((Node *) call);
	return item;
}

/* A dropped column keeps its place, as it does in a function scan. */
static Expr *
select_field(Var *row, Form_pg_attribute column)
{
	FieldSelect *field = makeNode(FieldSelect);

	if (column->attisdropped)
		return (Expr *) makeNullConst(INT4OID, -1, InvalidOid);
	field->arg = (Expr *) copyObjectImpl(row);
	field->fieldnum = column->attnum;
	field->resulttype = column->atttypid;
	field->resulttypmod = column->atttypmod;
	field->resultcollid = column->attcollation;
	return (Expr *) field;
}

/* SELECT (r).* FROM that, or SELECT r if it is no row. */
static Query *
select_fields(FuncExpr *call)
{
	TupleDesc row_type = get_expr_result_tupdesc((Node *) call, true);
	Var *row = makeVar(1, 1, call->funcresulttype, -1, call->funccollid, 0);
	RangeTblRef *source = makeNode(RangeTblRef);
	Query *query = make_select();

	source->rtindex = 1;
	query->rtable = list_make1(select_call(call));
	query->jointree->fromlist = list_make1(source);
	if (row_type == NULL)
		query->targetList = list_make1(makeTargetEntry((Expr *) row, 1, "r", false));
	for (int i = 0; row_type != NULL && i < row_type->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(row_type, i);

		query->targetList =
			lappend(query->targetList, makeTargetEntry(select_field(row, column), column->attnum,
													   NameStr(column->attname), false));
	}
	return query;
}

/*
 * A cached query is not parsed again after ALTER TYPE.  A function scan checks its columns as it
 * starts, and a subquery does not, so a query that is out of date keeps the scan.
 */
static bool
expects_columns_of(FuncExpr *call, Query *query, int item_number)
{
	const RangeTblEntry *item = rt_fetch(item_number, query->rtable);
	TupleDesc row_type = get_expr_result_tupdesc((Node *) call, true);
	ListCell *cell;

	if (row_type == NULL)
		return true;
	if (row_type->natts != list_length(item->eref->colnames))
		return false;
	foreach (cell, pull_vars_of_level((Node *) query, 0))
	{
		const Var *used = lfirst_node(Var, cell);

		if (used->varno != item_number)
			continue;
		/* The planner also builds a subquery's whole row anew, and cannot if it is a domain. */
		if (used->varattno > 0
				? used->vartype != TupleDescAttr(row_type, used->varattno - 1)->atttypid
				: get_typtype(used->vartype) == TYPTYPE_DOMAIN)
			return false;
	}
	return true;
}

/* Rows of a subquery in an expression never reach the client, so those are not searched. */
static void
rewrite_streams(Query *query)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, query->cteList)
		rewrite_streams(castNode(Query, lfirst_node(CommonTableExpr, cell)->ctequery));
	foreach (cell, query->rtable)
	{
		RangeTblEntry *item = lfirst(cell);
		FuncExpr *call = uninlinable_stream(item);

		if (item->rtekind == RTE_SUBQUERY && item->subquery != NULL)
			rewrite_streams(item->subquery);
		else if (call != NULL && expects_columns_of(call, query, foreach_current_index(cell) + 1))
		{
			item->rtekind = RTE_SUBQUERY;
			item->subquery = select_fields(call);
			item->functions = NIL;
		}
	}
}

static PlannedStmt *
plan_query(Query *query, const char *text, int cursor_options, ParamListInfo params)
{
	rewrite_streams(query);
	return next_planner(query, text, cursor_options, params);
}

void
stream_plan_install_hooks(void)
{
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	planner_hook = plan_query;
}
