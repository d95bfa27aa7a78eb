/*
 * schema.c
 *		Compiles a whole JSON Schema, and says why if no value satisfies it.
 */
#include "grammar/schema.h"

static int
declared_draft(const Json *root)
{
	static const struct
	{
		const char *name;
		int draft;
	} drafts[] = {{"draft-03", 3}, {"draft-04", 4},	  {"draft-06", 6},
				  {"draft-07", 7}, {"2019-09", 2019}, {"2020-12", 2020}};
	const Json *uri = json_get(root, "$schema");

	for (size_t i = 0; json_is(uri, JSON_STRING) && i < COUNT_OF(drafts); i++)
		if (strstr(uri->text.data, drafts[i].name) != NULL)
			return drafts[i].draft;
	return 0;
}

/* A node without values that every value of this one needs, or NULL. */
static const Node *
empty_part(const Node *node)
{
	const Shape *shape = node->shapes.count > 0 ? node->shapes.items[0] : NULL;
	const Node *part = NULL;

	if (shape != NULL && shape->kind == JSON_ARRAY && shape->arrays.min > 0)
		part = shape->arrays.nprefix > 0 ? shape->arrays.prefix[0] : shape->arrays.rest;
	for (int i = 0; shape != NULL && shape->kind == JSON_OBJECT && i < shape->objects.nmembers; i++)
		if (shape->objects.members[i].required &&
			shape->objects.members[i].value->size == UNBOUNDED)
			part = shape->objects.members[i].value;
	return part != NULL && part->size == UNBOUNDED && part->nterms > 0 &&
				   part->stage == NODE_REACHED
			   ? part
			   : NULL;
}

static _Noreturn void
explain_emptiness(Schema *schema, const Node *node)
{
	Build *build = schema->build;
	int depth = 0;

	for (; depth < MAX_NESTING && empty_part(node) != NULL; depth++)
		node = empty_part(node);
	build->place = node->nterms > 0 ? schema->terms.items[node->terms[0] / 2].json : build->root;
	if (depth == MAX_NESTING)
		build_fail(build, INFER_ERR_INVALID_ARGUMENT,
				   "schema requires values that nest without end, or more than %d levels deep",
				   MAX_NESTING);
	if (node->narrowed != NULL)
		keyword_unsupported(schema, node->narrowed, "here without refusing every value");
	build_fail(build, INFER_ERR_INVALID_ARGUMENT,
			   "no value that can be generated satisfies the schema");
}

static Node *
arrays_of(Schema *schema, Node *item)
{
	Node *node = KEEP(schema->build, Node, 1);
	Shape *shape = shape_copy(schema, schema->whole[JSON_ARRAY]);

	shape->arrays.rest = item;
	node->shapes = (Shapes){build_keep(schema->build, &shape, 1, sizeof(Shape *)), 1, 0};
	node->size = node->depth = UNBOUNDED;
	node->stage = NODE_EXPANDED;
	return node;
}

const Node *
schema_compile(Build *build, FormatCache *formats, GrammarSyntax syntax, int *width)
{
	Schema schema = {.build = build,
					 .formats = formats,
					 .draft = declared_draft(build->root),
					 .extracts = syntax != GRAMMAR_JSON_SCHEMA};
	Node *value;
	Node *root;

	if (schema.draft == 3)
		keyword_unsupported(&schema, json_get(build->root, "$schema"), "for draft 3");
	nodes_start(&schema);
	value = node_of_schema(&schema, build->root);
	root = syntax == GRAMMAR_JSON_ITEMS ? arrays_of(&schema, value) : value;
	*width = measure_nodes(&schema, root);
	if (value->size == UNBOUNDED)
		explain_emptiness(&schema, value);
	return root;
}
