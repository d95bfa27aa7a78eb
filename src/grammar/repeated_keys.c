/*
 * repeated_keys.c
 *		Leaves each key once in every object of a schema, so that nothing else need expect two.
 *
 * The last value stands, as it does in jsonb, and takes the place of the first.
 */
#include <stdlib.h>

#include "grammar/schema.h"

static int
compare_members(const void *a, const void *b)
{
	const Json *left = *(const Json *const *) a;
	const Json *right = *(const Json *const *) b;
	int order = slice_compare(left->key, right->key);

	return order != 0 ? order : (left > right) - (left < right);
}

static void
merge_members(Build *build, Json *object)
{
	Json **sorted = SCRATCH(build, Json *, object->count);
	size_t kept = 0;

	for (size_t i = 0; i < object->count; i++)
		sorted[i] = &object->items[i];
	qsort(sorted, object->count, sizeof(Json *), compare_members);
	for (size_t i = object->count - 1; i > 0; i--)
		if (slice_equal(sorted[i - 1]->key, sorted[i]->key))
		{
			*sorted[i - 1] = *sorted[i];
			sorted[i]->key.data = NULL;
		}
	for (size_t i = 0; i < object->count; i++)
		if (object->items[i].key.data != NULL)
			object->items[kept++] = object->items[i];
	object->count = kept;
}

void
merge_repeated_keys(Build *build, Json *json)
{
	if (json->kind == JSON_OBJECT && json->count > 1)
		merge_members(build, json);
	for (size_t i = 0; i < json->count; i++)
		merge_repeated_keys(build, &json->items[i]);
}
