/*
 * vetting.c
 *		Finds other roles' code in what a job is about to run.
 *
 * A function has an owner, so it is stopped however it is reached.  But a view, a policy, a check
 * or a default can do the same harm with built-in functions, so those are vetted by their own
 * owners.  That happens before planning, which already evaluates STABLE functions.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_language.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "pg/catalog_row.h"
#include "pg/jobs/confine.h"
#include "pg/jobs/domain_checks.h"
#include "pg/jobs/trust.h"
#include "pg/jobs/vetting.h"
#include "pg/jobs/written_tables.h"

static needs_fmgr_hook_type next_needs_fmgr;
static fmgr_hook_type next_fmgr;
static object_access_hook_type next_access;
static planner_hook_type next_planner;
static ExecutorStart_hook_type next_start;
static bool has_stopped_inlining;

/* NULL if its owner is trusted. */
static Form_pg_proc
foreign_function(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	bool trusted;

	if (!HeapTupleIsValid(tuple))
		return NULL;
	trusted = trust_includes(((Form_pg_proc) GETSTRUCT(tuple))->proowner);
	ReleaseSysCache(tuple);
	return trusted ? NULL : catalog_row(PROCOID, function);
}

static bool
could_hide_code(Oid function)
{
	const FormData_pg_proc *row = catalog_row(PROCOID, function);

	return row != NULL && (!trust_includes(row->proowner) ||
						   (function >= FirstNormalObjectId && row->prolang == SQLlanguageId));
}

/* Such a function is never inlined, so its calls and its queries come to our hooks. */
static bool
needs_watching(Oid function)
{
	bool watches = trust_is_guarding() && could_hide_code(function);

	has_stopped_inlining |= watches;
	return watches || (next_needs_fmgr != NULL && next_needs_fmgr(function));
}

/*
 * An index's expression that was cached with such a function in it would match none of a session's
 * own queries.  The guard cannot see to that as it ends, since it may end by an error.
 */
static void
forget_guarded_indexes(void)
{
	if (!has_stopped_inlining || trust_is_guarding())
		return;
	has_stopped_inlining = false;
	RelationCacheInvalidate(false);
}

static void
on_function(FmgrHookEventType event, FmgrInfo *flinfo, Datum *private)
{
	const FormData_pg_proc *function =
		event == FHET_START && trust_is_guarding() ? foreign_function(flinfo->fn_oid) : NULL;

	if (function != NULL && trust_acts_as_owner())
		trust_refuse(
			function->proowner,
			psprintf("That role owns function \"%s\".", NameStr(function->proname)),
			"Make the function SECURITY DEFINER, give it to the job's owner, or make that role "
			"a member of the job's owner.");
	if (function != NULL)
		confine_settings(flinfo);
	if (next_fmgr != NULL)
		next_fmgr(event, flinfo, private);
}

/* Neither a function's defaults nor an aggregate's steps run as the role that wrote them. */
static const FormData_pg_proc *
vet_declaration(Oid called)
{
	const FormData_pg_proc *function = catalog_row(PROCOID, called);

	if (function == NULL)
		elog(ERROR, "cache lookup failed for function %u", called);
	if (function->pronargdefaults > 0)
		trust_require_owner(function->proowner, "function", &function->proname,
							", which has defaults");
	if (function->prokind == PROKIND_AGGREGATE)
		trust_require_owner(function->proowner, "aggregate", &function->proname, "");
	return function;
}

static void
on_access(ObjectAccessType access, Oid class, Oid object, int part, void *arg)
{
	if (access == OAT_FUNCTION_EXECUTE && trust_acts_as_owner())
		vet_domains_that_call(vet_declaration(object));
	if (next_access != NULL)
		next_access(access, class, object, part, arg);
}

/* A view or a table with rules keeps its entry after it has been rewritten. */
static void
vet_relation(const RangeTblEntry *entry)
{
	const FormData_pg_class *row =
		OidIsValid(entry->relid) ? catalog_row(RELOID, entry->relid) : NULL;

	if (row == NULL || row->relkind == RELKIND_MATVIEW)
		return;
	if (row->relkind == RELKIND_VIEW)
		trust_require_owner(row->relowner, "view", &row->relname, "");
	else if (row->relkind == RELKIND_FOREIGN_TABLE)
		trust_require_owner(row->relowner, "foreign table", &row->relname, "");
	else if (row->relhasrules || entry->securityQuals != NIL)
		trust_require_owner(row->relowner, "table", &row->relname,
							", which has rules or row security");
}

static void
vet_operator(Oid operator)
{
	const FormData_pg_operator *row = catalog_row(OPEROID, operator);

	if (row != NULL)
		trust_require_owner(row->oprowner, "operator", &row->oprname, "");
}

static bool
vet_tree(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, vet_tree, NULL, QTW_EXAMINE_RTES_BEFORE);
	if (IsA(node, RangeTblEntry))
	{
		vet_relation((RangeTblEntry *) node);
		return false;
	}
	if (IsA(node, FuncExpr))
		(void) vet_declaration(((FuncExpr *) node)->funcid);
	else if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
		vet_operator(((OpExpr *) node)->opno);
	else if (IsA(node, ScalarArrayOpExpr))
		vet_operator(((ScalarArrayOpExpr *) node)->opno);
	return expression_tree_walker(node, vet_tree, NULL);
}

static PlannedStmt *
plan_query(Query *query, const char *text, int options, ParamListInfo params)
{
	forget_guarded_indexes();
	if (trust_acts_as_owner())
		(void) vet_tree((Node *) query, NULL);
	return next_planner(query, text, options, params);
}

/* The plan may have been made for another role, and it has the partitions too. */
static void
start_executor(QueryDesc *query, int flags)
{
	bool vets = trust_acts_as_owner();
	ListCell *cell;

	foreach (cell, vets ? query->plannedstmt->rtable : NIL)
		vet_relation(lfirst(cell));
	next_start(query, flags);
	if (vets)
		vet_written_tables(query);
}

void
vetting_install_hooks(void)
{
	next_needs_fmgr = needs_fmgr_hook;
	next_fmgr = fmgr_hook;
	next_access = object_access_hook;
	next_planner = planner_hook != NULL ? planner_hook : standard_planner;
	next_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
	needs_fmgr_hook = needs_watching;
	fmgr_hook = on_function;
	object_access_hook = on_access;
	planner_hook = plan_query;
	ExecutorStart_hook = start_executor;
}
