/*
 * outline.c
 *		What a prompt takes from a schema: the order of its keys, and their descriptions.
 */
#include "engine/prompt/outline.h"

#include <stdio.h>

/* A schema may refer to itself, many times over. */
#define MAX_HOPS 8
#define MAX_DESCRIBED_DEPTH 4
#define MAX_VISITS 1000000
#define MAX_VALUES 8
#define MAX_SKETCHED_KEYS 100

typedef struct Outline
{
	const Json *root;
	Phrase *out;
	int visits;
} Outline;

/* Those of one keyword. */
typedef struct Values
{
	const Json *items[MAX_VALUES];
	int count;
	int wanted;
} Values;

static const Json *
find_member(Outline *outline, const Json *object, Slice key)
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
		target = find_member(outline, target, (Slice){next + 1, strcspn(next + 1, "/")});
	return *next == '\0' ? target : NULL;
}

/* Adds the keyword's values in the schema, in what that refers to, and in its branches. */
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

static Values
find_keywords(Outline *outline, const Json *schema, const char *keyword, int wanted)
{
	Values values = {.wanted = wanted};

	gather(outline, schema, keyword, 0, &values);
	return values;
}

static const Json *
find_keyword(Outline *outline, const Json *schema, const char *keyword)
{
	return find_keywords(outline, schema, keyword, 1).items[0];
}

static void
describe_properties(Outline *outline, const Json *schema, const Json **path, int depth)
{
	const Json *items = find_keyword(outline, schema, "items");
	const Json *properties = find_keyword(outline, items != NULL ? items : schema, "properties");

	for (size_t i = 0; json_is(properties, JSON_OBJECT) && i < properties->count; i++)
	{
		const Json *description = find_keyword(outline, &properties->items[i], "description");

		if (outline->visits > MAX_VISITS)
			return;
		path[depth] = &properties->items[i];
		for (int level = 0; json_is(description, JSON_STRING) && level <= depth; level++)
		{
			phrase_say(outline->out, level == 0 ? "\n- " : ".");
			phrase_add(outline->out, path[level]->key);
		}
		if (json_is(description, JSON_STRING))
		{
			phrase_say(outline->out, ": ");
			phrase_add(outline->out, description->text);
		}
		if (depth + 1 < MAX_DESCRIBED_DEPTH)
			describe_properties(outline, path[depth], path, depth + 1);
	}
}

void
outline_describe(const Json *schema, Phrase *out)
{
	const Json *path[MAX_DESCRIBED_DEPTH];

	describe_properties(&(Outline){.root = schema, .out = out}, schema, path, 0);
}

static void
print_string(Slice text, Phrase *out)
{
	static const char plain[] = "\"\\\b\f\n\r\t";
	static const char escaped[] = "\"\\bfnrt";

	phrase_say(out, "\"");
	for (size_t i = 0; i < text.len; i++)
	{
		const char *special = memchr(plain, text.data[i], sizeof plain - 1);
		char spelled[sizeof "\\u0000"] = {text.data[i]};

		if (special != NULL)
			(void) snprintf(spelled, sizeof spelled, "\\%c", escaped[special - plain]);
		else if ((unsigned char) text.data[i] < ' ')
			(void) snprintf(spelled, sizeof spelled, "\\u%04x", (unsigned char) text.data[i]);
		phrase_say(out, spelled);
	}
	phrase_say(out, "\"");
}

static void
print_key(Slice key, int *count, Phrase *out)
{
	phrase_say(out, (*count)++ > 0 ? ", " : "");
	print_string(key, out);
	phrase_say(out, ": ");
}

static void print_value(Outline *outline, const Json *schema, const Json *value);

static void
print_member(Outline *outline, const Json *schema, Slice key, const Json *value, int *count)
{
	print_key(key, count, outline->out);
	print_value(outline, schema, value);
}

static bool
lists(Outline *outline, const Json *array, Slice string)
{
	for (size_t i = 0; json_is(array, JSON_ARRAY) && i < array->count; i++)
		if (++outline->visits <= MAX_VISITS && slice_equal(array->items[i].text, string))
			return true;
	return false;
}

