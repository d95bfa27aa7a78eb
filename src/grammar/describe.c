/*
 * describe.c
 *		The shape that a schema's keywords for one type describe, and the shapes of constants.
 */
#include "grammar/schema.h"

Shape *
shape_of_numbers(Schema *schema, Numbers numbers)
{
	Numbers *kept = build_keep(schema->build, &numbers, 1, sizeof(Numbers));

	return shape_copy(schema, &(Shape){.kind = JSON_NUMBER, .numbers = kept});
}

Shape *
shape_of_strings(Schema *schema, Strings strings)
{
	if (strings.automaton == NULL ? strings.words.count == 0 : strings.min > strings.max)
		return NULL;
	return shape_copy(schema, &(Shape){.kind = JSON_STRING, .strings = strings});
}

Shape *
shape_with_member(Schema *schema, Slice key, Node *value)
{
	Member member = {.value = value, .required = value != schema->nothing};
	Shape *shape;

	if (!word_of(schema->build, key, &member.name))
		return member.required ? NULL : schema->whole[JSON_OBJECT];
	shape = shape_copy(schema, schema->whole[JSON_OBJECT]);
	shape->objects.members = build_keep(schema->build, &member, 1, sizeof(Member));
	shape->objects.nmembers = 1;
	return shape;
}

static bool
has_any(const Keywords *keywords, const Keyword *wanted, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (keywords->of[wanted[i]] != NULL)
			return true;
	return false;
}

#define HAS_ANY(keywords, ...) \
	has_any(keywords, (Keyword[]){__VA_ARGS__}, COUNT_OF(((Keyword[]){__VA_ARGS__})))

/* In draft 4, the exclusive keyword is a flag on the other.  "direction" is 1 for lower bounds. */
static Bound
describe_bound(Schema *schema, const Json *inclusive, const Json *exclusive, int direction)
{
	Bound bound = {.set = inclusive != NULL, .strict = json_is(exclusive, JSON_TRUE)};
	Decimal value;

	if (inclusive != NULL)
		bound.value = keyword_number(schema, inclusive);
	if (!json_is(exclusive, JSON_NUMBER))
		return bound;
	value = keyword_number(schema, exclusive);
	if (!bound.set || decimal_compare(value, bound.value) * direction >= 0)
		return (Bound){value, true, true};
	return bound;
}

static Shape *
describe_numbers(Schema *schema, const Keywords *keywords)
{
	const Json *const *of = keywords->of;
	Numbers numbers = {0};

	keyword_kinds(schema, of[KEY_TYPE], &numbers.integer);
	if (!numbers.integer && !HAS_ANY(keywords, KEY_MINIMUM, KEY_MAXIMUM, KEY_EXCLUSIVE_MINIMUM,
									 KEY_EXCLUSIVE_MAXIMUM, KEY_MULTIPLE_OF))
		return schema->whole[JSON_NUMBER];
	numbers.low = describe_bound(schema, of[KEY_MINIMUM], of[KEY_EXCLUSIVE_MINIMUM], 1);
	numbers.high = describe_bound(schema, of[KEY_MAXIMUM], of[KEY_EXCLUSIVE_MAXIMUM], -1);
	if (of[KEY_MULTIPLE_OF] != NULL)
		numbers.divisor = keyword_number(schema, of[KEY_MULTIPLE_OF]);
	return shape_of_numbers(schema, numbers);
}

static Shape *
describe_strings(Schema *schema, const Keywords *keywords)
{
	const Json *const *of = keywords->of;
	const Format *format = of[KEY_FORMAT] != NULL ? format_find(of[KEY_FORMAT]->text) : NULL;
	Strings strings = ALL_STRINGS;

	if (format == NULL && !HAS_ANY(keywords, KEY_MIN_LENGTH, KEY_MAX_LENGTH, KEY_PATTERN))
		return schema->whole[JSON_STRING];
	strings.min = keyword_count(schema, of[KEY_MIN_LENGTH], 0);
	strings.max = keyword_count(schema, of[KEY_MAX_LENGTH], UNBOUNDED);
	if (of[KEY_PATTERN] != NULL)
		strings.automaton = keyword_pattern(schema, of[KEY_PATTERN], of[KEY_PATTERN]->text);
	if (format != NULL)
	{
		strings.max = MIN_OF(strings.max, format->max_length);
		strings.automaton =
			automaton_intersect(schema->build, strings.automaton,
								format_automaton(schema->build, schema->formats, format, false));
		if (format->wide != NULL)
			schema->narrowed = of[KEY_FORMAT];
	}
	return shape_of_strings(schema, strings);
}

