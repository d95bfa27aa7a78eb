/*
 * context.h
 *		The memory, the limits and the failure of one compilation or rendering of a template.
 *
 * Failure is sticky.  A function that fails records the error, if it is the first, and returns a
 * harmless value; callers need not check, as long as each loop ends once "failed" is set.  Nothing
 * is freed until the arena is.
 */
#ifndef INFER_JINJA_CONTEXT_H
#define INFER_JINJA_CONTEXT_H

#include <time.h>

#include "base/arena.h"

/* Work is counted in bytes touched.  Visiting a node or an item counts as this many. */
#define STEP_COST 16

typedef struct Context
{
	Arena arena;
	InferError *err;
	bool failed;
	int line; /* of the template, for errors */
	int depth_left;
	size_t work_left;
	size_t memory_left;
	struct tm today;
	struct Binding *spare_bindings; /* from scopes that have ended */
} Context;

/*
 * The text is a phrase.  The code is INVALID_ARGUMENT for bad syntax, UNSUPPORTED for a construct
 * that the phrase names, LIMIT, or INVALID_INPUT for what Python would raise while rendering.
 */
extern void jinja_set_error(Context *cx, InferErrorCode code, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* Zeroed room, or NULL after any failure. */
extern void *jinja_alloc(Context *cx, size_t count, size_t size);

/* False after any failure, so a loop that pays for each turn always ends. */
static inline bool
jinja_spend(Context *cx, size_t work)
{
	if (work > cx->work_left)
		jinja_set_error(cx, INFER_ERR_LIMIT, "takes too many steps");
	else
		cx->work_left -= work;
	return !cx->failed;
}

static inline bool
jinja_step(Context *cx)
{
	return jinja_spend(cx, STEP_COST);
}

/* Every recursion goes between these two.  Leave only if entering succeeded. */
static inline bool
jinja_enter(Context *cx)
{
	if (cx->depth_left == 0)
		jinja_set_error(cx, INFER_ERR_LIMIT, "nests too deeply");
	if (!jinja_step(cx))
		return false;
	cx->depth_left--;
	return true;
}

static inline void
jinja_leave(Context *cx)
{
	cx->depth_left++;
}

#endif
