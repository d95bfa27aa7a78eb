/*
 * outline_print.c
 *		Prints an example's output as the grammar would have it written.
 */
#include "engine/prompt/outline_lookup.h"
#include "grammar/spelling.h"

static void
print_string(Slice text, Phrase *out)
{
	phrase_say(out, "\"");
	for (size_t i = 0; i < text.len; i++)
	{
		char spelled[MAX_SPELLING];

		phrase_add(out, (Slice){spelled, spell_byte(text.data[i], spelled)});
	}
	phrase_say(out, "\"");
}

void
outline_print_key(Slice key, int *count, Phrase *out)
{
	phrase_say(out, (*count)++ > 0 ? ", " : "");
	print_string(key, out);
	phrase_say(out, ": ");
}

static void print_value(Outline *outline, const Json *schema, const Json *value);

static void
print_member(Outline *outline, const Json *schema, Slice key, const Json *value, int *count)
{
	outline_print_key(key, count, outline->out);
	print_value(outline, schema, value);
}

/* A required key that the value lacks is shown as null, which is what the model should say. */
static void
print_object(Outline *outline, const Json *schema, const Json *object)
{
	static const Json null = {.kind = JSON_NULL};
	const Json *properties = outline_find_keyword(outline, schema, "properties");
	const Json *required = outline_find_keyword(outline, schema, "required");
	int count = 0;

	phrase_say(outline->out, "{");
	for (size_t i = 0; json_is(properties, JSON_OBJECT) && i < properties->count; i++)
	{
		const Json *property = &properties->items[i];
		const Json *member = outline_find_member(outline, object, property->key);

		if (member != NULL || outline_lists(outline, required, property->key))
			print_member(outline, property, property->key, member != NULL ? member : &null, &count);
	}
	for (size_t i = 0; i < object->count; i++)
		if (outline_find_member(outline, properties, object->items[i].key) == NULL)
			print_member(outline, NULL, object->items[i].key, &object->items[i], &count);
	phrase_say(outline->out, "}");
}

static void
print_array(Outline *outline, const Json *item_schema, const Json *array)
{
	phrase_say(outline->out, "[");
	for (size_t i = 0; i < array->count; i++)
	{
		phrase_say(outline->out, i > 0 ? ", " : "");
		print_value(outline, item_schema, &array->items[i]);
	}
	phrase_say(outline->out, "]");
}

/* A bare value may stand for the object of one property that the schema demands. */
static bool
print_as_lone_member(Outline *outline, const Json *schema, const Json *value)
{
	const Json *properties = json_get(schema, "properties");
	int count = 0;

	if (value->kind == JSON_OBJECT || !json_is_string(json_get(schema, "type"), "object") ||
		!json_is(properties, JSON_OBJECT) || properties->count != 1)
		return false;
	phrase_say(outline->out, "{");
	print_member(outline, properties->items, properties->items->key, value, &count);
	phrase_say(outline->out, "}");
	return true;
}

static void
print_value(Outline *outline, const Json *schema, const Json *value)
{
	static const char *const constants[] = {
		[JSON_NULL] = "null", [JSON_FALSE] = "false", [JSON_TRUE] = "true"};

	if (print_as_lone_member(outline, schema, value))
		return;
	if (value->kind == JSON_OBJECT)
		print_object(outline, schema, value);
	else if (value->kind == JSON_ARRAY)
		print_array(outline, outline_find_keyword(outline, schema, "items"), value);
	else if (value->kind == JSON_STRING)
		print_string(value->text, outline->out);
	else
		phrase_add(outline->out,
				   value->kind == JSON_NUMBER ? value->text : slice_of(constants[value->kind]));
}

void
outline_print(const Json *schema, const Json *value, Phrase *out)
{
	print_value(&(Outline){.root = schema, .out = out}, schema, value);
}

void
outline_print_items(const Json *schema, const Json *array, Phrase *out)
{
	print_array(&(Outline){.root = schema, .out = out}, schema, array);
}

static bool
offers_null(Outline *outline, const Json *schema)
{
	const Json *choices = outline_find_keyword(outline, schema, "enum");

	for (size_t i = 0; json_is(choices, JSON_ARRAY) && i < choices->count; i++)
		if (++outline->visits <= MAX_VISITS && choices->items[i].kind == JSON_NULL)
			return true;
	return outline_names_type(outline, schema, "null");
}

bool
outline_print_blank(const Json *schema, Phrase *out)
{
	Outline outline = {.root = schema, .out = out};
	const Json *properties = outline_find_keyword(&outline, schema, "properties");
	int count = 0;

	phrase_say(out, "{");
	for (size_t i = 0; json_is(properties, JSON_OBJECT) && i < properties->count; i++)
		if (count < MAX_SHOWN_KEYS && offers_null(&outline, &properties->items[i]))
		{
			outline_print_key(properties->items[i].key, &count, out);
			phrase_say(out, "null");
		}
	phrase_say(out, "}");
	return count > 0;
}
