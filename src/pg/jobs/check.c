/*
 * check.c
 *		Finds what would stop a whole job: when it is defined, and again as it runs.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/jobs/check.h"
#include "pg/jobs/key.h"
#include "pg/jobs/query.h"
#include "pg/models/lookup.h"
#include "pg/own_table.h"

/* A reference to the whole row names every column.  System columns cannot be watched. */
static Bitmapset *
columns_in(Node *node, Relation relation)
{
	TupleDesc row_type = RelationGetDescr(relation);
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach (cell, pull_vars_of_level(node, 0))
	{
		AttrNumber named = lfirst_node(Var, cell)->varattno;

		for (int column = 1; column <= row_type->natts; column++)
			if ((named == column || named == 0) &&
				!TupleDescAttr(row_type, column - 1)->attisdropped)
				columns = bms_add_member(columns, column);
	}
	return columns;
}

Bitmapset *
with_base_columns(Relation relation, const Bitmapset *columns)
{
	Bitmapset *all = bms_copy(columns);

	for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
		if (TupleDescAttr(RelationGetDescr(relation), column - 1)->attgenerated != '\0')
			all =
				bms_add_members(all, columns_in(build_column_default(relation, column), relation));
	return all;
}

static void
check_targets_unread(const JobTable *table, const Bitmapset *inputs)
{
	Bitmapset *read = with_base_columns(table->relation, inputs);
	ListCell *cell;

	foreach (cell, table->targets)
		if (bms_is_member(lfirst_int(cell), read))
			ereport(ERROR, (errcode(ERRCODE_INVALID_RECURSION),
							errmsg("a job's expression cannot read its target column \"%s\"",
								   column_name(table->relation, lfirst_int(cell))),
							errhint("A reference to the whole row, or to a column generated from "
									"the target, reads it too.")));
}

/* The "model" argument of a call to one of our functions, or NULL for any other call. */
static Node *
model_argument(const FuncExpr *call)
{
	HeapTuple function;
	List *arguments;
	Oid *types;
	char **names;
	char *modes;

	if (!is_own_function(call->funcid))
		return NULL;
	function = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid));
	arguments = expand_function_arguments(call->args, false, call->funcresulttype, function);
	get_func_arg_info(function, &types, &names, &modes);
	for (int i = 0; names != NULL && i < list_length(arguments); i++)
		if (strcmp(names[i], "model") == 0)
			return list_nth(arguments, i);
	return NULL;
}

/* Looks up each model that is the same for every row. */
static bool
check_models(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, check_models, NULL, 0);
	if (IsA(node, FuncExpr))
	{
		const Const *name = (Const *) model_argument((FuncExpr *) node);

		if (name != NULL && IsA(name, Const))
			(void) model_for_call(
				name->constisnull ? NULL : TextDatumGetCString(name->constvalue),
				is_own_function_named(((FuncExpr *) node)->funcid, "infer_embed"));
	}
	return expression_tree_walker(node, check_models, NULL);
}

/* EXPLAIN plans the statement and checks its privileges, but fires no trigger. */
static void
check_privileges(const JobTable *table)
{
	int count = list_length(table->key) + 1;

	SPI_connect();
	SPI_execute_with_args(psprintf("EXPLAIN %s", query_update_row(table)), count,
						  query_update_row_types(table), palloc0(count * sizeof(Datum)),
						  memset(palloc(count), 'n', count), false, 0);
	SPI_finish();
}

Bitmapset *
check_job(const JobTable *table)
{
	Relation relation = table->relation;
	Query *update = query_analyze(query_update_all(table));
	Bitmapset *watched = columns_in((Node *) update->targetList, relation);
	ListCell *cell;

	if (!key_is_enforced(relation, table->key))
		ereport(ERROR,
				(errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				 errmsg("table \"%s\" no longer has the key (%s)",
						RelationGetRelationName(relation), query_columns(relation, table->key, "")),
				 errhint("Add that key again, or drop the job and create it again.")));
	check_targets_unread(table, watched);
	(void) check_models((Node *) update, NULL);
	check_privileges(table);

	foreach (cell, table->key)
		watched = bms_add_member(watched, lfirst_int(cell));
	return bms_add_members(watched, columns_in(update->jointree->quals, relation));
}

List *
expression_inputs(const JobTable *table)
{
	const Query *update = query_analyze(query_update_all(table));
	Bitmapset *columns = columns_in((Node *) update->targetList, table->relation);
	List *names = NIL;

	/* A virtual generated column has no value in the row, so only its sources show a change. */
	columns = with_base_columns(table->relation, columns);
	for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
		names = lappend(names, makeString(pstrdup(column_name(table->relation, column))));
	return names;
}

bool
expression_wraps_target(const JobTable *table)
{
	const Query *query = query_analyze(query_select_expression(table));
	Oid target = get_atttype(RelationGetRelid(table->relation), linitial_int(table->targets));
	Oid type;

	/* It ends in ".*", which the UPDATE will refuse. */
	if (list_length(query->targetList) != 1)
		return false;
	type = exprType((Node *) linitial_node(TargetEntry, query->targetList)->expr);
	return type_is_rowtype(type) && getBaseType(type) != getBaseType(target);
}
