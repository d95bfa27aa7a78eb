/*
 * negate_objects.c
 *		The ways to fail the keywords for objects.
 */
#include "grammar/failures.h"

void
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
	way->objects.needs_extra = keyword;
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

void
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
