/*
 * outline_lookup.c
 *		Finds keywords in a schema that may refer to itself, many times over, in bounded time.
 */
#include "engine/prompt/outline_lookup.h"

#define MAX_HOPS 8

const Json *
outline_find_member(Outline *outline, const Json *object, Slice key)
{
	for (size_t i = 0; json_is(object, JSON_OBJECT) && i < object->count; i++)
		if (++outline->visits <= MAX_VISITS && slice_equal(object->items[i].key, key))
			return &object->items[i];
	return NULL;
}

static const Json *
follow_reference(Outline *outline, const Json *reference)
{
	const Json *target = outline->root;
	const char *next;

	if (!json_is(reference, JSON_STRING) || reference->text.data[0] != '#')
		return NULL;
	for (next = reference->text.data + 1; *next == '/'; next += 1 + strcspn(next + 1, "/"))
		target = outline_find_member(outline, target, (Slice){next + 1, strcspn(next + 1, "/")});
	return *next == '\0' ? target : NULL;
}

static void
gather(Outline *outline, const Json *schema, const char *keyword, int hops, Values *values)
{
	static const char *const combiners[] = {"allOf", "anyOf", "oneOf"};

	if (schema == NULL || values->count == values->wanted || hops > MAX_HOPS ||
		++outline->visits > MAX_VISITS)
		return;
	if (json_get(schema, keyword) != NULL)
		values->items[values->count++] = json_get(schema, keyword);
	gather(outline, follow_reference(outline, json_get(schema, "$ref")), keyword, hops + 1, values);
	for (size_t i = 0; i < COUNT_OF(combiners); i++)
	{
		const Json *branches = json_get(schema, combiners[i]);

		for (size_t j = 0;
			 json_is(branches, JSON_ARRAY) && j < branches->count && values->count < values->wanted;
			 j++)
			gather(outline, &branches->items[j], keyword, hops + 1, values);
	}
}

Values
outline_find_keywords(Outline *outline, const Json *schema, const char *keyword, int wanted)
{
	Values values = {.wanted = wanted};

	gather(outline, schema, keyword, 0, &values);
	return values;
}

const Json *
outline_find_keyword(Outline *outline, const Json *schema, const char *keyword)
{
	return outline_find_keywords(outline, schema, keyword, 1).items[0];
}

bool
outline_lists(Outline *outline, const Json *array, Slice string)
{
	for (size_t i = 0; json_is(array, JSON_ARRAY) && i < array->count; i++)
		if (++outline->visits <= MAX_VISITS && slice_equal(array->items[i].text, string))
			return true;
	return false;
}

bool
outline_names_type(Outline *outline, const Json *schema, const char *name)
{
	Values types = outline_find_keywords(outline, schema, "type", MAX_VALUES);

	for (int i = 0; i < types.count; i++)
		if (json_is_string(types.items[i], name) ||
			outline_lists(outline, types.items[i], slice_of(name)))
			return true;
	return false;
}
