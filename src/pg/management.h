/*
 * management.h
 *		The checks with which a function that manages models or jobs begins.
 */
#ifndef INFER_PG_MANAGEMENT_H
#define INFER_PG_MANAGEMENT_H

#include "fmgr.h"

/* These two raise an error for a NULL. */
extern void require_argument(FunctionCallInfo fcinfo, int position, const char *name);
extern char *text_argument(FunctionCallInfo fcinfo, int position, const char *name);
/* A NULL stays NULL, and is false. */
extern char *optional_text_argument(FunctionCallInfo fcinfo, int position);
extern bool flag_argument(FunctionCallInfo fcinfo, int position);

/* Raises an error without the preloaded library, and where nothing may be written. */
extern void require_writable(const char *function);

#endif
