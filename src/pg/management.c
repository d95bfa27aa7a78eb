/*
 * management.c
 *		The checks with which a function that manages models or jobs begins.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "pg/management.h"
#include "pg/shared.h"

void
require_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	if (PG_ARGISNULL(position))
		ereport(ERROR,
				(errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("\"%s\" must not be null", name)));
}

char *
text_argument(FunctionCallInfo fcinfo, int position, const char *name)
{
	require_argument(fcinfo, position, name);
	return text_to_cstring(PG_GETARG_TEXT_PP(position));
}

char *
optional_text_argument(FunctionCallInfo fcinfo, int position)
{
	return PG_ARGISNULL(position) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(position));
}

bool
flag_argument(FunctionCallInfo fcinfo, int position)
{
	return !PG_ARGISNULL(position) && PG_GETARG_BOOL(position);
}

void
require_writable(const char *function)
{
	require_preload();
	PreventCommandIfReadOnly(function);
	PreventCommandIfParallelMode(function);
}
