/*
 * manage.h
 *		What the SQL functions that manage a job have in common.
 */
#ifndef INFER_PG_JOBS_MANAGE_H
#define INFER_PG_JOBS_MANAGE_H

#include "fmgr.h"

#include "pg/jobs/definition.h"

/* Locks a job and reads it again.  Returns NULL if it was dropped meanwhile. */
extern JobDef *job_lock_to_change(const JobDef *job);
/* Locks and returns the job that a function's first argument names, if the role may manage it. */
extern JobDef *job_to_manage(FunctionCallInfo fcinfo, const char *function);
/* Saves it, and has it looked at anew after the commit. */
extern void job_save_and_wake(JobDef *job);

#endif
