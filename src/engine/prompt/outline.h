/*
 * outline.h
 *		What a prompt takes from a schema: the order of its keys, and their descriptions.
 *
 * This is only advice to the model, so it reads the usual forms of a schema and passes over the
 * rest.  src/grammar is what enforces one.
 */
#ifndef INFER_OUTLINE_H
#define INFER_OUTLINE_H

#include "base/json.h"
#include "engine/prompt/phrase.h"

/* Adds a line for each property that has a description. */
extern void outline_describe(const Json *schema, Phrase *out);
/* Adds a line for every property, with the values that it may have.  False if there is none. */
extern bool outline_list(const Json *schema, Phrase *out);
/* Adds a value's keys, as in {"a": ..., "b": [...]}.  Returns whether any of them is optional. */
extern bool outline_sketch(const Json *schema, Phrase *out);
/* Adds a value as the grammar would have it written.  The schema may be NULL. */
extern void outline_print(const Json *schema, const Json *value, Phrase *out);
/* The same for an array of such values. */
extern void outline_print_items(const Json *schema, const Json *array, Phrase *out);
/* Adds an object of the properties that may be null, as null.  False if there is none. */
extern bool outline_print_blank(const Json *schema, Phrase *out);

#endif
