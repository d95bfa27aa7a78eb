/*
 * json_size.h
 *		The limits on JSON that any role can send, checked before a tree is built of it.
 */
#ifndef INFER_JSON_SIZE_H
#define INFER_JSON_SIZE_H

#include "base/error.h"
#include "base/slice.h"

/* Fails with INFER_ERR_LIMIT.  Text that is not JSON may pass, for the parser to refuse. */
extern bool json_check_size(Slice text, const char *what, InferError *err);

#endif
