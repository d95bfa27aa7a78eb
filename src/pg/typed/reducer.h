/*
 * reducer.h
 *		Reduces any number of texts to one prompt that fits a model's context.
 */
#ifndef INFER_PG_REDUCER_H
#define INFER_PG_REDUCER_H

#include "pg/call/arguments.h"

typedef struct Reducer Reducer;

/*
 * It lives in "context", whose end cancels its jobs.  What the other two arguments point
 * to must last as long.  "instruction" may be NULL.
 */
extern Reducer *reducer_create(const Arguments *arguments, const char *instruction,
							   MemoryContext context);
extern void reducer_add(Reducer *reducer, Slice text);

/*
 * The prompt whose answer stands for all the texts so far, or NULL after a failure that on_error
 * passes over.  More texts may be added afterwards.
 */
extern char *reducer_last_prompt(Reducer *reducer);

#endif