/* Only items past the prefix can be hits.  If there is a most, those in the prefix must miss. */
static void
describe_contains(Schema *schema, const Keywords *keywords, Arrays *arrays)
{
	const Json *contains = keywords->of[KEY_CONTAINS];

	arrays->hit = node_intersect(schema, arrays->rest, node_of_schema(schema, contains));
	arrays->counter = contains;
	arrays->min_hits = keyword_count(schema, keywords->of[KEY_MIN_CONTAINS], 1);
	arrays->max_hits = keyword_count(schema, keywords->of[KEY_MAX_CONTAINS], UNBOUNDED);
	if (arrays->max_hits < UNBOUNDED)
	{
		Node *miss = node_of(schema, (Term){contains, .negated = true});

		arrays->rest = node_intersect(schema, arrays->rest, miss);
		for (int i = 0; i < arrays->nprefix; i++)
			arrays->prefix[i] = node_intersect(schema, arrays->prefix[i], miss);
	}
	if (arrays->nprefix > 0)
		schema->narrowed = contains;
}

static Shape *
describe_arrays(Schema *schema, const Keywords *keywords)
{
	const Json *const *of = keywords->of;
	bool old_tuple = json_is(of[KEY_ITEMS], JSON_ARRAY);
	const Json *prefix = of[old_tuple ? KEY_ITEMS : KEY_PREFIX_ITEMS];
	const Json *rest = of[old_tuple ? KEY_ADDITIONAL_ITEMS : KEY_ITEMS];
	Shape *shape = schema->whole[JSON_ARRAY];
	Arrays *arrays;

	if (!HAS_ANY(keywords, KEY_ITEMS, KEY_PREFIX_ITEMS, KEY_MIN_ITEMS, KEY_MAX_ITEMS, KEY_CONTAINS,
				 KEY_UNIQUE_ITEMS))
		return shape;
	if (old_tuple && of[KEY_PREFIX_ITEMS] != NULL)
		keyword_unsupported(schema, of[KEY_PREFIX_ITEMS], "beside a list of \"items\"");
	shape = shape_copy(schema, shape);
	arrays = &shape->arrays;
	arrays->nprefix = prefix != NULL ? (int) prefix->count : 0;
	arrays->prefix = KEEP(schema->build, Node *, arrays->nprefix);
	for (int i = 0; i < arrays->nprefix; i++)
		arrays->prefix[i] = node_of_schema(schema, &prefix->items[i]);
	arrays->rest = node_of_schema(schema, rest);
	arrays->nevaluated = rest != NULL ? UNBOUNDED : arrays->nprefix;
	arrays->min = keyword_count(schema, of[KEY_MIN_ITEMS], 0);
	arrays->max = keyword_count(schema, of[KEY_MAX_ITEMS], UNBOUNDED);
	arrays->unique = json_is(of[KEY_UNIQUE_ITEMS], JSON_TRUE) ? of[KEY_UNIQUE_ITEMS] : NULL;
	if (of[KEY_CONTAINS] != NULL)
		describe_contains(schema, keywords, arrays);
	return shape;
}

