/*
 * owner.h
 *		Runs a job's SQL with its owner's rights and no more, and contains its errors.
 */
#ifndef INFER_PG_JOBS_OWNER_H
#define INFER_PG_JOBS_OWNER_H

#include "pg/jobs/definition.h"

typedef void (*Work)(void *arg);

/*
 * Does the work as the owner, with the job's settings, in a security-restricted operation: it
 * cannot change role, make temporary objects or leave a setting changed.  See also trust.h.
 */
extern void as_owner(const JobDef *job, Work work, void *arg);

/*
 * Does the work in a subtransaction, and returns its error or NULL.  In a runner, which has no
 * statement_timeout, it gets infer.job_timeout, and a yield counts as contention.
 */
extern ErrorData *try_work(Work work, void *arg);

/* Both at once. */
extern ErrorData *try_as_owner(const JobDef *job, Work work, void *arg);

/* as_owner() in the form of a Work, whose argument is an OwnersWork. */
typedef struct OwnersWork
{
	const JobDef *job;
	Work work;
	void *arg;
} OwnersWork;

extern void run_as_owner(void *owners_work);

/* Is the error some other transaction's doing, so that the same work may succeed later? */
extern bool error_is_contention(const ErrorData *error);

/* Has the current role that one's privileges, and the right to become it? */
extern bool can_act_as(Oid role);
/* Raises an error unless the current role may manage the job. */
extern void require_job_owner(const JobDef *job);

#endif
