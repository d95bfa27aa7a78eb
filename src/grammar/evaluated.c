/*
 * evaluated.c
 *		What "unevaluatedItems" and "unevaluatedProperties" do to a shape.
 *
 * A shape notes which of its items and members some keyword has described.
 */
#include "grammar/schema.h"

static void
settle_arrays(Schema *schema, Arrays *arrays, Node *unevaluated, bool evaluated)
{
	arrays->prefix = build_keep(schema->build, arrays->prefix, arrays->nprefix, sizeof(Node *));
	for (int i = arrays->nevaluated; i < arrays->nprefix; i++)
		arrays->prefix[i] = node_intersect(schema, arrays->prefix[i], unevaluated);
	if (arrays->nevaluated < UNBOUNDED)
	{
		arrays->rest = node_intersect(schema, arrays->rest, unevaluated);
		if (arrays->hit != NULL)
			arrays->hit = node_intersect(schema, arrays->hit, unevaluated);
	}
	arrays->nevaluated = evaluated ? UNBOUNDED : 0;
}

static void
settle_objects(Schema *schema, Objects *objects, Node *unevaluated, bool evaluated)
{
	objects->members =
		build_keep(schema->build, objects->members, objects->nmembers, sizeof(Member));
	objects->extras = build_keep(schema->build, objects->extras, objects->nextras, sizeof(Extra));
	for (Member *member = objects->members; member < objects->members + objects->nmembers; member++)
	{
		if (!member->evaluated)
			member->value = node_intersect(schema, member->value, unevaluated);
		member->evaluated = evaluated;
	}
	for (Extra *extra = objects->extras; extra < objects->extras + objects->nextras; extra++)
	{
		if (!extra->evaluated)
			extra->value = node_intersect(schema, extra->value, unevaluated);
		extra->evaluated = evaluated;
	}
}

static Shape *
settle(Schema *schema, Shape *shape, Node *unevaluated, bool evaluated)
{
	if (shape == NULL || shape->kind < JSON_ARRAY)
		return shape;
	shape = shape_copy(schema, shape);
	if (shape->kind == JSON_ARRAY)
		settle_arrays(schema, &shape->arrays, unevaluated, evaluated);
	else
		settle_objects(schema, &shape->objects, unevaluated, evaluated);
	return shape;
}

Shape *
shape_evaluate_rest(Schema *schema, Shape *shape, const Keywords *keywords)
{
	const Json *keyword =
		keywords
			->of[shape->kind == JSON_ARRAY ? KEY_UNEVALUATED_ITEMS : KEY_UNEVALUATED_PROPERTIES];

	return keyword != NULL ? settle(schema, shape, node_of_schema(schema, keyword), true) : shape;
}

Shape *
shape_as_seen(Schema *schema, Shape *shape)
{
	if (!schema->negating || shape == NULL || shape == schema->whole[shape->kind])
		return shape;
	return settle(schema, shape, schema->anything, false);
}
