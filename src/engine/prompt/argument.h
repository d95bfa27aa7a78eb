/*
 * argument.h
 *		A field of a request that holds JSON.
 */
#ifndef INFER_ARGUMENT_H
#define INFER_ARGUMENT_H

#include "base/json.h"

/* Bad syntax fails with "code", which says whether it is one row's fault or every row's. */
static inline const Json *
parse_argument(Slice text, const char *what, InferErrorCode code, Arena *arena, InferError *err)
{
	const Json *value = json_parse(text.data != NULL ? text : slice_of(""), what, arena, err);

	if (value == NULL && err->code == INFER_ERR_CORRUPT)
		err->code = code;
	return value;
}

#endif
