/*
 * apply.c
 *		The part of some shapes that satisfies a schema.
 *
 * The keywords that only narrow come first and those that branch last, so that a branch which
 * contradicts what is known ends at once.
 */
#include "grammar/schema.h"

#define MAX_SCHEMA_NESTING 100

void
schema_enter(Schema *schema, const Json *json)
{
	schema->build->place = json;
	if (++schema->nesting <= MAX_SCHEMA_NESTING)
		return;
	schema->build->hint = "Let it refer to itself only from inside a property or an item.";
	build_fail(schema->build, INFER_ERR_INVALID_ARGUMENT,
			   "schema refers to itself without end, or through more than %d steps",
			   MAX_SCHEMA_NESTING);
}

static Shapes
intersect_all(Schema *schema, Shapes shapes, Shapes others)
{
	Shapes result = {0};

	for (int i = 0; i < others.count; i++)
		shapes_add_all(schema, &result, only_within(schema, shapes, others.items[i]));
	return result;
}

static Shapes
apply_constants(Schema *schema, Shapes shapes, const Json *values, size_t count)
{
	return intersect_all(schema, shapes, describe_constants(schema, values, count));
}

static Shapes
apply_kinds(Schema *schema, Shapes shapes, const Keywords *keywords)
{
	bool integer;
	unsigned kinds = keyword_kinds(schema, keywords->of[KEY_TYPE], &integer);
	unsigned known = 0;
	Shape *described[KIND_COUNT];
	Shapes result = {0};

	for (int i = 0; i < shapes.count; i++)
	{
		JsonKind kind = shapes.items[i]->kind;

		if ((kinds >> kind & 1) == 0)
			continue;
		if ((known >> kind & 1) == 0)
			described[kind] = shape_as_seen(schema, describe_kind(schema, keywords, kind));
		known |= 1U << kind;
		shapes_add(schema, &result, shape_intersect(schema, shapes.items[i], described[kind]));
	}
	return result;
}

static Shapes
without_empty(Schema *schema, Shapes shapes)
{
	Shapes result = {0};

	for (int i = 0; i < shapes.count; i++)
		if (!shape_is_empty(schema, shapes.items[i]))
			PUSH(schema->build, result, shapes.items[i]);
	return result;
}

/* The "pattern" of a schema for strings, if it cannot be enforced; else NULL. */
static const Json *
unsupported_pattern(Schema *schema, const Json *branch)
{
	const Json *pattern = json_get(branch, "pattern");

	return json_is(pattern, JSON_STRING) && json_is_string(json_get(branch, "type"), "string") &&
				   keyword_pattern_is_unsupported(schema, pattern)
			   ? pattern
			   : NULL;
}

static int
count_of_kind(Shapes shapes, JsonKind kind)
{
	int count = 0;

	for (int i = 0; i < shapes.count; i++)
		count += shapes.items[i]->kind == kind;
	return count;
}

/* A branch whose pattern cannot be enforced is left out, unless the others have nothing to say. */
static Shapes
apply_any_of(Schema *schema, Shapes shapes, const Json *branches)
{
	const Json *left_out = NULL;
	Shapes result = {0};

	for (size_t i = 0; i < branches->count; i++)
	{
		const Json *branch = &branches->items[i];
		const Json *pattern = schema->negating ? NULL : unsupported_pattern(schema, branch);

		if (pattern != NULL)
			schema->narrowed = left_out = pattern;
		else
			shapes_add_all(schema, &result,
						   without_empty(schema, apply_schema(schema, shapes, branch)));
	}
	if (left_out != NULL && count_of_kind(shapes, JSON_STRING) > 0 &&
		count_of_kind(result, JSON_NULL) == result.count)
		keyword_pattern(schema, left_out, left_out->text); /* which refuses it */
	return result;
}

static Shapes
apply_one_of(Schema *schema, Shapes shapes, const Json *branches)
{
	Shapes result = {0};

	for (size_t i = 0; i < branches->count; i++)
	{
		Shapes only = without_empty(schema, apply_schema(schema, shapes, &branches->items[i]));

		for (size_t j = 0; j < branches->count && only.count > 0; j++)
			if (j != i)
				only = negate_schema(schema, only, &branches->items[j]);
		shapes_add_all(schema, &result, only);
	}
	return result;
}

static Shapes
apply_dependency(Schema *schema, Shapes shapes, const Json *dependency)
{
	Shapes result = restrict_kind(schema, shapes, JSON_OBJECT,
								  shape_with_member(schema, dependency->key, schema->nothing));
	Shapes present =
		only_within(schema, shapes, shape_with_member(schema, dependency->key, schema->anything));

	if (dependency->kind != JSON_ARRAY)
		present = apply_schema(schema, present, dependency);
	else
		for (size_t i = 0; i < dependency->count; i++)
			present =
				only_within(schema, present,
							shape_with_member(schema, dependency->items[i].text, schema->anything));
	shapes_add_all(schema, &result, without_empty(schema, present));
	return result;
}

