/*
 * options.h
 *		Reads a jsonb object of options by a table.  An unknown key or a wrong type is an error.
 */
#ifndef INFER_PG_OPTIONS_H
#define INFER_PG_OPTIONS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

typedef struct Option Option;

struct Option
{
	const char *name; /* NULL ends a table */
	/* Stores the value, which may be a JSON null, in "field". */
	void (*read)(const Option *option, const JsonbValue *value, void *field);
	size_t offset; /* of the field in the target */
	uint32 flag;   /* for readers that set a bit */
};

extern void options_read(Jsonb *object, const Option *table, void *target);

/* These return the value of an option, or raise an error that names it. */
extern bool option_boolean(const Option *option, const JsonbValue *value);
extern double option_number(const Option *option, const JsonbValue *value);
extern int32 option_integer(const Option *option, const JsonbValue *value);
extern char *option_string(const Option *option, const JsonbValue *value);
extern List *option_strings(const Option *option, const JsonbValue *value, int max_count);

/* These serve SQL arguments too.  "choices" ends with NULL, and the result is a position in it. */
extern int check_choice(const char *name, const char *value, const char *const *choices);
extern int32 check_integer(const char *name, double value, int32 min, int32 max);
extern void check_bytes(const char *name, size_t bytes, int max, const char *hint);

#endif
