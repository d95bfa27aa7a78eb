/*
 * json.h
 *		JSON text as a tree that keeps key order, NULs and the digits of numbers.
 */
#ifndef INFER_JSON_H
#define INFER_JSON_H

#include "base/arena.h"

#define JSON_MAX_DEPTH 200

typedef enum JsonKind
{
	JSON_NULL,
	JSON_FALSE,
	JSON_TRUE,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT
} JsonKind;

typedef struct Json
{
	JsonKind kind;
	Slice key;			/* set in a member of an object; a NUL follows it */
	Slice text;			/* of a string, or a number as it was written; a NUL follows it */
	size_t count;		/* of an array's items or an object's members */
	struct Json *items; /* in the order written */
} Json;

/*
 * Parse UTF-8 text, with or without a byte order mark, into a tree that lives in the arena.
 * "what" names the text in an error, whose code is INFER_ERR_CORRUPT.
 */
extern const Json *json_parse(Slice text, const char *what, Arena *arena, InferError *err);

/* These take NULL or a value of another kind in their stride, so that lookups can be chained. */

static inline bool
json_is(const Json *value, JsonKind kind)
{
	return value != NULL && value->kind == kind;
}

/* The last member with this key, or NULL. */
extern const Json *json_get(const Json *object, const char *key);
extern bool json_is_string(const Json *value, const char *string);
/* False, leaving *out alone, unless the value is a number that the type can hold. */
extern bool json_to_int(const Json *value, int64_t *out);
extern bool json_to_double(const Json *value, double *out);

#endif
