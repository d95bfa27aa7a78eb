/*
 * report.h
 *		Turns an InferError, which another process may have filled with anything, into an ERROR.
 */
#ifndef INFER_PG_REPORT_H
#define INFER_PG_REPORT_H

#include "base/error.h"

/* Is the fault in one row's input, so that on_error may pass over it? */
extern bool error_is_of_row(const InferError *err);

/* Did an engine or the worker end, so that another try may succeed? */
extern bool error_is_loss(const InferError *err);

/* The message and its detail, as one string in the database's encoding. */
extern char *error_summary(const InferError *err);

/*
 * "model" names the model in the error's context.  "private_detail" is one more sentence, for the
 * client and not for the server log.  Either may be NULL.
 */
extern void error_raise(const InferError *err, const char *model, const char *private_detail)
	__attribute__((noreturn));

/* Converts a char array that may lack its NUL. */
#define UNTRUSTED_TEXT(array) \
	encoding_from_utf8((Slice){array, strnlen(array, sizeof(array))}, NULL)

#endif