/* Cuts each extra in two: the keys that match the pattern, which take its schema, and the rest. */
static void
split_extras(Schema *schema, Objects *objects, const Json *pattern)
{
	Build *build = schema->build;
	const Automaton *matching = keyword_pattern(schema, pattern, pattern->key);
	Extra *parts = KEEP(build, Extra, 2 * (size_t) objects->nextras);
	int count = 0;

	for (int i = 0; i < objects->nextras; i++)
	{
		Extra inside = objects->extras[i];
		Extra outside = inside;

		inside.keys.automaton = automaton_intersect(build, inside.keys.automaton, matching);
		inside.value = node_intersect(schema, inside.value, node_of_schema(schema, pattern));
		inside.evaluated = true;
		if (inside.keys.automaton != NULL)
		{
			parts[count++] = inside;
			outside.keys.automaton = automaton_subtract(build, outside.keys.automaton, matching);
		}
		if (outside.keys.automaton != NULL)
			parts[count++] = outside;
	}
	objects->extras = parts;
	objects->nextras = count;
}

static Member *
find_or_add_member(Schema *schema, Objects *objects, Slice key)
{
	Slice name;

	if (!word_of(schema->build, key, &name))
		return NULL;
	build_spend(schema->build, objects->nmembers / 2);
	for (int i = 0; i < objects->nmembers; i++)
		if (slice_equal(objects->members[i].name, name))
			return &objects->members[i];
	objects->members[objects->nmembers] = member_from_extras(schema, objects, name);
	return &objects->members[objects->nmembers++];
}

static void
declare_member(Schema *schema, Objects *objects, const Json *property, Node *value)
{
	Member *member = find_or_add_member(schema, objects, property->key);

	if (member == NULL)
		return;
	member->value = node_intersect(schema, value, member->value);
	member->declared = member->evaluated = true;
}

static void
describe_additional(Schema *schema, Objects *objects, const Json *additional)
{
	Extra *extras = KEEP(schema->build, Extra, objects->nextras);
	int count = 0;

	for (int i = 0; i < objects->nextras; i++)
	{
		extras[count] = objects->extras[i];
		if (!extras[count].evaluated)
			extras[count].value = node_of_schema(schema, additional);
		extras[count].evaluated = true;
		count += extras[count].value != schema->nothing;
	}
	objects->extras = extras;
	objects->nextras = count;
}

/* The keys that one of some string shapes has and none before it, which keeps extras apart. */
static Strings
keys_apart(Schema *schema, Shapes names, int index, const Json *keyword)
{
	Strings keys = names.items[index]->strings;

	for (int i = 0; i < index; i++)
	{
		Strings shared = keys;

		if (strings_intersect(schema->build, &shared, &names.items[i]->strings))
			keyword_unsupported(schema, keyword, "with alternatives that overlap");
	}
	return keys;
}

static Shape *
describe_names(Schema *schema, const Json *keyword)
{
	Shapes names = apply_schema(schema, (Shapes){&schema->whole[JSON_STRING], 1, 0}, keyword);
	Shape *shape = shape_copy(schema, schema->whole[JSON_OBJECT]);

	shape->objects.extras = KEEP(schema->build, Extra, names.count);
	shape->objects.nextras = names.count;
	for (int i = 0; i < names.count; i++)
		shape->objects.extras[i] =
			(Extra){keys_apart(schema, names, i, keyword), .value = schema->anything};
	return shape;
}

static size_t
count_of(const Json *keyword)
{
	return keyword != NULL ? keyword->count : 0;
}

