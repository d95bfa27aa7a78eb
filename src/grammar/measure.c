/*
 * measure.c
 *		Expands every node that the root reaches, and finds the size of its shortest value.
 *
 * Sizes start unbounded and shrink until they are stable.  What stays unbounded has no value, be it
 * by contradiction or by endless recursion, and is never offered.
 */
#include "grammar/schema.h"
#include "grammar/writable.h"

/* An ending invents keys and unique items that are lacking, in time that grows as their cube. */
#define MAX_INVENTED 64

typedef struct Survey
{
	Schema *schema;
	VECTOR(Node *) nodes;
	int width;
} Survey;

static void
reach(Survey *survey, Node *node)
{
	if (node == NULL || node->stage == NODE_REACHED)
		return;
	node_expand(survey->schema, node);
	node->stage = NODE_REACHED;
	PUSH(survey->schema->build, survey->nodes, node);
}

static void
check_invented(Build *build, const char *keyword, int count)
{
	if (count > MAX_INVENTED)
		build_fail(build, INFER_ERR_TOO_COMPLEX,
				   "schema keyword \"%s\" demands more than %d distinct strings", keyword,
				   MAX_INVENTED);
}

static int
prepare_numbers(Build *build, Numbers *numbers)
{
	char text[MAX_NUMERAL];
	int size;

	build_spend(build, 200);
	numbers_lay_grid(numbers);
	size = numbers_ending(numbers, &(Numeral){0}, text);
	if (size > 2)
		size = MIN_OF(size, 1 + numbers_ending(numbers, &(Numeral){.negative = true}, text));
	return size;
}

static void
prepare_arrays(Survey *survey, Arrays *arrays)
{
	for (int i = 0; i < MIN_OF(arrays->nprefix, arrays->max); i++)
		reach(survey, arrays->prefix[i]);
	if (arrays->max > arrays->nprefix)
	{
		reach(survey, arrays->rest);
		reach(survey, arrays->hit);
	}
	if (arrays->max <= 1)
		arrays->unique = NULL;
	if (arrays->unique != NULL)
		check_invented(survey->schema->build, "minItems", arrays->min);
}

static void
index_names(Build *build, Objects *objects)
{
	Slice *names = KEEP(build, Slice, objects->nmembers);
	int *named = KEEP(build, int, objects->nmembers);

	for (int i = 0; i < objects->nmembers; i++)
		names[i] = objects->members[i].name;
	objects->names = (Strings){.words = words_of(build, names, objects->nmembers)};
	for (int i = 0; i < objects->nmembers; i++)
		named[words_lower_bound(objects->names.words, objects->members[i].name)] = i;
	objects->named = named;
	check_writable(build, &objects->names);
}

static void
prepare_objects(Survey *survey, Objects *objects)
{
	Build *build = survey->schema->build;
	Member *members = KEEP(build, Member, objects->nmembers + 1);
	Strings unnamed = ALL_STRINGS;
	int lacking = objects->min;

	for (int i = 0; i < objects->nmembers; i++)
	{
		members[i] = objects->members[i];
		lacking -= members[i].required;
		reach(survey, members[i].value);
	}
	if (objects->nextras > 0)
		check_invented(build, "minProperties", lacking);
	objects->members = members;
	index_names(build, objects);
	unnamed.words = objects->names.words;
	objects->extras = build_keep(build, objects->extras, objects->nextras, sizeof(Extra));
	for (Extra *extra = objects->extras; extra < objects->extras + objects->nextras; extra++)
	{
		strings_intersect(build, &extra->keys, &unnamed);
		check_writable(build, &extra->keys);
		extra->key_size = strings_prepare(build, &extra->keys);
		extra->capacity = objects->min > 1 ? strings_count(build, &extra->keys, objects->min) : 1;
		reach(survey, extra->value);
	}
}

static void
prepare_shape(Survey *survey, Shape *shape)
{
	Build *build = survey->schema->build;

	shape->size = shape->depth = UNBOUNDED;
	if (shape->kind == JSON_STRING)
		check_writable(build, &shape->strings);
	if (shape->kind == JSON_ARRAY)
		prepare_arrays(survey, &shape->arrays);
	else if (shape->kind == JSON_OBJECT)
		prepare_objects(survey, &shape->objects);
	else
	{
		shape->size = shape->kind == JSON_NUMBER ? prepare_numbers(build, shape->numbers)
					  : shape->kind == JSON_STRING
						  ? add_sizes(2, strings_prepare(build, &shape->strings))
					  : shape->kind == JSON_FALSE ? 5
												  : 4;
		shape->depth = shape->size < UNBOUNDED ? 0 : UNBOUNDED;
	}
}

/* Nodes share shapes, so each gets copies of its own to measure. */
static void
prepare_node(Survey *survey, Node *node)
{
	Schema *schema = survey->schema;

	if (node->nterms > 0)
		schema->build->place = schema->terms.items[node->terms[0] / 2].json;
	for (int i = 0; i < node->shapes.count; i++)
	{
		node->shapes.items[i] = shape_copy(schema, node->shapes.items[i]);
		node->shapes.items[i]->node = node;
		prepare_shape(survey, node->shapes.items[i]);
	}
}

