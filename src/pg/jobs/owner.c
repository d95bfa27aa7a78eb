/*
 * owner.c
 *		Runs a job's SQL with its owner's rights and no more, and contains its errors.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/timeout.h"

#include "pg/compat.h"
#include "pg/jobs/owner.h"
#include "pg/jobs/trust.h"
#include "pg/jobs/yield.h"
#include "pg/settings.h"

static void
set_locally(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
}

static void
apply_settings(const JobDef *job)
{
	const char *path = job->search_path;

	/* Unless it is named, the session's temporary schema comes first. */
	set_locally("search_path",
				psprintf("%s%spg_temp", path, path[strspn(path, " \t\n\r\f")] != '\0' ? ", " : ""));
	set_locally("standard_conforming_strings", "on");
	/* A parallel worker would not know whom the job trusts. */
	set_locally("max_parallel_workers_per_gather", "0");
	set_locally("max_parallel_workers", "0");
	set_locally("infer.model", job->model != NULL ? job->model : "");
	set_locally("infer.embedding_model", job->embedding_model != NULL ? job->embedding_model : "");
	set_locally("infer.max_tokens", psprintf("%d", job->max_tokens));
}

/* After an error, it is the abort that restores the user and the settings. */
void
as_owner(const JobDef *job, Work work, void *arg)
{
	Oid user;
	int security;
	int level;

	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(job->owner,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	level = NewGUCNestLevel();
	apply_settings(job);
	trust_guard(job, work, arg);
	AtEOXact_GUC(false, level);
	SetUserIdAndSecContext(user, security);
}

static bool timing; /* the outermost try_work() has the timers */

static void
start_timers(void)
{
	timing = true;
	enable_timeout_after(STATEMENT_TIMEOUT, settings.job_timeout_ms);
	yield_arm();
}

/* Returns whether the work was cancelled for the sake of others. */
static bool
stop_timers(void)
{
	timing = false;
	disable_timeout(STATEMENT_TIMEOUT, false);
	return yield_disarm();
}

ErrorData *
try_work(Work work, void *arg)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner resources = CurrentResourceOwner;
	bool timed = AmBackgroundWorkerProcess() && !timing && !get_timeout_active(STATEMENT_TIMEOUT);
	ErrorData *volatile error = NULL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	if (timed)
		start_timers();
	PG_TRY();
	{
		work(arg);
		/* An exception handler may have made a value of the cancel. */
		if (timed && stop_timers())
			elog(ERROR, "the job gave way to another session");
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		bool yielded = timed && stop_timers();

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		if (yielded)
			error->sqlerrcode = ERRCODE_LOCK_NOT_AVAILABLE;
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = resources;
	return error;
}

void
run_as_owner(void *owners_work)
{
	const OwnersWork *given = owners_work;

	as_owner(given->job, given->work, given->arg);
}

ErrorData *
try_as_owner(const JobDef *job, Work work, void *arg)
{
	return try_work(run_as_owner, &(OwnersWork){job, work, arg});
}

bool
error_is_contention(const ErrorData *error)
{
	return error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE ||
		   error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED ||
		   error->sqlerrcode == ERRCODE_T_R_SERIALIZATION_FAILURE;
}

bool
can_act_as(Oid role)
{
	return has_privs_of_role(GetUserId(), role) && can_set_role(GetUserId(), role);
}

/* Managing a job runs code as its owner, so it takes the right to become that role. */
void
require_job_owner(const JobDef *job)
{
	if (!can_act_as(job->owner))
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("must be owner of job \"%s\"", job->name)));
}
