/*
 * value.h
 *		Reads a JSON document as a value of a SQL type.
 */
#ifndef INFER_PG_VALUE_H
#define INFER_PG_VALUE_H

#include "pg/call/call.h"

/* Reads it by the call's shape and "verbatim".  Gives NULL if it fails the answer. */
extern NullableDatum value_from_document(Answer *answer, Source *source, Jsonb *document);

#endif
