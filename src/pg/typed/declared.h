/*
 * declared.h
 *		The names of the properties that a JSON Schema declares.
 */
#ifndef INFER_PG_DECLARED_H
#define INFER_PG_DECLARED_H

#include "pg/typed/schema.h"

/* At any depth.  True if the text is not JSON, which is for the engine to report. */
extern bool schema_declares(Schema *schema, const char *name);

#endif
