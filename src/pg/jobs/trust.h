/*
 * trust.h
 *		Keeps other roles' code from running with the rights of a job's owner.
 *
 * A role trusts those that can become it anyway: itself, its members and superusers.
 */
#ifndef INFER_PG_JOBS_TRUST_H
#define INFER_PG_JOBS_TRUST_H

#include "catalog/pg_class.h"
#include "utils/relcache.h"

#include "pg/jobs/owner.h"

/* The current role, or the table's owner if the role can become that one and does not trust it. */
extern Oid trust_choose_owner(Relation table);

/* For a runner, which plans for one owner alone, and so may keep its plans from step to step. */
extern void trust_dedicate_process(Oid owner);

/* Does the work, in which the code of a role that the job's owner does not trust is an error. */
extern void trust_guard(const JobDef *job, Work work, void *arg);
extern bool error_is_distrust(const ErrorData *error);

/* Is such work going on, for any job or for this one? */
extern bool trust_is_guarding(void);
extern bool trust_is_inside_job(int32 id);
/* Not inside another role's SECURITY DEFINER function, nor in a foreign key's own queries. */
extern bool trust_acts_as_owner(void);

/* These are for use during that work. */
extern bool trust_includes(Oid member);
extern void trust_refuse(Oid author, const char *detail, const char *hint);
/* "why" ends the sentence that names the object. */
extern void trust_require_owner(Oid owner, const char *kind, const NameData *name, const char *why);
extern void trust_require_table(Form_pg_class table);

#endif
