/*
 * query.c
 *		The text of the SQL that a job runs on its table.
 *
 * A user's text enters a statement only through enclose(), which has first parsed it by itself.
 * So it cannot close the parentheses around it, open a comment or a quote, or add a statement.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/jobs/key.h"
#include "pg/jobs/query.h"

/* Without this, an error's position would be shown in the statement that the client sent. */
static void
show_position_in(void *text)
{
	int position = geterrposition();

	if (position <= 0)
		return;
	errposition(0);
	internalerrposition(position);
	internalerrquery(text);
}

/* Returns the Query if "analyze" is set, and otherwise the raw statement. */
static Node *
parse(const char *text, RawParseMode mode, bool analyze)
{
	ErrorContextCallback context = {error_context_stack, show_position_in, pstrdup(text)};
	RawStmt *statement;
	Node *result;

	error_context_stack = &context;
	statement = linitial_node(RawStmt, raw_parser(text, mode));
	result = analyze ? (Node *) parse_analyze_fixedparams(statement, text, NULL, 0, NULL)
					 : statement->stmt;
	error_context_stack = context.previous;
	return result;
}

Query *
query_analyze(const char *sql)
{
	return castNode(Query, parse(sql, RAW_PARSE_DEFAULT, true));
}

/* This mode also takes the clauses of a SELECT, but they will not parse inside parentheses. */
static Node *
parse_expression(const char *text)
{
	List *items = castNode(SelectStmt, parse(text, RAW_PARSE_PLPGSQL_EXPR, false))->targetList;

	if (list_length(items) != 1)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR), errmsg("\"%s\" is not one expression", text),
						errhint("For several target columns, write ROW(a, b).")));
	return linitial_node(ResTarget, items)->val;
}

/* The line break ends a trailing comment. */
static char *
enclose(const char *expression)
{
	(void) parse_expression(expression);
	return psprintf("(%s\n)", expression);
}

char *
query_table_name(Relation relation)
{
	return quote_qualified_identifier(get_namespace_name(RelationGetNamespace(relation)),
									  RelationGetRelationName(relation));
}

/* The children of a plain table have neither its triggers nor its key. */
static char *
rows_of(Relation relation)
{
	return psprintf("%s%s", relation->rd_rel->relkind == RELKIND_RELATION ? "ONLY " : "",
					query_table_name(relation));
}

char *
query_columns(Relation relation, const List *columns, const char *prefix)
{
	StringInfoData list;
	ListCell *cell;

	initStringInfo(&list);
	foreach (cell, columns)
		appendStringInfo(&list, "%s%s%s", list.len > 0 ? ", " : "", prefix,
						 quote_identifier(column_name(relation, lfirst_int(cell))));
	return list.data;
}

/* PostgreSQL has no operators for a domain over an enum. */
static const char *
key_operand(Relation table, int column, Oid base_type)
{
	const char *name = quote_identifier(column_name(table, column));
	Oid type = TupleDescAttr(RelationGetDescr(table), column - 1)->atttypid;

	return type != base_type && type_is_enum(base_type)
			   ? psprintf("%s::%s", name, format_type_be_qualified(base_type))
			   : name;
}

/* Compares the key's first parts with the parameters, by operators that no search_path changes. */
static char *
compare_key(const JobTable *table, int parts, bool last_is_greater)
{
	const Oid *types = key_types(table->relation, table->key);
	StringInfoData clause;

	initStringInfo(&clause);
	appendStringInfoString(&clause, "true");
	for (int i = 0; i < parts; i++)
	{
		Oid type = types[i];
		const TypeCacheEntry *operators =
			lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_GT_OPR);

		appendStringInfoString(&clause, " AND ");
		generate_operator_clause(
			&clause, key_operand(table->relation, list_nth_int(table->key, i), type), type,
			last_is_greater && i == parts - 1 ? operators->gt_opr : operators->eq_opr,
			psprintf("$%d", i + 1), type);
	}
	return clause.data;
}

static char *
assignment(const JobTable *table)
{
	const JobDef *job = table->job;
	char *targets = query_columns(table->relation, table->targets, "");
	char *value = enclose(job->expression);

	if (!job->assigns_row)
		return psprintf("%s = %s", targets, value);
	if (IsA(parse_expression(job->expression), RowExpr))
		return psprintf("(%s) = %s", targets, value);
	/* OFFSET keeps the expression from being evaluated once for each field. */
	return psprintf("(%s) = (SELECT (r).* FROM (SELECT %s AS r OFFSET 0) AS s)", targets, value);
}

static char *
filter_of(const char *condition)
{
	return condition != NULL ? enclose(condition) : "true";
}

static char *
update_where(const JobTable *table, const char *filter)
{
	return psprintf("UPDATE %s SET %s WHERE %s", rows_of(table->relation), assignment(table),
					filter);
}

char *
query_update_all(const JobTable *table)
{
	return update_where(table, filter_of(table->job->condition));
}

char *
query_update_row(const JobTable *table)
{
	int parts = list_length(table->key);
	char *key = compare_key(table, parts, false);
	char *row = psprintf("%s AND (NOT $%d OR ROW(%s) IS NULL)", key, parts + 1,
						 query_columns(table->relation, table->targets, ""));

	if (table->job->condition == NULL)
		return update_where(table, row);
	/* In a sequential scan, the condition could otherwise fail on some other row. */
	return update_where(table, psprintf("%s AND CASE WHEN %s THEN %s AND true END", row, key,
										enclose(table->job->condition)));
}

Oid *
query_update_row_types(const JobTable *table)
{
	int parts = list_length(table->key);
	Oid *types = repalloc(key_types(table->relation, table->key), (parts + 1) * sizeof(Oid));

	types[parts] = BOOLOID;
	return types;
}

char *
query_select_expression(const JobTable *table)
{
	return psprintf("SELECT %s FROM %s", enclose(table->job->expression), rows_of(table->relation));
}

/* The key's NOT NULL may have been dropped.  "IS NOT NULL" would look inside a composite value. */
static char *
has_key(const JobTable *table)
{
	StringInfoData clause;
	ListCell *cell;

	initStringInfo(&clause);
	foreach (cell, table->key)
		appendStringInfo(&clause, "%s%s IS DISTINCT FROM NULL", clause.len > 0 ? " AND " : "",
						 quote_identifier(column_name(table->relation, lfirst_int(cell))));
	return clause.data;
}

char *
query_select_keys(const JobTable *table, const char *filter)
{
	return psprintf("SELECT %s FROM %s WHERE %s AND %s",
					query_columns(table->relation, table->key, ""), rows_of(table->relation),
					has_key(table), filter_of(filter));
}

char *
query_select_chunk(const JobTable *table, int depth, bool with_condition, int limit)
{
	char *key = query_columns(table->relation, table->key, "");

	return psprintf("SELECT %s, CASE WHEN ROW(%s) IS NULL THEN %s AND true END"
					" FROM %s WHERE %s AND %s ORDER BY %s LIMIT %d",
					key, query_columns(table->relation, table->targets, ""),
					filter_of(with_condition ? table->job->condition : NULL),
					rows_of(table->relation), has_key(table), compare_key(table, depth, true),
					query_columns(table->relation, table->key,
								  psprintf("%s.", query_table_name(table->relation))),
					limit);
}
