/*
 * negate.c
 *		The part of some shapes that does not satisfy a schema.
 *
 * A value fails a schema by failing any one keyword, so each keyword adds its ways to a union.
 * Where no shape can say a way exactly, fewer values are added, never more.
 */
#include "grammar/failures.h"

/* Of a constant that is not a string. */
static void
fail_constant(Failures *failures, const Json *value)
{
	Schema *schema = failures->schema;

	if (value->kind != failures->shape->kind)
		shapes_add(schema, &failures->ways, failures->shape);
	else if (value->kind == JSON_NUMBER)
	{
		Bound exactly = {keyword_number(schema, value), true, false};

		fail_bounds(failures, exactly, exactly);
	}
	else if (value->kind == JSON_ARRAY || value->kind == JSON_OBJECT)
	{
		fail_length(failures, (int) value->count, (int) value->count);
		for (size_t i = 0; i < value->count; i++)
			if (value->kind == JSON_ARRAY)
				fail_item(failures, (int) i, opposite(schema, &value->items[i], true));
			else
			{
				add_way(failures, shape_with_member(schema, value->items[i].key, schema->nothing));
				fail_member(failures, value->items[i].key,
							opposite(schema, &value->items[i], true));
			}
	}
}

Shapes
negate_constants(Schema *schema, Shapes shapes, const Json *values, size_t count)
{
	Slice *words = KEEP(schema->build, Slice, count);
	int nwords = 0;
	Strings others = ALL_STRINGS;

	for (const Json *value = values; value < values + count; value++)
	{
		Failures failures = {schema, NULL, {0}};

		if (value->kind == JSON_STRING)
		{
			nwords += word_of(schema->build, value->text, &words[nwords]);
			continue;
		}
		for (int i = 0; i < shapes.count; i++)
		{
			failures.shape = shapes.items[i];
			fail_constant(&failures, value);
		}
		shapes = failures.ways;
	}
	if (nwords == 0)
		return shapes;
	others.words = words_of(schema->build, words, nwords);
	return restrict_kind(schema, shapes, JSON_STRING, shape_of_strings(schema, others));
}

static Shapes
negate_all(Schema *schema, Shapes shapes, const Json *branches)
{
	for (size_t i = 0; i < branches->count; i++)
		shapes = negate_schema(schema, shapes, &branches->items[i]);
	return shapes;
}

static void
fail_one_of(Failures *failures, const Json *branches)
{
	Schema *schema = failures->schema;

	add_ways(failures, negate_all(schema, alone(failures), branches));
	for (size_t i = 0; i < branches->count; i++)
	{
		Shapes first = apply_schema(schema, alone(failures), &branches->items[i]);

		for (size_t j = i + 1; j < branches->count && first.count > 0; j++)
			add_ways(failures, apply_schema(schema, first, &branches->items[j]));
	}
}

static void
fail_subschemas(Failures *failures, const Keywords *keywords)
{
	Schema *schema = failures->schema;
	const Json *const *of = keywords->of;
	Shapes shapes = alone(failures);

	for (Keyword reference = KEY_DYNAMIC_REF; reference <= KEY_REF; reference++)
		if (of[reference] != NULL)
			add_ways(failures,
					 negate_schema(schema, shapes, reference_target(schema, of[reference])));
	for (size_t i = 0; of[KEY_ALL_OF] != NULL && i < of[KEY_ALL_OF]->count; i++)
		add_ways(failures, negate_schema(schema, shapes, &of[KEY_ALL_OF]->items[i]));
	if (of[KEY_ANY_OF] != NULL)
		add_ways(failures, negate_all(schema, shapes, of[KEY_ANY_OF]));
	if (of[KEY_ONE_OF] != NULL)
		fail_one_of(failures, of[KEY_ONE_OF]);
	if (of[KEY_IF] != NULL && of[KEY_THEN] != NULL)
		add_ways(failures,
				 negate_schema(schema, apply_schema(schema, shapes, of[KEY_IF]), of[KEY_THEN]));
	if (of[KEY_IF] != NULL && of[KEY_ELSE] != NULL)
		add_ways(failures,
				 negate_schema(schema, negate_schema(schema, shapes, of[KEY_IF]), of[KEY_ELSE]));
	if (of[KEY_NOT] != NULL)
		add_ways(failures, apply_schema(schema, shapes, of[KEY_NOT]));
}

static void
fail_keywords(Failures *failures, const Keywords *keywords)
{
	static void (*const fail_kind[KIND_COUNT])(Failures *, const Keywords *) = {
		[JSON_NUMBER] = fail_numbers,
		[JSON_STRING] = fail_strings,
		[JSON_ARRAY] = fail_arrays,
		[JSON_OBJECT] = fail_objects,
	};
	Schema *schema = failures->schema;
	const Json *const *of = keywords->of;

	if (fail_kind[failures->shape->kind] != NULL)
		fail_kind[failures->shape->kind](failures, keywords);
	if (of[KEY_CONST] != NULL)
		add_ways(failures, negate_constants(schema, alone(failures), of[KEY_CONST], 1));
	if (of[KEY_ENUM] != NULL)
		add_ways(failures, negate_constants(schema, alone(failures), of[KEY_ENUM]->items,
											of[KEY_ENUM]->count));
	fail_subschemas(failures, keywords);
	for (Keyword each = KEY_UNEVALUATED_ITEMS; each <= KEY_UNEVALUATED_PROPERTIES; each++)
		if (of[each] != NULL)
			schema->narrowed = of[each];
}

/* An intersection that is empty only because it was narrowed proves nothing. */
static bool
is_disjoint(Schema *schema, Shape *shape, const Json *json)
{
	const Json *narrowed = schema->narrowed;
	Shapes shared;
	bool disjoint = true;

	schema->narrowed = NULL;
	shared = apply_schema(schema, (Shapes){&shape, 1, 0}, json);
	for (int i = 0; i < shared.count && disjoint; i++)
		disjoint = shape_is_empty(schema, shared.items[i]);
	disjoint &= schema->narrowed == NULL;
	schema->narrowed = narrowed;
	return disjoint;
}

Shapes
negate_schema(Schema *schema, Shapes shapes, const Json *json)
{
	Failures failures = {schema, NULL, {0}};
	Keywords keywords;
	unsigned kinds;
	bool integer;
	bool negating = schema->negating;

	if (shapes.count == 0 || json->kind == JSON_FALSE)
		return shapes;
	schema_enter(schema, json);
	schema->negating = true;
	keywords = keywords_read(schema, json);
	/* To fail a keyword that validators ignore is not enough. */
	if (reference_hides_keywords(schema, &keywords))
	{
		schema->narrowed = keywords.of[KEY_REF];
		keywords = (Keywords){.of[KEY_REF] = keywords.of[KEY_REF], .count = 1};
		json = reference_target(schema, keywords.of[KEY_REF]);
	}
	kinds = keyword_kinds(schema, keywords.of[KEY_TYPE], &integer);
	for (int i = 0; i < shapes.count; i++)
	{
		failures.shape = shapes.items[i];
		if ((kinds >> failures.shape->kind & 1) == 0 || is_disjoint(schema, failures.shape, json))
			shapes_add(schema, &failures.ways, failures.shape);
		else
			fail_keywords(&failures, &keywords);
	}
	schema->negating = negating;
	schema->nesting--;
	schema->build->place = json;
	return failures.ways;
}
