/*
 * outline_lookup.h
 *		Finds keywords in a schema that may refer to itself, many times over, in bounded time.
 */
#ifndef INFER_OUTLINE_LOOKUP_H
#define INFER_OUTLINE_LOOKUP_H

#include "engine/prompt/outline.h"

#define MAX_VISITS 1000000
#define MAX_VALUES 8
#define MAX_SHOWN_KEYS 100

typedef struct Outline
{
	const Json *root;
	Phrase *out;
	int visits; /* past MAX_VISITS, nothing more is found */
} Outline;

/* Those of one keyword. */
typedef struct Values
{
	const Json *items[MAX_VALUES];
	int count;
	int wanted;
} Values;

/* In the schema, in what that refers to, and in its branches. */
extern Values outline_find_keywords(Outline *outline, const Json *schema, const char *keyword,
									int wanted);
extern const Json *outline_find_keyword(Outline *outline, const Json *schema, const char *keyword);
extern const Json *outline_find_member(Outline *outline, const Json *object, Slice key);
extern bool outline_lists(Outline *outline, const Json *array, Slice string);
extern bool outline_names_type(Outline *outline, const Json *schema, const char *name);

/* outline_print.c: "count" is of the keys before it. */
extern void outline_print_key(Slice key, int *count, Phrase *out);

#endif
