/*
 * upkeep.h
 *		Finds the jobs whose triggers no longer see every write.
 */
#ifndef INFER_PG_JOBS_UPKEEP_H
#define INFER_PG_JOBS_UPKEEP_H

#include "pg/jobs/definition.h"

#define UPKEEP_HINT \
	"infer_resume_job enables triggers. Without its table or a trigger, a job must be dropped."

/* Returns what is wrong with the job's table or triggers, or NULL.  It locks no table. */
extern const char *upkeep_fault(Oid relation, int32 job);
/* Raises that as an error. */
extern void upkeep_require(const JobDef *job);

#endif
