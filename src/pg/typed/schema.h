/*
 * schema.h
 *		The argument "schema": a JSON Schema as it is given, or one printed from a SQL type.
 */
#ifndef INFER_PG_SCHEMA_H
#define INFER_PG_SCHEMA_H

#include "utils/jsonb.h"

#include "base/slice.h"
#include "pg/typed/shape.h"

typedef struct Schema
{
	Slice text;
	Shape *shape; /* NULL unless it comes from a SQL type */

	/* For declared.c. */
	List *declared;
	Jsonb *document;
	bool is_malformed;
} Schema;

/* Only a field may be null: never the answer as a whole, nor an array's element. */
extern Schema *schema_of_type(Oid type, int32 typmod);
/* "type" is text, json or jsonb.  Only the engine parses the text.  Returns NULL for a NULL. */
extern Schema *schema_of_text(NullableDatum value, Oid type);

#endif
