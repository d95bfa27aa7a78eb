/*
 * census.h
 *		Asks every database of the cluster whether it names a model file.
 */
#ifndef INFER_PG_CENSUS_H
#define INFER_PG_CENSUS_H

#include "nodes/pg_list.h"

/* Also true, with a WARNING, if some database could not be asked. */
extern bool census_finds_file(const char *file);

/*
 * Those of a list of file names that a database names, if the current role could drop it.  NIL,
 * with a WARNING, if it could not be asked.
 */
extern List *census_files_of(Oid database, const List *files);

#endif
