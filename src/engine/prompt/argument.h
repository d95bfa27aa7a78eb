/*
 * argument.h
 *		A field of a request that holds JSON.
 */
#ifndef INFER_ARGUMENT_H
#define INFER_ARGUMENT_H

#include "base/json.h"
#include "base/json_size.h"

/* "code" is that of bad syntax, and says whether a fault is one row's or every row's. */
static inline const Json *
parse_argument(Slice text, const char *what, InferErrorCode code, Arena *arena, InferError *err)
{
	const Json *value = json_check_size(text, what, err)
							? json_parse(text.data != NULL ? text : slice_of(""), what, arena, err)
							: NULL;

	if (value == NULL && err->code == INFER_ERR_CORRUPT)
		err->code = code;
	else if (value == NULL && err->code == INFER_ERR_LIMIT && code == INFER_ERR_INVALID_ARGUMENT)
		err->code = INFER_ERR_TOO_COMPLEX;
	return value;
}

#endif
