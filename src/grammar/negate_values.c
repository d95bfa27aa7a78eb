/*
 * negate_values.c
 *		The ways to fail the keywords for numbers, strings and arrays.
 */
#include "grammar/failures.h"

void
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

void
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

void
fail_length(Failures *failures, int min, int max)
{
	if (min > 0)
		add_lengths(failures, 0, min - 1);
	if (max < UNBOUNDED)
		add_lengths(failures, max + 1, UNBOUNDED);
}

void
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

void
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

void
fail_item(Failures *failures, int index, Node *wrong)
{
	Shape *way = arrays_past(failures->schema, index + 1);

	way->arrays.prefix[index] = wrong;
	way->arrays.min = index + 1;
	add_way(failures, way);
}

static void
fail_some_item(Failures *failures, int from, const Json *keyword)
{
	const Arrays *arrays = &failures->shape->arrays;
	Node *wrong = opposite(failures->schema, keyword, false);
	Shape *way;

	for (; from < arrays->nprefix; from++)
		fail_item(failures, from, wrong);
	if (arrays->hit == NULL &&
		node_intersect(failures->schema, arrays->rest, wrong) == failures->schema->nothing)
		return;
	way = arrays_past(failures->schema, from);
	way->arrays.hit = wrong;
	way->arrays.counter = keyword;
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

void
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
		fail_some_item(failures, nprefix, rest);
	if (of[KEY_CONTAINS] != NULL)
		fail_contains(failures, keywords);
	if (json_is(of[KEY_UNIQUE_ITEMS], JSON_TRUE) && failures->shape->arrays.unique == NULL)
		schema->narrowed = of[KEY_UNIQUE_ITEMS];
}
