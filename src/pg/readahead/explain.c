/*
 * explain.c
 *		What EXPLAIN shows of a ReadAhead node.
 */
#include "postgres.h"

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#endif
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "pg/readahead/explain.h"
#include "pg/readahead/sites.h"

static bool
is_null_constant(const Node *node)
{
	return IsA(node, Const) && ((const Const *) node)->constisnull;
}

/* The planner has filled in every default, and those NULLs would bury the rest. */
static char *
describe_site(const Site *site, List *context, bool verbose)
{
	const char *separator = "";
	StringInfoData line;
	ListCell *cell;

	initStringInfo(&line);
	appendStringInfo(&line, "%s(", get_func_name(site->call->funcid));
	foreach (cell, site->call->args)
	{
		if (is_null_constant(lfirst(cell)))
			continue;
		appendStringInfo(&line, "%s%s", separator,
						 deparse_expression(lfirst(cell), context, verbose, false));
		separator = ", ";
	}
	appendStringInfoChar(&line, ')');
	if (site->guards != NIL)
		appendStringInfo(
			&line, " if %s",
			deparse_expression((Node *) make_ands_explicit(site->guards), context, verbose, false));
	return line.data;
}

static void
explain_totals(const RingTotals *totals, ExplainState *es)
{
	ExplainPropertyInteger("Jobs", NULL, totals->jobs, es);
	ExplainPropertyInteger("Memo Hits", NULL, totals->shared, es);
	ExplainPropertyInteger("Prompt Tokens", NULL, totals->prompt_tokens, es);
	ExplainPropertyInteger("Cached Tokens", NULL, totals->cached_tokens, es);
	ExplainPropertyInteger("Output Tokens", NULL, totals->output_tokens, es);
	ExplainPropertyInteger("Peak In Flight", NULL, totals->peak_in_flight, es);
	ExplainPropertyUInteger("Peak Memory Usage", "kB", (totals->peak_bytes + 1023) / 1024, es);
}

void
explain_read_ahead(Plan *plan, const List *sites, const RingTotals *totals, List *ancestors,
				   ExplainState *es)
{
	List *context = set_deparse_context_plan(es->deparse_cxt, plan, ancestors);
	List *lines = NIL;
	ListCell *cell;

	foreach (cell, sites)
		lines = lappend(lines, describe_site(lfirst(cell), context, es->verbose));
	ExplainPropertyList("Calls", lines, es);
	if (es->analyze)
		explain_totals(totals, es);
}