static Shape *
describe_objects(Schema *schema, const Keywords *keywords)
{
	const Json *const *of = keywords->of;
	Shape *shape = schema->whole[JSON_OBJECT];
	Objects *objects;

	if (!HAS_ANY(keywords, KEY_PROPERTIES, KEY_PATTERN_PROPERTIES, KEY_ADDITIONAL_PROPERTIES,
				 KEY_REQUIRED, KEY_MIN_PROPERTIES, KEY_MAX_PROPERTIES, KEY_PROPERTY_NAMES))
		return shape;
	shape = shape_copy(schema, shape);
	objects = &shape->objects;
	objects->min = keyword_count(schema, of[KEY_MIN_PROPERTIES], 0);
	objects->max = keyword_count(schema, of[KEY_MAX_PROPERTIES], UNBOUNDED);
	objects->members =
		KEEP(schema->build, Member, count_of(of[KEY_PROPERTIES]) + count_of(of[KEY_REQUIRED]));
	for (size_t i = 0; i < count_of(of[KEY_PATTERN_PROPERTIES]); i++)
		split_extras(schema, objects, &of[KEY_PATTERN_PROPERTIES]->items[i]);
	for (size_t i = 0; i < count_of(of[KEY_PROPERTIES]); i++)
		declare_member(schema, objects, &of[KEY_PROPERTIES]->items[i],
					   node_of_schema(schema, &of[KEY_PROPERTIES]->items[i]));
	if (of[KEY_ADDITIONAL_PROPERTIES] != NULL)
		describe_additional(schema, objects, of[KEY_ADDITIONAL_PROPERTIES]);
	for (size_t i = 0; i < count_of(of[KEY_REQUIRED]); i++)
	{
		Member *member = find_or_add_member(schema, objects, of[KEY_REQUIRED]->items[i].text);

		if (member == NULL)
			return NULL;
		member->required = true;
	}
	if (of[KEY_PROPERTY_NAMES] != NULL)
		return shape_intersect(schema, shape, describe_names(schema, of[KEY_PROPERTY_NAMES]));
	return shape;
}

Shape *
describe_kind(Schema *schema, const Keywords *keywords, JsonKind kind)
{
	switch (kind)
	{
		case JSON_NUMBER:
			return describe_numbers(schema, keywords);
		case JSON_STRING:
			return describe_strings(schema, keywords);
		case JSON_ARRAY:
			return describe_arrays(schema, keywords);
		case JSON_OBJECT:
			return describe_objects(schema, keywords);
		default:
			return schema->whole[kind];
	}
}

static Shape *
describe_array_constant(Schema *schema, const Json *value)
{
	Shape *shape = shape_copy(schema, schema->whole[JSON_ARRAY]);
	Arrays *arrays = &shape->arrays;

	arrays->nprefix = arrays->min = arrays->max = (int) value->count;
	arrays->prefix = KEEP(schema->build, Node *, value->count);
	for (size_t i = 0; i < value->count; i++)
		arrays->prefix[i] = node_of(schema, (Term){&value->items[i], .constant = true});
	return shape;
}

static Shape *
describe_object_constant(Schema *schema, const Json *value)
{
	Shape *shape = shape_copy(schema, schema->whole[JSON_OBJECT]);
	Objects *objects = &shape->objects;

	objects->nextras = 0;
	objects->members = KEEP(schema->build, Member, value->count);
	for (size_t i = 0; i < value->count; i++)
	{
		Member *member = find_or_add_member(schema, objects, value->items[i].key);

		if (member == NULL)
			return NULL;
		member->value = node_of(schema, (Term){&value->items[i], .constant = true});
		member->required = member->declared = true;
	}
	return shape;
}

static Shape *
describe_number_constant(Schema *schema, const Json *value)
{
	Bound exactly = {keyword_number(schema, value), true, false};

	return shape_of_numbers(schema, (Numbers){.low = exactly, .high = exactly});
}

Shapes
describe_constants(Schema *schema, const Json *values, size_t count)
{
	Slice *words = KEEP(schema->build, Slice, count);
	int nwords = 0;
	Shapes shapes = {0};

	for (const Json *value = values; value < values + count; value++)
		if (value->kind == JSON_STRING)
			nwords += word_of(schema->build, value->text, &words[nwords]);
		else
			shapes_add(schema, &shapes,
					   value->kind == JSON_NUMBER	? describe_number_constant(schema, value)
					   : value->kind == JSON_ARRAY	? describe_array_constant(schema, value)
					   : value->kind == JSON_OBJECT ? describe_object_constant(schema, value)
													: schema->whole[value->kind]);
	shapes_add(
		schema, &shapes,
		shape_of_strings(schema, (Strings){.words = words_of(schema->build, words, nwords)}));
	return shapes;
}
