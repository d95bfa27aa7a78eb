/*
 * arguments.h
 *		Reads a model function's SQL arguments into a request.
 */
#ifndef INFER_PG_ARGUMENTS_H
#define INFER_PG_ARGUMENTS_H

#include "fmgr.h"
#include "nodes/primnodes.h"

#include "wire/request.h"

/* A call's arguments with the defaults filled in.  Text is in the database's encoding. */
typedef struct Arguments
{
	WireRequest request;
	const char *model; /* NULL if the call names none */
	bool null_on_error;
	bool null_token; /* the input is an array of tokens, and holds a NULL */
} Arguments;

/* Raises an error for what is wrong in any row.  Uses fn_extra, unless the result is a set. */
extern void arguments_read(FunctionCallInfo fcinfo, Arguments *arguments);

/*
 * If one row's call has been built, will any other's be?  "varying" holds the positions of the
 * arguments that depend on the row.
 */
extern bool arguments_suit_any_row(const FuncExpr *call, const Bitmapset *varying);

#endif