static Shapes
apply_condition(Schema *schema, Shapes shapes, const Keywords *keywords)
{
	const Json *const *of = keywords->of;
	Shapes met = without_empty(schema, apply_schema(schema, shapes, of[KEY_IF]));
	Shapes result = {0};

	shapes_add_all(schema, &result, apply_schema(schema, met, of[KEY_THEN]));
	shapes_add_all(schema, &result,
				   apply_schema(schema, negate_schema(schema, shapes, of[KEY_IF]), of[KEY_ELSE]));
	return result;
}

static Shapes
apply_keywords(Schema *schema, Shapes shapes, const Keywords *keywords)
{
	const Json *const *of = keywords->of;

	shapes = apply_kinds(schema, shapes, keywords);
	if (of[KEY_CONST] != NULL)
		shapes = apply_constants(schema, shapes, of[KEY_CONST], 1);
	if (of[KEY_ENUM] != NULL)
		shapes = apply_constants(schema, shapes, of[KEY_ENUM]->items, of[KEY_ENUM]->count);
	for (Keyword reference = KEY_DYNAMIC_REF; reference <= KEY_REF; reference++)
		if (of[reference] != NULL)
			shapes = apply_schema(schema, shapes, reference_target(schema, of[reference]));
	for (size_t i = 0; of[KEY_ALL_OF] != NULL && i < of[KEY_ALL_OF]->count; i++)
		shapes = apply_schema(schema, shapes, &of[KEY_ALL_OF]->items[i]);
	if (of[KEY_ANY_OF] != NULL)
		shapes = apply_any_of(schema, shapes, of[KEY_ANY_OF]);
	if (of[KEY_ONE_OF] != NULL)
		shapes = apply_one_of(schema, shapes, of[KEY_ONE_OF]);
	for (Keyword each = KEY_DEPENDENCIES; each <= KEY_DEPENDENT_SCHEMAS; each++)
		for (size_t i = 0; of[each] != NULL && i < of[each]->count; i++)
			shapes = apply_dependency(schema, shapes, &of[each]->items[i]);
	if (of[KEY_IF] != NULL)
		shapes = apply_condition(schema, shapes, keywords);
	return of[KEY_NOT] != NULL ? negate_schema(schema, shapes, of[KEY_NOT]) : shapes;
}

/*
 * "unevaluatedItems" and "unevaluatedProperties" see only their own schema, so it is applied to all
 * values first.  A shape knows one branch of an "anyOf"; the standard counts all that hold.
 */
static Shapes
apply_unevaluated(Schema *schema, Shapes shapes, const Keywords *keywords)
{
	const Json *items = keywords->of[KEY_UNEVALUATED_ITEMS];
	const Json *properties = keywords->of[KEY_UNEVALUATED_PROPERTIES];
	bool negating = schema->negating;
	Shapes own;
	Shapes closed = {0};

	schema->negating = false;
	own = apply_keywords(schema, (Shapes){schema->whole, KIND_COUNT, 0}, keywords);
	schema->negating = negating;
	for (int i = 0; i < own.count; i++)
		shapes_add(schema, &closed,
				   shape_as_seen(schema, shape_evaluate_rest(schema, own.items[i], keywords)));
	schema->narrowed = items != NULL ? items : properties;
	return intersect_all(schema, shapes, closed);
}

/* NULL is the schema that says nothing. */
Shapes
apply_schema(Schema *schema, Shapes shapes, const Json *json)
{
	Keywords keywords;

	if (json == NULL || shapes.count == 0)
		return shapes;
	if (json->kind == JSON_FALSE)
		return (Shapes){0};
	schema_enter(schema, json);
	keywords = keywords_read(schema, json);
	if (reference_hides_keywords(schema, &keywords))
		schema->narrowed = keywords.of[KEY_REF];
	if (keywords.of[KEY_UNEVALUATED_ITEMS] != NULL ||
		keywords.of[KEY_UNEVALUATED_PROPERTIES] != NULL)
		shapes = apply_unevaluated(schema, shapes, &keywords);
	else
		shapes = apply_keywords(schema, shapes, &keywords);
	schema->nesting--;
	schema->build->place = json;
	return shapes;
}

Shapes
apply_term(Schema *schema, Shapes shapes, Term term)
{
	if (term.constant)
		return (term.negated ? negate_constants : apply_constants)(schema, shapes, term.json, 1);
	return (term.negated ? negate_schema : apply_schema)(schema, shapes, term.json);
}
