/*
 * call.h
 *		One call of a model function, in three steps that may lie far apart.
 *
 *	call_build		turns the arguments into a key, and raises what is wrong for every row
 *	call_submit		queues a job for that key, and does not wait
 *	call_run		builds the call, waits for the memo's job for its key, and converts the answer
 *
 * A fault in one row's input is not raised before call_run, so a job that is started early and
 * never wanted cannot fail a query.
 */
#ifndef INFER_PG_CALL_H
#define INFER_PG_CALL_H

#include "fmgr.h"

#include "pg/call/job.h"
#include "wire/request.h"

typedef struct ModelFunction
{
	PGFunction entry;
	WireRequestKind kind;
	uint32 flags;
	/* Makes the SQL result of a job that is done.  It may run many times for one job. */
	Datum (*convert)(const Job *job, FunctionCallInfo fcinfo);
	/* Makes the result of a row that on_error passes over.  Without this it is NULL. */
	Datum (*convert_failure)(const Job *job, FunctionCallInfo fcinfo);
} ModelFunction;

typedef struct Call
{
	const ModelFunction *function;
	JobSpec spec;		 /* its key is no request if the input was refused */
	InferError *refusal; /* why, or else NULL */
	bool null_on_error;
	Slice input; /* for error messages, in the database's encoding; points into the arguments */
} Call;

/* Returns NULL for a NULL input.  Allocates in the current memory context. */
extern Call *call_build(const ModelFunction *function, FunctionCallInfo fcinfo);
/* The job does not refer to the call, and may outlive it. */
extern Job *call_submit(const Call *call, MemoryContext parent);

/* The body of a model function. */
extern Datum call_run(const ModelFunction *function, FunctionCallInfo fcinfo);

/* What call_run() will return for this ended job, or false if it will fail.  Counts nothing. */
extern bool call_preview(const Call *call, const Job *job, FunctionCallInfo fcinfo,
						 NullableDatum *result);

/* Counts an ended job toward the warnings.  Returns false for a failure that on_error allows. */
extern bool call_settle(const Call *call, const Job *job);

#endif
