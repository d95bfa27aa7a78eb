/*
 * call_options.h
 *		The keys of a model function's "options".
 */
#ifndef INFER_PG_CALL_OPTIONS_H
#define INFER_PG_CALL_OPTIONS_H

#include "pg/call/arguments.h"

/* For the tables that fill an Arguments. */
#define FIELD(member) offsetof(Arguments, member)
#define SAMPLING(member) FIELD(request.params.sampling.member)

/* These read a jsonb object into an Arguments. */
extern void call_options_read(Datum options, void *arguments);
/* An aggregate has no named arguments, so its options stand in for them. */
extern void aggregate_options_read(Datum options, void *arguments);

#endif
