/*
 * trust.c
 *		Keeps other roles' code from running with the rights of a job's owner.
 *
 * An UPDATE runs whatever hangs on its table, and a job's text is resolved anew each time that it
 * is planned.  A person may look before writing to another's table; a job cannot.  So while it acts
 * as its owner, these must come from trusted roles:
 *
 *	- each function, however it is reached, unless it is SECURITY DEFINER and has no defaults;
 *	- each table that is written, since its checks and policies can call built-in functions;
 *	- each trigger's WHEN clause that could do harm, for the same reason.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "pg/compat.h"
#include "pg/jobs/trust.h"

#define DISTRUST "a job of role \"%s\" cannot run code of role \"%s\""

static Oid guarded; /* the owner whose job is running, or InvalidOid */

static needs_fmgr_hook_type next_needs_fmgr;
static fmgr_hook_type next_fmgr;
static object_access_hook_type next_access;
static ExecutorStart_hook_type next_start;

static bool
is_trusted(Oid member)
{
	return member != ACL_ID_PUBLIC && can_set_role(member, guarded);
}

/* Not inside another role's SECURITY DEFINER function, nor in a foreign key's own queries. */
static bool
acts_as_owner(void)
{
	return OidIsValid(guarded) && GetUserId() == guarded;
}

static const char *
role_name(Oid role)
{
	return role != ACL_ID_PUBLIC ? GetUserNameFromId(role, false) : "public";
}

static void
refuse(Oid author, const char *detail, const char *hint)
{
	ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg_internal(DISTRUST, role_name(guarded), role_name(author)),
					errdetail_internal("%s", detail), errhint("%s", hint)));
}

bool
error_is_distrust(const ErrorData *error)
{
	return error->message_id != NULL && strcmp(error->message_id, DISTRUST) == 0;
}

/* NULL if its owner is trusted. */
static Form_pg_proc
foreign_function(Oid function)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc found = NULL;

	if (!HeapTupleIsValid(tuple))
		return NULL;
	if (!is_trusted(((Form_pg_proc) GETSTRUCT(tuple))->proowner))
		found = (Form_pg_proc) GETSTRUCT(heap_copytuple(tuple));
	ReleaseSysCache(tuple);
	return found;
}

/* Such a function is never inlined, and each call of it comes to on_function(). */
static bool
needs_watching(Oid function)
{
	return (OidIsValid(guarded) && foreign_function(function) != NULL) ||
		   (next_needs_fmgr != NULL && next_needs_fmgr(function));
}

static void
on_function(FmgrHookEventType event, FmgrInfo *flinfo, Datum *private)
{
	Form_pg_proc function;

	if (event == FHET_START && acts_as_owner() &&
		(function = foreign_function(flinfo->fn_oid)) != NULL)
		refuse(function->proowner,
			   psprintf("That role owns function \"%s\".", NameStr(function->proname)),
			   "Make the function SECURITY DEFINER, give it to the job's owner, or make that role "
			   "a member of the job's owner.");
	if (next_fmgr != NULL)
		next_fmgr(event, flinfo, private);
}

/* Even a SECURITY DEFINER function's defaults are evaluated by its caller. */
static void
on_access(ObjectAccessType access, Oid class, Oid object, int part, void *arg)
{
	Form_pg_proc function;

	if (access == OAT_FUNCTION_EXECUTE && acts_as_owner() &&
		(function = foreign_function(object)) != NULL && function->pronargdefaults > 0)
		refuse(function->proowner,
			   psprintf("That role owns function \"%s\", which has defaults.",
						NameStr(function->proname)),
			   "Give the function to the job's owner, or make that role a member of the job's "
			   "owner.");
	if (next_access != NULL)
		next_access(access, class, object, part, arg);
}

static void
check_table_owner(Form_pg_class table)
{
	if (!is_trusted(table->relowner))
		refuse(table->relowner, psprintf("That role owns table \"%s\".", NameStr(table->relname)),
			   "Create the job as the table's owner, or make that role a member of the job's "
			   "owner.");
}

static bool
checks_domain(Node *node, void *unused)
{
	return node != NULL &&
		   (IsA(node, CoerceToDomain) || expression_tree_walker(node, checks_domain, NULL));
}

/* Built-in functions that read files or run queries are not IMMUTABLE. */
static bool
could_do_harm(const char *clause)
{
	Node *expression = stringToNode(clause);

	return contain_mutable_functions(expression) || checks_domain(expression, NULL);
}

/* Nothing records who made a trigger, so any role that may have is taken for its author. */
static void
check_trigger_authors(Relation table, const Trigger *trigger)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(RelationGetRelid(table)));
	bool is_default;
	Datum stored = SysCacheGetAttr(RELOID, tuple, Anum_pg_class_relacl, &is_default);
	const Acl *acl = is_default ? NULL : DatumGetAclP(stored);

	for (int i = 0; acl != NULL && i < ACL_NUM(acl); i++)
	{
		const AclItem *grant = &ACL_DAT(acl)[i];

		if ((ACLITEM_GET_PRIVS(*grant) & ACL_TRIGGER) != 0 && !is_trusted(grant->ai_grantee) &&
			could_do_harm(trigger->tgqual))
			refuse(grant->ai_grantee,
				   psprintf("That role may have written the WHEN clause of trigger \"%s\" on table "
							"\"%s\", which is not immutable.",
							trigger->tgname, RelationGetRelationName(table)),
				   "Check the trigger, and revoke TRIGGER on the table from that role.");
	}
}

static void
check_written_table(Relation table)
{
	const TriggerDesc *all = table->trigdesc;

	check_table_owner(table->rd_rel);
	for (int i = 0; all != NULL && i < all->numtriggers; i++)
		if (all->triggers[i].tgqual != NULL)
			check_trigger_authors(table, &all->triggers[i]);
}

/* By now the tables and partitions to be written are locked, so none can change before its turn. */
static void
start_executor(QueryDesc *query, int flags)
{
	ListCell *cell;

	next_start(query, flags);
	if (acts_as_owner())
		foreach (cell, query->estate->es_opened_result_relations)
			check_written_table(((ResultRelInfo *) lfirst(cell))->ri_RelationDesc);
}

void
trust_guard(const JobDef *job, Work work, void *arg)
{
	HeapTuple table = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(job->relation));
	Oid outer = guarded;

	guarded = job->owner;
	PG_TRY();
	{
		/* Even planning and reading run its policies. */
		if (HeapTupleIsValid(table))
			check_table_owner((Form_pg_class) GETSTRUCT(table));
		work(arg);
	}
	PG_FINALLY();
	{
		guarded = outer;
	}
	PG_END_TRY();
}

Oid
trust_choose_owner(Relation table)
{
	Oid creator = GetUserId();
	Oid owner = table->rd_rel->relowner;

	if (can_set_role(owner, creator) || !can_act_as(owner))
		return creator;
	ereport(NOTICE, (errmsg("the job belongs to role \"%s\", which owns table \"%s\"",
							role_name(owner), RelationGetRelationName(table))));
	return owner;
}

void
trust_install_hooks(void)
{
	next_needs_fmgr = needs_fmgr_hook;
	next_fmgr = fmgr_hook;
	next_access = object_access_hook;
	next_start = ExecutorStart_hook != NULL ? ExecutorStart_hook : standard_ExecutorStart;
	needs_fmgr_hook = needs_watching;
	fmgr_hook = on_function;
	object_access_hook = on_access;
	ExecutorStart_hook = start_executor;
}
