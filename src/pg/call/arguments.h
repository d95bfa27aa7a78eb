/*
 * arguments.h
 *		Reads a model function's SQL arguments into a request.
 */
#ifndef INFER_PG_ARGUMENTS_H
#define INFER_PG_ARGUMENTS_H

#include "fmgr.h"
#include "nodes/primnodes.h"

#include "pg/typed/labels.h"
#include "pg/typed/verbatim.h"
#include "wire/request.h"

/* A call's arguments with the defaults filled in.  Text is in the database's encoding. */
typedef struct Arguments
{
	WireRequest request;
	const char *model; /* NULL if the call names none */
	bool null_on_error;
	bool null_token;	 /* the input is an array of tokens, and holds a NULL */
	size_t unread_bytes; /* of inputs that are too long for any request */
	Verbatim verbatim;
	int32 chunk_tokens; /* of infer_agg; 0 for the default */

	/* These two may be NULL.  They last until the same expression's arguments are read again. */
	Schema *schema;
	const Labels *labels;
} Arguments;

extern Arguments arguments_default(void);
/* Raises an error for a value that is wrong in any row.  Keeps a CallSite in fn_extra. */
extern void arguments_read(FunctionCallInfo fcinfo, Arguments *arguments);
/* Raises an error unless they suit one another and the request's kind. */
extern void arguments_check(const Arguments *arguments, bool gives_document);

/*
 * If one row's call has been built, will any other's be?  "varying" holds the positions of the
 * arguments that depend on the row.
 */
extern bool arguments_suit_any_row(const FuncExpr *call, const Bitmapset *varying);

#endif
