/*
 * portable.h
 *		Values as text that does not depend on the session's settings, for keys and arguments.
 */
#ifndef INFER_PG_JOBS_PORTABLE_H
#define INFER_PG_JOBS_PORTABLE_H

#include "nodes/pg_list.h"
#include "utils/array.h"

extern char *portable_text(Datum value, Oid type);
extern Datum portable_value(char *text, Oid type);

/* Between a list of C strings and a text array.  A null element is an error. */
extern ArrayType *array_of_strings(const List *strings);
extern List *strings_of_array(ArrayType *array);

#endif
