/*
 * node.c
 *		Names each set of terms once, and expands it into shapes when it is needed.
 *
 * A schema has finitely many sets of terms, so intersections of recursive schemas come to an end.
 */
#include "grammar/schema.h"

#define MAX_ALIASES 16
/* How far shape_is_empty() looks into required members. */
#define EMPTINESS_DEPTH 3

static Node *
node_of_terms(Schema *schema, const int32_t *terms, int count)
{
	Build *build = schema->build;
	int32_t *sorted = memcpy(SCRATCH(build, int32_t, count), terms, count * sizeof(int32_t));
	int number = number_list(build, &schema->node_numbers, sorted, sort_distinct(sorted, count));

	if (number == schema->nodes.count)
	{
		Node *node = KEEP(build, Node, 1);

		/* The order of the terms gives that of the properties. */
		node->terms = memcpy(sorted, terms, count * sizeof(int32_t));
		node->nterms = count;
		node->size = node->depth = UNBOUNDED;
		PUSH(build, schema->nodes, node);
	}
	return schema->nodes.items[number];
}

void
nodes_start(Schema *schema)
{
	Build *build = schema->build;

	schema->anything = node_of_terms(schema, (int32_t[]){0}, 0);
	schema->nothing = KEEP(build, Node, 1);
	*schema->nothing = (Node){.size = UNBOUNDED, .depth = UNBOUNDED, .stage = NODE_EXPANDED};
	for (JsonKind kind = 0; kind < KIND_COUNT; kind++)
	{
		schema->whole[kind] = KEEP(build, Shape, 1);
		schema->whole[kind]->kind = kind;
	}
	schema->whole[JSON_NUMBER]->numbers = KEEP(build, Numbers, 1);
	schema->whole[JSON_STRING]->strings = ALL_STRINGS;
	schema->whole[JSON_ARRAY]->arrays =
		(Arrays){.rest = schema->anything, .max = UNBOUNDED, .max_hits = UNBOUNDED};
	schema->whole[JSON_OBJECT]->objects = (Objects){
		.extras = build_keep(build, &(Extra){.keys = ALL_STRINGS, .value = schema->anything}, 1,
							 sizeof(Extra)),
		.nextras = 1,
		.max = UNBOUNDED,
	};
}

/* Terms are numbered 2n, and their opposites 2n + 1. */
static int32_t
number_term(Schema *schema, Term term)
{
	int32_t key[3] = {term.constant};
	int number;

	memcpy(key + 1, &term.json, sizeof(const Json *));
	number = number_list(schema->build, &schema->term_numbers, key, 3);
	if (number == schema->terms.count)
		PUSH(schema->build, schema->terms, term);
	return 2 * number + term.negated;
}

Node *
node_of(Schema *schema, Term term)
{
	int32_t number;

	/* All the references to a definition share its node. */
	for (int aliases = 0; !term.constant && aliases < MAX_ALIASES; aliases++)
	{
		Keywords keywords = keywords_read(schema, term.json);

		if (keywords.count == 0)
			return (term.json->kind == JSON_FALSE) == term.negated ? schema->anything
																   : schema->nothing;
		if (keywords.count > 1 || keywords.of[KEY_REF] == NULL)
			break;
		term.json = reference_target(schema, keywords.of[KEY_REF]);
	}
	number = number_term(schema, term);
	return node_of_terms(schema, &number, 1);
}

Node *
node_intersect(Schema *schema, Node *a, Node *b)
{
	int32_t *terms;
	int count = a->nterms;

	if (a == schema->nothing || b == schema->anything || a == b)
		return a;
	if (b == schema->nothing || a == schema->anything)
		return b;
	build_spend(schema->build, (int64_t) a->nterms * b->nterms + 20 * (int64_t) count);
	terms = SCRATCH(schema->build, int32_t, a->nterms + b->nterms);
	memcpy(terms, a->terms, a->nterms * sizeof(int32_t));
	for (int i = 0; i < b->nterms; i++)
	{
		bool known = false;

		for (int j = 0; j < a->nterms; j++)
		{
			if (a->terms[j] == (b->terms[i] ^ 1))
				return schema->nothing;
			known |= a->terms[j] == b->terms[i];
		}
		if (!known)
			terms[count++] = b->terms[i];
	}
	return node_of_terms(schema, terms, count);
}

void
node_expand(Schema *schema, Node *node)
{
	const Json *narrowed = schema->narrowed;
	const Json *place = schema->build->place;
	Shapes shapes = {schema->whole, KIND_COUNT, 0};

	if (node->stage != NODE_NAMED)
		return;
	node->stage = NODE_EXPANDING;
	schema->narrowed = NULL;
	/* Negations come last: the more that is known, the fewer ways there are to fail a schema. */
	for (int negated = 0; negated <= 1; negated++)
		for (int i = 0; i < node->nterms; i++)
			if (node->terms[i] % 2 == negated)
			{
				Term term = schema->terms.items[node->terms[i] / 2];

				term.negated = negated;
				shapes = apply_term(schema, shapes, term);
			}
	node->shapes = (Shapes){build_keep(schema->build, shapes.items, shapes.count, sizeof(Shape *)),
							shapes.count, 0};
	node->stage = NODE_EXPANDED;
	node->narrowed = schema->narrowed;
	schema->narrowed = narrowed;
	schema->build->place = place;
}

static bool is_empty(Schema *schema, const Shape *shape, int depth);

static bool
node_is_empty(Schema *schema, Node *node, int depth)
{
	/* One term alone is seldom empty, and a deep search must not look like endless reference. */
	if (node != schema->nothing && (node->nterms < 2 || depth == 0 || schema->nesting > 40))
		return false;
	node_expand(schema, node);
	if (node->stage == NODE_EXPANDING)
		return false;
	for (int i = 0; i < node->shapes.count; i++)
		if (!is_empty(schema, node->shapes.items[i], depth - 1))
			return false;
	if (node->narrowed != NULL)
		schema->narrowed = node->narrowed;
	return true;
}

static bool
is_empty(Schema *schema, const Shape *shape, int depth)
{
	const Arrays *arrays = &shape->arrays;
	const Objects *objects = &shape->objects;

	build_spend(schema->build, 4 + (shape->kind == JSON_OBJECT ? objects->nmembers : 0));
	if (shape->kind == JSON_ARRAY)
		for (int i = 0; i < arrays->min && i <= arrays->nprefix; i++)
			if (i < arrays->nprefix
					? node_is_empty(schema, arrays->prefix[i], depth)
					: arrays->hit == NULL && node_is_empty(schema, arrays->rest, depth))
				return true;
	if (shape->kind == JSON_OBJECT)
		for (int i = 0; i < objects->nmembers; i++)
			if (objects->members[i].required &&
				node_is_empty(schema, objects->members[i].value, depth))
				return true;
	return false;
}

bool
shape_is_empty(Schema *schema, const Shape *shape)
{
	return is_empty(schema, shape, EMPTINESS_DEPTH);
}
