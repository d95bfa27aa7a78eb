/*
 * outline.c
 *		Tells the model of a schema's keys, as a list or as the sketch of an answer.
 */
#include "engine/prompt/outline_lookup.h"

#define MAX_DESCRIBED_DEPTH 4
#define MAX_SHOWN_CHOICES 30

typedef struct Listing
{
	Outline outline;
	const Json *path[MAX_DESCRIBED_DEPTH]; /* down to the property at hand */
	int nspare;							   /* lines for properties that have no description */
} Listing;

static size_t
count_strings(const Json *array)
{
	size_t count = 0;

	for (size_t i = 0; i < array->count; i++)
		count += array->items[i].kind == JSON_STRING;
	return count;
}

/* In words: a model that is shown them as JSON copies the first. */
static void
list_choices(Outline *outline, const Json *schema)
{
	const Json *choices = outline_find_keyword(outline, schema, "enum");
	const char *before = " (";
	size_t left;

	if (choices == NULL && outline_names_type(outline, schema, "boolean"))
		phrase_say(outline->out, " (true or false)");
	if (!json_is(choices, JSON_ARRAY) || choices->count > MAX_SHOWN_CHOICES)
		return;
	left = count_strings(choices);
	for (const Json *choice = choices->items; left > 0; choice++)
		if (choice->kind == JSON_STRING)
		{
			phrase_say(outline->out, before);
			phrase_add(outline->out, choice->text);
			before = --left == 1 ? " or " : ", ";
			phrase_say(outline->out, left == 0 ? ")" : "");
		}
}

static void
list_property(Listing *listing, int depth)
{
	Outline *outline = &listing->outline;
	const Json *description = outline_find_keyword(outline, listing->path[depth], "description");
	bool is_described = json_is(description, JSON_STRING);

	if (!is_described && listing->nspare == 0)
		return;
	for (int level = 0; level <= depth; level++)
	{
		phrase_say(outline->out, level == 0 ? "\n- " : ".");
		phrase_add(outline->out, listing->path[level]->key);
	}
	if (listing->nspare > 0)
	{
		listing->nspare--;
		list_choices(outline, listing->path[depth]);
	}
	if (is_described)
	{
		phrase_say(outline->out, ": ");
		phrase_add(outline->out, description->text);
	}
}

/* A schema that holds itself is listed once. */
static bool
is_on_path(const Listing *listing, const Json *properties, int depth)
{
	for (int level = 0; level < depth; level++)
		for (size_t i = 0; i < properties->count; i++)
			if (listing->path[level] == &properties->items[i])
				return true;
	return false;
}

static void
list_properties(Listing *listing, const Json *schema, int depth)
{
	Outline *outline = &listing->outline;
	const Json *items = outline_find_keyword(outline, schema, "items");
	const Json *properties =
		outline_find_keyword(outline, items != NULL ? items : schema, "properties");

	if (!json_is(properties, JSON_OBJECT))
		return;
	outline->visits += (int) MIN_OF(properties->count, MAX_VISITS);
	if (is_on_path(listing, properties, depth))
		return;
	for (size_t i = 0; i < properties->count && outline->visits <= MAX_VISITS; i++)
	{
		listing->path[depth] = &properties->items[i];
		list_property(listing, depth);
		if (depth + 1 < MAX_DESCRIBED_DEPTH)
			list_properties(listing, listing->path[depth], depth + 1);
	}
}

void
outline_describe(const Json *schema, Phrase *out)
{
	list_properties(&(Listing){.outline = {.root = schema, .out = out}}, schema, 0);
}

bool
outline_list(const Json *schema, Phrase *out)
{
	Listing listing = {.outline = {.root = schema, .out = out}, .nspare = MAX_SHOWN_KEYS};

	list_properties(&listing, schema, 0);
	return listing.nspare < MAX_SHOWN_KEYS;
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
		if (outline_lists(outline, required->items[i], key))
			return true;
	return false;
}

static bool
is_declared_before(Outline *outline, const Values *properties, int index, Slice key)
{
	for (int i = 0; i < index; i++)
		if (outline_find_member(outline, properties->items[i], key) != NULL)
			return true;
	return false;
}

static void
sketch_object(Sketch *sketch, const Json *schema, const Values *properties, int depth)
{
	Outline *outline = &sketch->outline;
	Values required = outline_find_keywords(outline, schema, "required", MAX_VALUES);
	int count = 0;

	phrase_say(outline->out, "{");
	for (int i = 0; i < properties->count; i++)
		for (size_t j = 0; json_is(properties->items[i], JSON_OBJECT) &&
						   j < properties->items[i]->count && sketch->nkeys < MAX_SHOWN_KEYS;
			 j++)
		{
			const Json *property = &properties->items[i]->items[j];

			if (is_declared_before(outline, properties, i, property->key))
				continue;
			sketch->nkeys++;
			sketch->has_optional |= !is_required(outline, &required, property->key);
			outline_print_key(property->key, &count, outline->out);
			sketch_value(sketch, property, depth + 1);
		}
	phrase_say(outline->out, sketch->nkeys < MAX_SHOWN_KEYS ? "}" : ", ...}");
}

/* A schema that holds itself is shown once. */
static bool
may_enter(Sketch *sketch, const Json *properties, int depth)
{
	if (properties == NULL || depth == MAX_DESCRIBED_DEPTH || sketch->nkeys == MAX_SHOWN_KEYS)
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
	const Json *items = outline_find_keyword(outline, schema, "items");
	const Json *inner = items != NULL ? items : schema;
	Values properties = outline_find_keywords(outline, inner, "properties", MAX_VALUES);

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
