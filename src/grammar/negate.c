/*
 * negate.c
 *		The part of some shapes that does not satisfy a schema.
 *
 * A value fails a schema by failing any one keyword, so each keyword adds its ways to a union.
 * Where no shape can say a way exactly, fewer values are added, never more.
 */
#include "grammar/schema.h"

/* The ways in which the values of one shape can fail. */
typedef struct Failures
{
	Schema *schema;
	Shape *shape;
	Shapes ways;
} Failures;

static Shapes
alone(Failures *failures)
{
	return (Shapes){&failures->shape, 1, 0};
}

static void
add_ways(Failures *failures, Shapes ways)
{
	for (int i = 0; i < ways.count; i++)
		if (!shape_is_empty(failures->schema, ways.items[i]))
			shapes_add(failures->schema, &failures->ways, ways.items[i]);
}

static void
add_way(Failures *failures, Shape *way)
{
	add_ways(failures, only_within(failures->schema, alone(failures), way));
}

static Node *
opposite(Schema *schema, const Json *json, bool constant)
{
	return node_of(schema, (Term){json, constant, true});
}

static void
fail_bounds(Failures *failures, Bound low, Bound high)
{
	low.strict = !low.strict;
	high.strict = !high.strict;
	if (low.set)
		add_way(failures, shape_of_numbers(failures->schema, (Numbers){.high = low}));
	if (high.set)
		add_way(failures, shape_of_numbers(failures->schema, (Numbers){.low = high}));
}

static void
fail_divisor(Failures *failures, Decimal divisor)
{
	add_way(failures, shape_of_numbers(failures->schema,
									   (Numbers){.non_divisors = {divisor}, .nnon_divisors = 1}));
}

static void
fail_numbers(Failures *failures, const Keywords *keywords)
{
	const Numbers *numbers = describe_kind(failures->schema, keywords, JSON_NUMBER)->numbers;

	fail_bounds(failures, numbers->low, numbers->high);
	if (numbers->divisor.digits != 0)
		fail_divisor(failures, numbers->divisor);
	if (numbers->integer && !failures->shape->numbers->integer)
		fail_divisor(failures, (Decimal){1, 0});
}

/* Strings, arrays or objects, as the shape is, with a length in this range. */
static void
add_lengths(Failures *failures, int min, int max)
{
	Shape *way = shape_copy(failures->schema, failures->schema->whole[failures->shape->kind]);

	if (way->kind == JSON_STRING)
		way->strings = (Strings){&any_characters, .min = min, .max = max};
	else if (way->kind == JSON_ARRAY)
		way->arrays.min = min, way->arrays.max = max;
	else
		way->objects.min = min, way->objects.max = max;
	add_way(failures, way);
}

static void
fail_length(Failures *failures, int min, int max)
{
	if (min > 0)
		add_lengths(failures, 0, min - 1);
	if (max < UNBOUNDED)
		add_lengths(failures, max + 1, UNBOUNDED);
}

static void
fail_counts(Failures *failures, const Json *min, const Json *max)
{
	fail_length(failures, keyword_count(failures->schema, min, 0),
				keyword_count(failures->schema, max, UNBOUNDED));
}

static void
fail_automaton(Failures *failures, const Automaton *automaton)
{
	Strings others = ALL_STRINGS;

	others.automaton = automaton_subtract(failures->schema->build, &any_characters, automaton);
	add_way(failures, shape_of_strings(failures->schema, others));
}

static void
fail_strings(Failures *failures, const Keywords *keywords)
{
	Schema *schema = failures->schema;
	const Json *const *of = keywords->of;
	const Format *format = of[KEY_FORMAT] != NULL ? format_find(of[KEY_FORMAT]->text) : NULL;

	fail_counts(failures, of[KEY_MIN_LENGTH], of[KEY_MAX_LENGTH]);
	if (of[KEY_PATTERN] != NULL)
		fail_automaton(failures, keyword_pattern(schema, of[KEY_PATTERN], of[KEY_PATTERN]->text));
	if (format == NULL)
		return;
	fail_automaton(failures, format_automaton(schema->build, schema->formats, format, true));
	if (format->wide != NULL)
		schema->narrowed = of[KEY_FORMAT];
}

