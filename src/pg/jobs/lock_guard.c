/*
 * lock_guard.c
 *		Refuses a LOCK that would keep other roles from their requests.
 *
 * Anyone may DELETE from infer_requests.  To PostgreSQL that is also the right to lock the view and
 * its table, directly or through a view of one's own.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "pg/compat.h"
#include "pg/jobs/lock_guard.h"
#include "pg/own_table.h"

#define REQUEST_VIEW "infer_requests"

/* Adds the views that a view's query names.  One that NOWAIT cannot have is left to the command. */
static List *
add_views_under(List *views, Oid view, bool nowait)
{
	Relation relation;
	List *named;
	List *unused;
	bool has_row_security;
	ListCell *cell;

	if (nowait && !ConditionalLockRelationOid(view, AccessShareLock))
		return views;
	if ((relation = try_table_open(view, nowait ? NoLock : AccessShareLock)) == NULL)
		return views;
	extract_query_dependencies((Node *) get_view_query(relation), &named, &unused,
							   &has_row_security);
	table_close(relation, AccessShareLock);
	foreach (cell, named)
		if (get_rel_relkind(lfirst_oid(cell)) == RELKIND_VIEW)
			views = list_append_unique_oid(views, lfirst_oid(cell));
	return views;
}

static bool
would_lock_requests(const LockStmt *lock)
{
	List *views = NIL;
	ListCell *cell;

	foreach (cell, lock->relations)
	{
		Oid named = RangeVarGetRelid(lfirst(cell), NoLock, true);

		if (get_rel_relkind(named) == RELKIND_VIEW)
			views = lappend_oid(views, named);
	}
	for (int i = 0; i < list_length(views); i++)
		views = add_views_under(views, list_nth_oid(views, i), lock->nowait);
	return list_member_oid(views, own_relation(REQUEST_VIEW));
}

static bool
has_locked_requests(LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, own_relation(REQUEST_VIEW));
	return holds_lock(&tag, mode);
}

static void
require_right_to_lock(void)
{
	if (pg_class_aclcheck(own_relation("infer_request_log"), GetUserId(), ACL_DELETE) !=
		ACLCHECK_OK)
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("permission denied to lock view %s", REQUEST_VIEW),
						errdetail("That would hold up the requests of every role.")));
}

static bool
excludes_others(const Node *command)
{
	return IsA(command, LockStmt) && ((const LockStmt *) command)->mode > RowExclusiveLock &&
		   OidIsValid(own_relation(REQUEST_VIEW));
}

void
lock_guard_before(const Node *command)
{
	if (excludes_others(command) && would_lock_requests((const LockStmt *) command))
		require_right_to_lock();
}

void
lock_guard_after(const Node *command)
{
	if (excludes_others(command) && has_locked_requests(((const LockStmt *) command)->mode))
		require_right_to_lock();
}
