/*
 * json_text.h
 *		Writes JSON as grammars spell it.
 */
#ifndef INFER_JSON_TEXT_H
#define INFER_JSON_TEXT_H

#include "base/buffer.h"
#include "base/json.h"

/* On one line, with ", " and ": ".  Bytes that are not UTF-8 become U+FFFD. */
extern bool json_text_append(ByteBuffer *text, const Json *value, InferError *err);

#endif