/* Arrays whose first "count" items are anything. */
static Shape *
arrays_past(Schema *schema, int count)
{
	Shape *shape = shape_copy(schema, schema->whole[JSON_ARRAY]);

	shape->arrays.prefix = KEEP(schema->build, Node *, count);
	shape->arrays.nprefix = count;
	for (int i = 0; i < count; i++)
		shape->arrays.prefix[i] = schema->anything;
	return shape;
}

static void
fail_item(Failures *failures, int index, Node *wrong)
{
	Shape *way = arrays_past(failures->schema, index + 1);

	way->arrays.prefix[index] = wrong;
	way->arrays.min = index + 1;
	add_way(failures, way);
}

static void
fail_some_item(Failures *failures, int from, Node *wrong)
{
	const Arrays *arrays = &failures->shape->arrays;
	Shape *way;

	for (; from < arrays->nprefix; from++)
		fail_item(failures, from, wrong);
	if (arrays->hit == NULL &&
		node_intersect(failures->schema, arrays->rest, wrong) == failures->schema->nothing)
		return;
	way = arrays_past(failures->schema, from);
	way->arrays.hit = wrong;
	way->arrays.min = from + 1;
	way->arrays.min_hits = 1;
	add_way(failures, way);
}

static void
fail_contains(Failures *failures, const Keywords *keywords)
{
	Schema *schema = failures->schema;
	int min = keyword_count(schema, keywords->of[KEY_MIN_CONTAINS], 1);
	Shape *way = arrays_past(schema, 0);

	if (min > 1 || keywords->of[KEY_MAX_CONTAINS] != NULL)
		schema->narrowed = keywords->of[KEY_CONTAINS];
	way->arrays.rest = opposite(schema, keywords->of[KEY_CONTAINS], false);
	if (min > 0)
		add_way(failures, way);
}

static void
fail_arrays(Failures *failures, const Keywords *keywords)
{
	Schema *schema = failures->schema;
	const Json *const *of = keywords->of;
	bool old_tuple = json_is(of[KEY_ITEMS], JSON_ARRAY);
	const Json *prefix = of[old_tuple ? KEY_ITEMS : KEY_PREFIX_ITEMS];
	const Json *rest = of[old_tuple ? KEY_ADDITIONAL_ITEMS : KEY_ITEMS];
	int nprefix = prefix != NULL ? (int) prefix->count : 0;

	fail_counts(failures, of[KEY_MIN_ITEMS], of[KEY_MAX_ITEMS]);
	for (int i = 0; i < nprefix; i++)
		fail_item(failures, i, opposite(schema, &prefix->items[i], false));
	if (rest != NULL)
		fail_some_item(failures, nprefix, opposite(schema, rest, false));
	if (of[KEY_CONTAINS] != NULL)
		fail_contains(failures, keywords);
	if (json_is(of[KEY_UNIQUE_ITEMS], JSON_TRUE) && failures->shape->arrays.unique == NULL)
		schema->narrowed = of[KEY_UNIQUE_ITEMS];
}

static void
fail_member(Failures *failures, Slice key, Node *wrong)
{
	if (wrong != failures->schema->nothing)
		add_way(failures, shape_with_member(failures->schema, key, wrong));
}

/* Requires a member, with a value that is also in a node. */
static void
fail_member_at(Failures *failures, const Shape *shape, int index, Node *wrong)
{
	Schema *schema = failures->schema;
	const Objects *objects = &shape->objects;
	Node *value = node_intersect(schema, objects->members[index].value, wrong);
	Shape *way;

	if (value == schema->nothing)
		return;
	way = shape_copy(schema, shape);
	way->objects.members =
		build_keep(schema->build, objects->members, objects->nmembers, sizeof(Member));
	way->objects.members[index].value = value;
	way->objects.members[index].required = true;
	add_ways(failures, (Shapes){&way, 1, 0});
}

