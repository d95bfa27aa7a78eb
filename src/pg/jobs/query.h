/*
 * query.h
 *		The text of the SQL that a job runs on its table.
 *
 * These parse the user's expressions before they use them, so call them with the job's settings.
 */
#ifndef INFER_PG_JOBS_QUERY_H
#define INFER_PG_JOBS_QUERY_H

#include "nodes/parsenodes.h"

#include "pg/jobs/triggers.h"

/* All the rows at once.  It is only ever analyzed. */
extern char *query_update_all(const JobTable *table);
/* One row.  The parameters are its key, and then whether its targets must be NULL. */
extern char *query_update_row(const JobTable *table);
extern Oid *query_update_row_types(const JobTable *table);
/* The expression alone.  It is only ever analyzed. */
extern char *query_select_expression(const JobTable *table);

/* The keys of the rows that match "filter", which may be NULL. */
extern char *query_select_keys(const JobTable *table, const char *filter);
/*
 * Keys in order, each with whether its row needs filling.  They equal the parameters in their first
 * depth - 1 parts and are greater in the next; depth 0 sets no bound.
 */
extern char *query_select_chunk(const JobTable *table, int depth, bool with_condition, int limit);

extern char *query_table_name(Relation relation);
/* A list of quoted names, each after the prefix. */
extern char *query_columns(Relation relation, const List *columns, const char *prefix);

/* Parses and analyzes one statement that has no parameters. */
extern Query *query_analyze(const char *sql);

#endif
