/*
 * written_tables.h
 *		Finds other roles' code on the tables that a job is about to write.
 */
#ifndef INFER_PG_JOBS_WRITTEN_TABLES_H
#define INFER_PG_JOBS_WRITTEN_TABLES_H

#include "executor/execdesc.h"

/* For a query that has started and not yet run, while the process acts as a job's owner. */
extern void vet_written_tables(const QueryDesc *query);

#endif
