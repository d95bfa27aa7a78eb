/*
 * intersect.c
 *		The values that two shapes of one kind have in common.
 *
 * Shapes are shared, so nothing here changes one that it did not make.
 */
#include "grammar/schema.h"

Shape *
shape_copy(Schema *schema, const Shape *shape)
{
	return build_keep(schema->build, shape, 1, sizeof(Shape));
}

void
shapes_add(Schema *schema, Shapes *shapes, Shape *shape)
{
	if (shape == NULL)
		return;
	build_spend(schema->build, shapes->count);
	for (int i = 0; i < shapes->count; i++)
		if (shapes->items[i] == shape || shapes->items[i] == schema->whole[shape->kind])
			return;
	if (shapes->count == MAX_WIDTH)
		build_too_complex(schema->build);
	PUSH(schema->build, *shapes, shape);
}

void
shapes_add_all(Schema *schema, Shapes *shapes, Shapes more)
{
	for (int i = 0; i < more.count; i++)
		shapes_add(schema, shapes, more.items[i]);
}

static Node *
item_at(const Arrays *arrays, int index)
{
	return index < arrays->nprefix ? arrays->prefix[index] : arrays->rest;
}

/* With hits on both sides, or hits that a prefix hides, the result is sound but not complete. */
static bool
intersect_hits(Schema *schema, Arrays *into, const Arrays *a, const Arrays *b)
{
	const Arrays *counting = a->hit != NULL ? a : b;
	const Arrays *other = a->hit != NULL ? b : a;

	if (counting->hit == NULL)
		return true;
	if (other->hit != NULL || other->nprefix > counting->nprefix)
		schema->narrowed = counting->counter;
	into->counter = counting->counter;
	into->hit =
		node_intersect(schema, counting->hit, other->hit != NULL ? other->hit : other->rest);
	into->min_hits = MAX_OF(a->min_hits, b->min_hits);
	into->max_hits = MIN_OF(a->max_hits, b->max_hits);
	return into->min_hits <= into->max_hits;
}

static bool
intersect_arrays(Schema *schema, Arrays *into, const Arrays *a, const Arrays *b)
{
	*into = (Arrays){
		.nprefix = MAX_OF(a->nprefix, b->nprefix),
		.rest = node_intersect(schema, a->rest, b->rest),
		.min = MAX_OF(a->min, b->min),
		.max = MIN_OF(a->max, b->max),
		.max_hits = UNBOUNDED,
		.unique = a->unique != NULL ? a->unique : b->unique,
		.nevaluated = MAX_OF(a->nevaluated, b->nevaluated),
	};
	into->prefix = KEEP(schema->build, Node *, into->nprefix);
	for (int i = 0; i < into->nprefix; i++)
		into->prefix[i] = node_intersect(schema, item_at(a, i), item_at(b, i));
	return into->min <= into->max && intersect_hits(schema, into, a, b);
}

Member
member_from_extras(Schema *schema, const Objects *objects, Slice name)
{
	for (int i = 0; i < objects->nextras; i++)
		if (strings_hold(schema->build, &objects->extras[i].keys, name))
			return (Member){name, objects->extras[i].value,
							.evaluated = objects->extras[i].evaluated};
	return (Member){name, .value = schema->nothing};
}

static const Member *
find_member(Schema *schema, const Objects *objects, Slice name)
{
	build_spend(schema->build, objects->nmembers);
	for (int i = 0; i < objects->nmembers; i++)
		if (slice_equal(objects->members[i].name, name))
			return &objects->members[i];
	return NULL;
}

static Member
intersect_members(Schema *schema, Member a, Member b)
{
	return (Member){
		.name = a.name,
		.value = node_intersect(schema, a.value, b.value),
		.required = a.required || b.required,
		.declared = a.declared || b.declared,
		.evaluated = a.evaluated || b.evaluated,
	};
}

