/*
 * trust.h
 *		Keeps other roles' code from running with the rights of a job's owner.
 *
 * A role trusts those that can become it anyway: itself, its members and superusers.
 */
#ifndef INFER_PG_JOBS_TRUST_H
#define INFER_PG_JOBS_TRUST_H

#include "utils/relcache.h"

#include "pg/jobs/owner.h"

extern void trust_install_hooks(void);

/* The current role, or the table's owner if the role can become that one and does not trust it. */
extern Oid trust_choose_owner(Relation table);

/* Does the work, in which the code of a role that the job's owner does not trust is an error. */
extern void trust_guard(const JobDef *job, Work work, void *arg);
extern bool error_is_distrust(const ErrorData *error);

#endif
