/*
 * verbatim.h
 *		The option "verbatim": an extracted string that does not occur in the input becomes NULL.
 */
#ifndef INFER_PG_VERBATIM_H
#define INFER_PG_VERBATIM_H

#include "base/slice.h"
#include "pg/options.h"
#include "pg/typed/schema.h"

/* Which strings are looked up.  A field covers everything inside it. */
typedef struct Verbatim
{
	bool everywhere;
	List *fields; /* names, at any depth */
} Verbatim;

/* The text in which they are looked up. */
typedef struct Source
{
	Slice input;
	Oid collation; /* which says what case is */
	Datum folded;  /* the input in lower case; 0 until it is needed */
} Source;

static inline bool
verbatim_is_on(const Verbatim *verbatim)
{
	return verbatim->everywhere || verbatim->fields != NIL;
}

extern void read_verbatim_option(const Option *option, const JsonbValue *value, void *field);
/* Raises an error for a name that covers no text of a SQL type, or that a JSON Schema lacks. */
extern void verbatim_check_fields(const Verbatim *verbatim, Schema *schema);
extern bool verbatim_names(const Verbatim *verbatim, Slice field);

/* An empty string says nothing that is in the input, so it is not. */
extern bool source_contains(Source *source, Slice string);

/* A copy of the document with a JSON null for each string that fails. */
extern Jsonb *verbatim_filter(const Verbatim *verbatim, Source *source, Jsonb *document);

#endif