/* A required key that the value lacks is shown as null, which is what the model should say. */
static void
print_object(Outline *outline, const Json *schema, const Json *object)
{
	static const Json null = {.kind = JSON_NULL};
	const Json *properties = find_keyword(outline, schema, "properties");
	const Json *required = find_keyword(outline, schema, "required");
	int count = 0;

	phrase_say(outline->out, "{");
	for (size_t i = 0; json_is(properties, JSON_OBJECT) && i < properties->count; i++)
	{
		const Json *property = &properties->items[i];
		const Json *member = find_member(outline, object, property->key);

		if (member != NULL || lists(outline, required, property->key))
			print_member(outline, property, property->key, member != NULL ? member : &null, &count);
	}
	for (size_t i = 0; i < object->count; i++)
		if (find_member(outline, properties, object->items[i].key) == NULL)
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
		print_array(outline, find_keyword(outline, schema, "items"), value);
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

typedef struct Sketch
{
	Outline outline;
	const Json *path[MAX_DESCRIBED_DEPTH]; /* the "properties" that are being listed */
	int nkeys;
	bool has_optional;
} Sketch;

static void sketch_value(Sketch *sketch, const Json *schema, int depth);

static bool
is_required(Outline *outline, const Values *required, Slice key)
{
	for (int i = 0; i < required->count; i++)
		if (lists(outline, required->items[i], key))
			return true;
	return false;
}

static bool
is_declared_before(Outline *outline, const Values *properties, int index, Slice key)
{
	for (int i = 0; i < index; i++)
		if (find_member(outline, properties->items[i], key) != NULL)
			return true;
	return false;
}

static void
sketch_object(Sketch *sketch, const Json *schema, const Values *properties, int depth)
{
	Outline *outline = &sketch->outline;
	Values required = find_keywords(outline, schema, "required", MAX_VALUES);
	int count = 0;

	phrase_say(outline->out, "{");
	for (int i = 0; i < properties->count; i++)
		for (size_t j = 0; json_is(properties->items[i], JSON_OBJECT) &&
						   j < properties->items[i]->count && sketch->nkeys < MAX_SKETCHED_KEYS;
			 j++)
		{
			const Json *property = &properties->items[i]->items[j];

			if (is_declared_before(outline, properties, i, property->key))
				continue;
			sketch->nkeys++;
			sketch->has_optional |= !is_required(outline, &required, property->key);
			print_key(property->key, &count, outline->out);
			sketch_value(sketch, property, depth + 1);
		}
	phrase_say(outline->out, sketch->nkeys < MAX_SKETCHED_KEYS ? "}" : ", ...}");
}

/* A schema that holds itself is shown once. */
static bool
may_enter(Sketch *sketch, const Json *properties, int depth)
{
	if (properties == NULL || depth == MAX_DESCRIBED_DEPTH || sketch->nkeys == MAX_SKETCHED_KEYS)
		return false;
	for (int i = 0; i < depth; i++)
		if (sketch->path[i] == properties)
			return false;
	sketch->path[depth] = properties;
	return true;
}

static void
sketch_value(Sketch *sketch, const Json *schema, int depth)
{
	Outline *outline = &sketch->outline;
	const Json *items = find_keyword(outline, schema, "items");
	const Json *inner = items != NULL ? items : schema;
	Values properties = find_keywords(outline, inner, "properties", MAX_VALUES);

	phrase_say(outline->out, items != NULL ? "[" : "");
	if (may_enter(sketch, properties.items[0], depth))
		sketch_object(sketch, inner, &properties, depth);
	else
		phrase_say(outline->out, "...");
	phrase_say(outline->out, items != NULL ? "]" : "");
}

bool
outline_sketch(const Json *schema, Phrase *out)
{
	Sketch sketch = {.outline = {.root = schema, .out = out}};

	sketch_value(&sketch, schema, 0);
	return sketch.has_optional;
}