/* Totals the required members from each one on, and returns how deep they must nest. */
static int
total_required(Objects *objects)
{
	int depth = 0;

	objects->members[objects->nmembers].next_required = objects->nmembers;
	for (int i = objects->nmembers; i-- > 0;)
	{
		Member *member = &objects->members[i];

		member->nrequired = member[1].nrequired + member->required;
		member->next_required = member->required ? i : member[1].next_required;
		member->required_size = member[1].required_size;
		if (!member->required)
			continue;
		member->required_size =
			add_sizes(member->required_size,
					  (int64_t) member->name.len + MEMBER_PUNCTUATION + member->value->size);
		depth = MAX_OF(depth, member->value->depth);
	}
	return depth;
}

static void
measure_container(Build *build, Shape *shape)
{
	const Objects *objects = &shape->objects;
	int64_t work = shape->kind == JSON_ARRAY ? shape->arrays.nprefix
											 : (int64_t) objects->nmembers *
												   (1 + MIN_OF(objects->min, objects->nmembers));
	int room = shape->kind == JSON_OBJECT ? total_required(&shape->objects) : 0;
	int size = room < MAX_NESTING ? closing_size(shape, 0, 0, MAX_NESTING - 1) : UNBOUNDED;

	build_spend(build, 10 + 2 * work);
	if (size == UNBOUNDED)
		return;
	for (; closing_size(shape, 0, 0, room) == UNBOUNDED; room++)
		build_spend(build, 10 + work);
	/* The bracket that opens it, less the separator that its first value lacks. */
	shape->size = size > 1 ? size - 1 : 2;
	shape->depth = room + 1;
}

/* Returns whether anything shrank. */
static bool
measure_node(Build *build, Node *node)
{
	Node before = *node;

	build_spend(build, 4 + node->shapes.count);
	for (int i = 0; i < node->shapes.count; i++)
	{
		Shape *shape = node->shapes.items[i];

		if (shape->kind >= JSON_ARRAY)
			measure_container(build, shape);
		node->size = MIN_OF(node->size, shape->size);
		node->depth = MIN_OF(node->depth, shape->depth);
	}
	if (node_null(node) != NULL)
		node->size = node_null(node)->size;
	return node->size != before.size || node->depth != before.depth;
}

/* Equal strings have equal bytes, and the machine can steer a string away from those before it. */
static void
check_unique(Survey *survey, Arrays *arrays)
{
	Schema *schema = survey->schema;
	const Shapes *items = &arrays->rest->shapes;
	int distinct = 0;

	if (arrays->nprefix > 0 || arrays->hit != NULL)
		keyword_unsupported(schema, arrays->unique, "beside a tuple or \"contains\"");
	for (int i = 0; i < items->count; i++)
	{
		if (items->items[i]->kind != JSON_STRING)
			keyword_unsupported(schema, arrays->unique, "on items that are not strings");
		distinct =
			MAX_OF(distinct, strings_count(schema->build, &items->items[i]->strings, arrays->min));
	}
	if (distinct < arrays->min && items->count > 1)
		keyword_unsupported(schema, arrays->unique, "on alternatives that are each too few");
	if (distinct < arrays->min)
		arrays->max = 0;
}

/* A bound on the threads that a value of this shape has at once. */
static int
threads_of(const Shape *shape)
{
	return shape->kind == JSON_OBJECT  ? 1 + shape->objects.nextras
		   : shape->kind == JSON_ARRAY ? 2
									   : 1;
}

static void
check_shapes(Survey *survey, const Node *node)
{
	for (int i = 0; i < node->shapes.count; i++)
	{
		Shape *shape = node->shapes.items[i];

		if (shape->kind == JSON_ARRAY && shape->arrays.unique != NULL)
			check_unique(survey, &shape->arrays);
		survey->width = MIN_OF(survey->width + threads_of(shape), MAX_WIDTH);
	}
}

/* Whether the schema names some keys, and only fails to forbid the rest. */
static bool
is_open_by_default(const Objects *objects)
{
	bool declares = false;

	for (int i = 0; i < objects->nextras; i++)
		if (objects->extras[i].evaluated)
			return false;
	for (int i = 0; i < objects->nmembers; i++)
		declares |= objects->members[i].declared;
	return declares;
}

/*
 * All the logic is done by now, so to drop the extras only leaves values out.  They stay if the
 * shape's depth depends on them, since the machine relies on that to avoid dead ends.
 */
static void
keep_to_members(const Node *node)
{
	for (int i = 0; i < node->shapes.count; i++)
	{
		Shape *shape = node->shapes.items[i];
		Shape closed = *shape;

		if (shape->kind != JSON_OBJECT || shape->size == UNBOUNDED ||
			!is_open_by_default(&shape->objects))
			continue;
		closed.objects.nextras = 0;
		if (closing_size(&closed, 0, 0, shape->depth - 1) < UNBOUNDED)
			*shape = closed;
	}
}

int
measure_nodes(Schema *schema, Node *root)
{
	Survey survey = {.schema = schema};

	reach(&survey, root);
	for (int i = 0; i < survey.nodes.count; i++)
		prepare_node(&survey, survey.nodes.items[i]);
	for (int i = 0; i < survey.nodes.count; i++)
		check_shapes(&survey, survey.nodes.items[i]);
	for (bool shrank = true; shrank;)
	{
		shrank = false;
		for (int i = survey.nodes.count; i-- > 0;)
			shrank |= measure_node(schema->build, survey.nodes.items[i]);
	}
	for (int i = 0; schema->extracts && i < survey.nodes.count; i++)
		keep_to_members(survey.nodes.items[i]);
	return survey.width;
}
