/*
 * error.h
 *		How engine code reports a failure: it fills an InferError and returns false or NULL.
 *
 * The three texts follow PostgreSQL's message style, because src/pg shows them as they are.
 * A text that is cut to fit may end inside a character, so a reader must not trust its encoding.
 */
#ifndef INFER_ERROR_H
#define INFER_ERROR_H

#include "base/common.h"

/* src/pg gives each code a SQLSTATE. */
typedef enum InferErrorCode
{
	INFER_ERR_INTERNAL,
	INFER_ERR_OUT_OF_MEMORY,
	INFER_ERR_INVALID_ARGUMENT, /* wrong for every row: an option, a source */
	INFER_ERR_INVALID_INPUT,	/* wrong for this row: a token id, a refused conversation */
	INFER_ERR_LIMIT,			/* an input past the context or another stated limit */
	INFER_ERR_TOO_COMPLEX,		/* past a stated limit for every row: a schema, the labels */
	INFER_ERR_CUT_SHORT,		/* a structured answer that ran out of tokens */
	INFER_ERR_CACHE_TOO_SMALL,
	INFER_ERR_UNSUPPORTED, /* well formed, but not something that we run */
	INFER_ERR_CORRUPT,	   /* a damaged or foreign file */
	INFER_ERR_NOT_FOUND,
	INFER_ERR_PERMISSION,
	INFER_ERR_DISK_FULL,
	INFER_ERR_IO,
	INFER_ERR_NETWORK,
	INFER_ERR_ENGINE_LOST,
	INFER_ERR_CONSTRAINT, /* an answer that its SQL type refuses */
	INFER_ERR_NO_DEVICE,  /* no driver, or no GPU that we can use */
	INFER_ERR_DEVICE_FAULT,
	INFER_ERR_FATAL_INPUT, /* an engine was lost while it ran nothing else */
	INFER_ERR_COUNT
} InferErrorCode;

typedef struct InferError
{
	InferErrorCode code;
	char message[320];
	char detail[512]; /* empty if there is none */
	char hint[320];	  /* likewise */
} InferError;

extern void infer_set_error(InferError *err, InferErrorCode code, const char *format, ...)
	PRINTF_LIKE(3, 4);
extern void infer_set_errno(InferError *err, const char *format, ...) PRINTF_LIKE(2, 3);
extern void infer_set_text(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* These are macros so that compilers and analyzers can see that each one yields false. */

/* Start a new error, with no detail or hint. */
#define infer_fail(err, code, ...) (infer_set_error(err, code, __VA_ARGS__), infer_false())
/* The same, with the code taken from errno and its text appended to the message. */
#define infer_fail_errno(err, ...) (infer_set_errno(err, __VA_ARGS__), infer_false())
#define infer_detail(err, ...) \
	(infer_set_text((err)->detail, sizeof((err)->detail), __VA_ARGS__), infer_false())
#define infer_hint(err, ...) \
	(infer_set_text((err)->hint, sizeof((err)->hint), __VA_ARGS__), infer_false())

/* A bare "false" above would draw a warning wherever the value is not used. */
static inline bool
infer_false(void)
{
	return false;
}

#endif
