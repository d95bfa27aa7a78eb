/*
 * document.h
 *		From the JSON text that a model wrote to a call's result.
 */
#ifndef INFER_PG_DOCUMENT_H
#define INFER_PG_DOCUMENT_H

#include "pg/call/call.h"

/* jsonb, or a value of the call's SQL type.  May fail the answer or set fcinfo->isnull. */
extern Datum document_result(Answer *answer, Slice utf8);
/* The same, for all of the job's output. */
extern Datum as_document(Answer *answer);

#endif
