/*
 * literal.h
 *		Numbers and strings to and from JSON text.
 */
#ifndef INFER_PG_LITERAL_H
#define INFER_PG_LITERAL_H

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/numeric.h"

static inline Numeric
number_from_text(const char *text)
{
	return DatumGetNumeric(DirectFunctionCall3(numeric_in, CStringGetDatum(text),
											   ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

/* Equal numbers give equal text. */
static inline char *
number_literal(Numeric number)
{
	return numeric_normalize(number);
}

static inline char *
string_literal(const char *string)
{
	StringInfoData out;
	char *literal;

	/* The buffer begins at 1 kB, which is much for each of a type's labels. */
	initStringInfo(&out);
	escape_json(&out, string);
	literal = pstrdup(out.data);
	pfree(out.data);
	return literal;
}

/* "type" is text, json or jsonb. */
static inline char *
json_text(Datum value, Oid type)
{
	return type == JSONBOID ? DatumGetCString(DirectFunctionCall1(jsonb_out, value))
							: TextDatumGetCString(value);
}

#endif
