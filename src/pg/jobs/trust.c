/*
 * trust.c
 *		Keeps other roles' code from running with the rights of a job's owner.
 *
 * An UPDATE runs whatever hangs on its table, and a job's text is resolved anew each time that it
 * is planned.  A person may look before using another's table; a job cannot.  This file says whom
 * a job trusts, and when; vetting.c looks for the code.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/plancache.h"
#include "utils/rel.h"

#include "pg/catalog_row.h"
#include "pg/compat.h"
#include "pg/jobs/trust.h"

#define DISTRUST "a job of role \"%s\" cannot run code of role \"%s\""

/* One job's SQL may manage another, whose SQL then runs within it. */
typedef struct Guard
{
	const JobDef *job;
	const struct Guard *outer;
} Guard;

static const Guard *guard;
static Oid dedicated; /* the owner whose runner this process is, or InvalidOid */

bool
trust_is_guarding(void)
{
	return guard != NULL;
}

bool
trust_is_inside_job(int32 id)
{
	for (const Guard *each = guard; each != NULL; each = each->outer)
		if (each->job->id == id)
			return true;
	return false;
}

bool
trust_includes(Oid member)
{
	return member != ACL_ID_PUBLIC && can_set_role(member, guard->job->owner);
}

bool
trust_acts_as_owner(void)
{
	return trust_is_guarding() && GetUserId() == guard->job->owner;
}

static const char *
role_name(Oid role)
{
	return role != ACL_ID_PUBLIC ? GetUserNameFromId(role, false) : "public";
}

void
trust_refuse(Oid author, const char *detail, const char *hint)
{
	ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg_internal(DISTRUST, role_name(guard->job->owner), role_name(author)),
					errdetail_internal("%s", detail), errhint("%s", hint)));
}

bool
error_is_distrust(const ErrorData *error)
{
	return error->message_id != NULL && strcmp(error->message_id, DISTRUST) == 0;
}

void
trust_require_owner(Oid owner, const char *kind, const NameData *name, const char *why)
{
	if (!trust_includes(owner))
		trust_refuse(owner, psprintf("That role owns %s \"%s\"%s.", kind, NameStr(*name), why),
					 psprintf("Give the %s to the job's owner, or make that role a member of the "
							  "job's owner.",
							  kind));
}

void
trust_require_table(Form_pg_class table)
{
	if (!trust_includes(table->relowner))
		trust_refuse(table->relowner,
					 psprintf("That role owns table \"%s\".", NameStr(table->relname)),
					 "Create the job as the table's owner, or make that role a member of the job's "
					 "owner.");
}

void
trust_dedicate_process(Oid owner)
{
	dedicated = owner;
}

void
trust_guard(const JobDef *job, Work work, void *arg)
{
	Form_pg_class table = catalog_row(RELOID, job->relation);
	const Guard own = {job, guard};

	/* A session's plans and the checks of its domains may have anyone's code inlined. */
	if (job->owner != dedicated)
	{
		ResetPlanCache();
		CallSyscacheCallbacks(CONSTROID, 0);
	}
	guard = &own;
	PG_TRY();
	{
		/* Even planning and reading run its policies. */
		if (table != NULL)
			trust_require_table(table);
		work(arg);
	}
	PG_FINALLY();
	{
		guard = own.outer;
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
