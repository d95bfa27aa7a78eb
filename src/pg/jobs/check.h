/*
 * check.h
 *		Finds what would stop a whole job: when it is defined, and again as it runs.
 */
#ifndef INFER_PG_JOBS_CHECK_H
#define INFER_PG_JOBS_CHECK_H

#include "pg/jobs/triggers.h"

/* Call these through as_owner(). */

/* Raises an error unless the job can run.  Returns the columns to watch: its key and its inputs. */
extern Bitmapset *check_job(const JobTable *table);
/* The names of the columns that the expression reads, as String nodes. */
extern List *expression_inputs(const JobTable *table);
/* Whether the expression has a field for its only target, and is not itself the value. */
extern bool expression_wraps_target(const JobTable *table);

/* Raises an error if it and its table's other jobs would feed or overwrite each other for ever. */
extern void check_other_jobs(const JobTable *table, const Bitmapset *watched);

/* Adds the columns from which any generated ones among them are computed. */
extern Bitmapset *with_base_columns(Relation relation, const Bitmapset *columns);

#endif
