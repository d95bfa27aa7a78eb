/*
 * definition.h
 *		The table infer_job_catalog: what each job computes, and how far it has come.
 */
#ifndef INFER_PG_JOBS_DEFINITION_H
#define INFER_PG_JOBS_DEFINITION_H

#include "datatype/timestamp.h"
#include "nodes/pg_list.h"
#include "storage/itemptr.h"
#include "storage/lock.h"
#include "utils/array.h"

#define JOB_CATALOG "infer_job_catalog"

/* A row.  A null is NULL or 0 here.  Its triggers name the job's columns: see triggers.h. */
typedef struct JobDef
{
	int32 id;
	char *name;
	Oid relation; /* InvalidOid if a restore left the table out */
	Oid owner;
	int32 key_count;
	bool assigns_row; /* the expression is a row, with a field for each target */
	char *expression;
	char *condition;
	bool manual;
	bool paused;

	char *search_path;
	char *model;
	char *embedding_model;
	int32 max_tokens;

	int64 backfill_left;	   /* an estimate, but 0 only when every row has been looked at */
	ArrayType *backfill_after; /* the last key that was */
	int64 done;
	double rate;
	TimestampTz last_run; /* of infer_run_job */

	/* What stops the whole job, as opposed to one row. */
	char *error;
	char *error_code;
	TimestampTz error_since;
	TimestampTz retry_at;

	ItemPointerData location;
} JobDef;

/* Other roles' texts may be huge, so these are cut short: see OwnScan.  They must not be saved. */
extern List *jobdef_all(void);
/* These two return NULL if there is none. */
extern JobDef *jobdef_by_id(int32 id);
extern JobDef *jobdef_by_name(const char *name);

/*
 * Whoever changes a job's row, or removes entries from its queue, takes this lock before reading
 * them.  It lasts until the transaction ends.
 */
extern bool jobdef_lock(int32 id, bool wait);
extern LOCKTAG jobdef_lock_tag(int32 id);
/* See restore.h. */
extern LOCKTAG jobdef_restoring_tag(void);
/* Gives a new job its id. */
extern void jobdef_save(JobDef *job);
/* With its queue, but not its triggers. */
extern void jobdef_delete(JobDef *job);
/* Deletes the jobs whose tables were dropped. */
extern void jobdef_delete_orphans(void);

/* Copies this session's search_path and defaults for model calls. */
extern void jobdef_record_settings(JobDef *job);
extern void jobdef_clear_error(JobDef *job);

/* A manual job runs while some session says that it waits for it. */
extern void jobdef_begin_waiting(int32 id);
extern void jobdef_end_waiting(int32 id);
extern bool jobdef_is_active(const JobDef *job);

#endif
