/*
 * triggers.h
 *		A job's triggers, which queue its rows and are also the record of its columns.
 *
 *	infer_job_N_insert		AFTER INSERT OR DELETE OR UPDATE OF key..., target...
 *	infer_job_N_update		AFTER UPDATE WHEN (key or an input has changed)
 *	infer_job_N_truncate	AFTER TRUNCATE
 *
 * The first queues nothing on an UPDATE.  Its column list is there because PostgreSQL keeps such a
 * list right through renames, dumps and partitions, and refuses to drop what it names.  DELETE and
 * TRUNCATE matter only to the list of failed rows, so a job can do without the third.
 */
#ifndef INFER_PG_JOBS_TRIGGERS_H
#define INFER_PG_JOBS_TRIGGERS_H

#include "nodes/bitmapset.h"
#include "utils/rel.h"

#include "pg/jobs/definition.h"

#define TRIGGER_FUNCTION "infer_job_trigger"
#define LACKS_TRIGGER "table \"%s\" lacks one of the job's triggers"

/* A job with its open table.  Columns are attribute numbers. */
typedef struct JobTable
{
	JobDef *job;
	Relation relation;
	List *key;
	List *targets;
} JobTable;

static inline const char *
column_name(Relation relation, int column)
{
	return NameStr(TupleDescAttr(RelationGetDescr(relation), column - 1)->attname);
}

extern bool trigger_names_job(const Trigger *trigger, int32 job);
extern void trigger_drop(const Trigger *trigger);

/* Creates them, or replaces and enables them. */
extern void triggers_create(const JobTable *table, const Bitmapset *watched);
extern void triggers_drop(const JobDef *job);

/* Sets the key and the targets.  Returns false if a trigger is missing.  A partition will do. */
extern bool triggers_read(JobTable *table);
/* The same, but raises an error. */
extern void triggers_require(JobTable *table);
/* The columns whose change queues a row. */
extern Bitmapset *triggers_watched(const JobTable *table);

#endif