/* Some key that is among these has a wrong value.  If it is an extra, all the extras are such. */
static void
fail_some_key(Failures *failures, Strings keys, Node *wrong, const Json *keyword)
{
	Schema *schema = failures->schema;
	const Objects *objects = &failures->shape->objects;
	Shape *way = shape_copy(schema, failures->shape);

	for (int i = 0; i < objects->nmembers; i++)
		if (strings_hold(schema->build, &keys, objects->members[i].name))
			fail_member_at(failures, failures->shape, i, wrong);
	way->objects.extras = KEEP(schema->build, Extra, objects->nextras);
	way->objects.nextras = 0;
	way->objects.needs_extra = true;
	for (int i = 0; i < objects->nextras; i++)
	{
		Extra extra = objects->extras[i];

		extra.value = node_intersect(schema, extra.value, wrong);
		if (extra.value != schema->nothing && strings_intersect(schema->build, &extra.keys, &keys))
			way->objects.extras[way->objects.nextras++] = extra;
	}
	if (way->objects.nextras == 0)
		return;
	schema->narrowed = keyword;
	add_ways(failures, (Shapes){&way, 1, 0});
}

static void
fail_other_keys(Failures *failures, const Keywords *keywords)
{
	Schema *schema = failures->schema;
	Build *build = schema->build;
	const Json *properties = keywords->of[KEY_PROPERTIES];
	const Json *patterns = keywords->of[KEY_PATTERN_PROPERTIES];
	const Json *additional = keywords->of[KEY_ADDITIONAL_PROPERTIES];
	Slice *names = KEEP(build, Slice, properties != NULL ? properties->count : 0);
	int nnames = 0;
	Strings others = ALL_STRINGS;

	for (size_t i = 0; patterns != NULL && i < patterns->count; i++)
	{
		const Json *pattern = &patterns->items[i];
		Strings keys = {keyword_pattern(schema, pattern, pattern->key), .max = UNBOUNDED};

		fail_some_key(failures, keys, opposite(schema, pattern, false), patterns);
		others.automaton = automaton_subtract(build, others.automaton, keys.automaton);
	}
	if (additional == NULL || others.automaton == NULL)
		return;
	for (size_t i = 0; properties != NULL && i < properties->count; i++)
		nnames += word_of(build, properties->items[i].key, &names[nnames]);
	others.words = words_of(build, names, nnames);
	fail_some_key(failures, others, opposite(schema, additional, false), additional);
}

static void
fail_required(Failures *failures, Shapes shapes, const Json *names)
{
	Schema *schema = failures->schema;

	for (size_t i = 0; i < names->count; i++)
		add_ways(failures,
				 only_within(schema, shapes,
							 shape_with_member(schema, names->items[i].text, schema->nothing)));
}

static void
fail_dependency(Failures *failures, const Json *dependency)
{
	Schema *schema = failures->schema;
	Shapes present = only_within(schema, alone(failures),
								 shape_with_member(schema, dependency->key, schema->anything));

	if (dependency->kind == JSON_ARRAY)
		fail_required(failures, present, dependency);
	else
		add_ways(failures, negate_schema(schema, present, dependency));
}

static void
fail_objects(Failures *failures, const Keywords *keywords)
{
	Schema *schema = failures->schema;
	const Json *const *of = keywords->of;
	Shapes names = {&schema->whole[JSON_STRING], 1, 0};

	fail_counts(failures, of[KEY_MIN_PROPERTIES], of[KEY_MAX_PROPERTIES]);
	if (of[KEY_REQUIRED] != NULL)
		fail_required(failures, alone(failures), of[KEY_REQUIRED]);
	for (size_t i = 0; of[KEY_PROPERTIES] != NULL && i < of[KEY_PROPERTIES]->count; i++)
		fail_member(failures, of[KEY_PROPERTIES]->items[i].key,
					opposite(schema, &of[KEY_PROPERTIES]->items[i], false));
	fail_other_keys(failures, keywords);
	for (Keyword each = KEY_DEPENDENCIES; each <= KEY_DEPENDENT_SCHEMAS; each++)
		for (size_t i = 0; of[each] != NULL && i < of[each]->count; i++)
			fail_dependency(failures, &of[each]->items[i]);
	if (of[KEY_PROPERTY_NAMES] == NULL)
		return;
	names = negate_schema(schema, names, of[KEY_PROPERTY_NAMES]);
	for (int i = 0; i < names.count; i++)
		fail_some_key(failures, names.items[i]->strings, schema->anything, of[KEY_PROPERTY_NAMES]);
}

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
