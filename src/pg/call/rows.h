/*
 * rows.h
 *		Returns a set one row at a time, while its job is still running.
 */
#ifndef INFER_PG_ROWS_H
#define INFER_PG_ROWS_H

#include "fmgr.h"

#include "pg/call/job.h"

typedef struct RowSource
{
	/* Its memory context ends with the scan, however that ends.  NULL means an empty set. */
	void *(*start)(FunctionCallInfo fcinfo);
	/* Returns false after the last row. */
	bool (*next)(void *state, FunctionCallInfo fcinfo, Datum *row);
} RowSource;

/* The body of a set-returning function. */
extern Datum rows_next(const RowSource *source, FunctionCallInfo fcinfo);

/*
 * Waits for the job's output from *taken up to an "end" byte, and moves *taken past that.  False
 * if the job ends first.  The piece is valid until jobs next advance.
 */
extern bool rows_take_piece(Job *job, char end, int *taken, Slice *piece);

#endif