/* Appends the members of "from" that are declared, or not, unless the other has placed them. */
static void
merge_members(Schema *schema, Objects *into, const Objects *from, const Objects *other,
			  bool declared, bool first)
{
	for (int i = 0; i < from->nmembers; i++)
	{
		Member member = from->members[i];
		const Member *found;
		Member twin;

		if (member.declared != declared)
			continue;
		found = find_member(schema, other, member.name);
		if (found != NULL && (found->declared == declared ? !first : found->declared))
			continue;
		twin = found != NULL ? *found : member_from_extras(schema, other, member.name);
		into->members[into->nmembers++] = first ? intersect_members(schema, member, twin)
												: intersect_members(schema, twin, member);
	}
}

static void
merge_extras(Schema *schema, Objects *into, const Objects *a, const Objects *b)
{
	into->extras = KEEP(schema->build, Extra, (size_t) a->nextras * b->nextras);
	for (int i = 0; i < a->nextras; i++)
		for (int j = 0; j < b->nextras; j++)
		{
			Extra extra = {
				.keys = a->extras[i].keys,
				.value = node_intersect(schema, a->extras[i].value, b->extras[j].value),
				.evaluated = a->extras[i].evaluated || b->extras[j].evaluated,
			};

			if (extra.value != schema->nothing &&
				strings_intersect(schema->build, &extra.keys, &b->extras[j].keys))
				into->extras[into->nextras++] = extra;
		}
}

static bool
intersect_objects(Schema *schema, Objects *into, const Objects *a, const Objects *b)
{
	int nrequired = 0;

	*into = (Objects){
		.members = KEEP(schema->build, Member, a->nmembers + b->nmembers),
		.min = MAX_OF(a->min, b->min),
		.max = MIN_OF(a->max, b->max),
		.needs_extra = a->needs_extra != NULL ? a->needs_extra : b->needs_extra,
	};
	for (int declared = 1; declared >= 0; declared--)
	{
		merge_members(schema, into, a, b, declared, true);
		merge_members(schema, into, b, a, declared, false);
	}
	/* A key that has become a member no longer serves as the extra that is needed. */
	if ((a->needs_extra != NULL && into->nmembers > a->nmembers) ||
		(b->needs_extra != NULL && into->nmembers > b->nmembers))
		schema->narrowed = into->needs_extra;
	for (int i = 0; i < into->nmembers; i++)
	{
		if (into->members[i].required && into->members[i].value == schema->nothing)
			return false;
		nrequired += into->members[i].required;
	}
	merge_extras(schema, into, a, b);
	return MAX_OF(into->min, nrequired) <= into->max &&
		   (into->needs_extra == NULL || into->nextras > 0);
}

Shape *
shape_intersect(Schema *schema, Shape *a, Shape *b)
{
	Shape both;
	bool any = true;

	if (a == NULL || b == NULL || a->kind != b->kind)
		return NULL;
	if (a == schema->whole[a->kind] || a == b)
		return b;
	if (b == schema->whole[b->kind])
		return a;
	both = (Shape){.kind = a->kind};
	if (a->kind == JSON_NUMBER)
	{
		Numbers numbers = *a->numbers;

		return numbers_intersect(schema->build, &numbers, b->numbers)
				   ? shape_of_numbers(schema, numbers)
				   : NULL;
	}
	if (a->kind == JSON_STRING)
	{
		both.strings = a->strings;
		any = strings_intersect(schema->build, &both.strings, &b->strings);
	}
	else if (a->kind == JSON_ARRAY)
		any = intersect_arrays(schema, &both.arrays, &a->arrays, &b->arrays);
	else if (a->kind == JSON_OBJECT)
		any = intersect_objects(schema, &both.objects, &a->objects, &b->objects);
	return any ? shape_copy(schema, &both) : NULL;
}

Shapes
restrict_kind(Schema *schema, Shapes shapes, JsonKind kind, Shape *other)
{
	Shapes result = {0};

	if (other == schema->whole[kind])
		return shapes;
	for (int i = 0; i < shapes.count; i++)
		shapes_add(schema, &result,
				   shapes.items[i]->kind == kind ? shape_intersect(schema, shapes.items[i], other)
												 : shapes.items[i]);
	return result;
}

Shapes
only_within(Schema *schema, Shapes shapes, Shape *other)
{
	Shapes result = {0};

	build_spend(schema->build, shapes.count);
	for (int i = 0; i < shapes.count; i++)
		shapes_add(schema, &result, shape_intersect(schema, shapes.items[i], other));
	return result;
}
