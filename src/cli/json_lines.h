/*
 * json_lines.h
 *		Reads a stream that has a JSON value on each line.
 */
#ifndef INFER_JSON_LINES_H
#define INFER_JSON_LINES_H

#include <stdio.h>

#include "base/json.h"

/* The value lasts until the call returns. */
typedef bool (*JsonLineHandler)(void *state, const Json *line, InferError *err);

/* Stops at the first line that fails. */
extern bool json_lines_read(FILE *in, JsonLineHandler handle, void *state, InferError *err);

#endif
