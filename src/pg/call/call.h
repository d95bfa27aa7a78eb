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

#include "pg/call/arguments.h"
#include "pg/call/job.h"

typedef struct Answer Answer;

typedef struct ModelFunction
{
	PGFunction entry;
	WireRequestKind kind;
	uint32 flags;
	bool gives_document; /* the answer is parsed as JSON, so there must be a schema */
	/* Makes the SQL result of a job that is done, or fails the answer.  May run many times. */
	Datum (*convert)(Answer *answer);
	/* Makes the result of a row that on_error passes over.  Without this it is NULL. */
	Datum (*convert_failure)(Answer *answer);
} ModelFunction;

typedef struct Call
{
	const ModelFunction *function;
	JobSpec spec;		 /* its key is no request if the input was refused */
	InferError *refusal; /* why, or else NULL */
	bool null_on_error;
	Slice input; /* in the database's encoding; points into the arguments */

	bool structured; /* a schema or a regex governs the answer */
	Verbatim verbatim;
	Shape *shape;		  /* of a schema that is a SQL type, or NULL */
	const Labels *labels; /* see Arguments for how long these two last */
} Call;

/* A job's output on its way to becoming one call's result. */
struct Answer
{
	const Call *call;
	const Job *job;
	FunctionCallInfo fcinfo;
	const InferError *error; /* the job's own or that of the conversion, or NULL */
};

/* Returns NULL for a NULL input.  Allocates in the current memory context. */
extern Call *call_build(const ModelFunction *function, FunctionCallInfo fcinfo);
/* The same, from arguments that have been read. */
extern Call *call_from_arguments(const ModelFunction *function, Arguments arguments);
/* The job does not refer to the call, and may outlive it. */
extern Job *call_submit(const Call *call, MemoryContext parent);

/* The memo's job for the call, counted, and held as long as the current memory context lasts. */
extern Job *call_hold(const Call *call, FunctionCallInfo fcinfo);

/* The body of a model function. */
extern Datum call_run(const ModelFunction *function, FunctionCallInfo fcinfo);
/* The same, for a call that is built already, or NULL. */
extern Datum call_result(const Call *call, FunctionCallInfo fcinfo);

/* What call_run() will return for this ended job, or false if it will fail.  Counts nothing. */
extern bool call_preview(const Call *call, const Job *job, FunctionCallInfo fcinfo,
						 NullableDatum *result);

/* Raises the error, or counts it toward the warning if on_error passes over it. */
extern void call_fail(const Call *call, const InferError *error);
/* Does that for an ended job's answer that has failed, and then returns false. */
extern bool call_settle(const Answer *answer);

#endif
