/*
 * references.c
 *		Resolves "$ref" within one document, by its identifiers, anchors and JSON Pointers.
 */
#include <ctype.h>
#include <stdlib.h>

#include "grammar/schema.h"

/* A schema with an identifier of its own, or the root. */
typedef struct Resource
{
	Slice uri;
	const Json *json;
} Resource;

typedef struct Anchor
{
	Slice name;
	int resource;
	const Json *json;
	bool dynamic;
} Anchor;

typedef struct Reference
{
	int resource;
	const Json *target; /* once it is known */
} Reference;

struct References
{
	VECTOR(Resource) resources;
	VECTOR(Anchor) anchors;
	Numbering keywords;
	VECTOR(Reference) references; /* of each keyword */
	int nrecursive_anchors;
};

static Slice
before(Slice text, char end)
{
	const char *found = memchr(text.data, end, text.len);

	return (Slice){text.data, found != NULL ? (size_t) (found - text.data) : text.len};
}

static Slice
after(Slice text, char end)
{
	size_t skipped = MIN_OF(before(text, end).len + 1, text.len);

	return (Slice){text.data + skipped, text.len - skipped};
}

/* The length of a URI's scheme with its colon, or 0. */
static size_t
scheme_length(Slice uri)
{
	size_t len = before(uri, ':').len;

	return len < before(uri, '/').len ? len + 1 : 0;
}

/* The length of a URI's scheme and authority. */
static size_t
origin_length(Slice uri)
{
	size_t len = scheme_length(uri);

	if (slice_starts_with((Slice){uri.data + len, uri.len - len}, slice_of("//")))
		len += 2 + before((Slice){uri.data + len + 2, uri.len - len - 2}, '/').len;
	return len;
}

static size_t
folder_length(Slice uri, size_t len)
{
	size_t origin = origin_length(uri);

	while (len > origin && uri.data[len - 1] != '/')
		len--;
	return len;
}

/* Neither has a fragment. */
static Slice
resolve_uri(Build *build, Slice base, Slice relative)
{
	size_t kept = folder_length(base, base.len);
	bool slash;
	char *uri;

	if (relative.len == 0 || scheme_length(relative) > 0)
		return relative.len == 0 ? base : relative;
	if (relative.data[0] == '/')
		kept =
			slice_starts_with(relative, slice_of("//")) ? scheme_length(base) : origin_length(base);
	while (slice_starts_with(relative, slice_of("./")) ||
		   slice_starts_with(relative, slice_of("../")))
	{
		build_spend(build, (int64_t) base.len);
		if (relative.data[1] == '.' && kept > origin_length(base) + 1)
			kept = folder_length(base, kept - 1);
		relative = after(relative, '/');
	}
	slash = kept > scheme_length(base) && base.data[kept - 1] != '/' &&
			!slice_starts_with(relative, slice_of("/"));
	uri = SCRATCH(build, char, kept + slash + relative.len + 1);
	memcpy(uri, base.data, kept);
	uri[kept] = '/';
	memcpy(uri + kept + slash, relative.data, relative.len);
	return (Slice){uri, kept + slash + relative.len};
}

static int
number_keyword(Schema *schema, const Json *keyword, int resource)
{
	References *index = schema->references;
	int32_t address[2] = {0};
	int number;

	memcpy(address, &keyword, sizeof(const Json *));
	number = number_list(schema->build, &index->keywords, address, 2);
	if (number == index->references.count)
		PUSH(schema->build, index->references, (Reference){resource, NULL});
	return number;
}

static void
add_anchor(Schema *schema, Slice name, int resource, const Json *json, bool dynamic)
{
	if (name.len > 0)
		PUSH(schema->build, schema->references->anchors, (Anchor){name, resource, json, dynamic});
}

/* Returns the resource that the schema's keywords belong to. */
static int
index_identifier(Schema *schema, const Json *json, int resource)
{
	References *index = schema->references;
	const Json *id = json_get(json, schema->draft == 4 ? "id" : "$id");
	Slice base = index->resources.items[resource].uri;
	bool replaced = schema->draft != 0 && schema->draft < 2019 && json != schema->build->root &&
					json_get(json, "$ref") != NULL;

	if (id == NULL && (json == schema->build->root || schema->draft == 0) &&
		json_is(json_get(json, "id"), JSON_STRING) &&
		(json == schema->build->root || json_get(json, "id")->text.data[0] == '#'))
		id = json_get(json, "id");
	if (id == NULL || id->kind != JSON_STRING || replaced)
		return resource;
	if (before(id->text, '#').len > 0)
		resource = PUSH(schema->build, index->resources,
						(Resource){resolve_uri(schema->build, base, before(id->text, '#')), json});
	add_anchor(schema, after(id->text, '#'), resource, json, false);
	return resource;
}

static bool
is_one_of(Slice key, const char *const *names)
{
	while (*names != NULL && !slice_is(key, *names))
		names++;
	return *names != NULL;
}

/* A reference may point anywhere, so whatever is not plainly data is taken for a schema. */
static void
index_schema(Schema *schema, const Json *json, int resource)
{
	static const char *const data[] = {"const", "enum", "default", "examples", NULL};
	static const char *const maps[] = {"properties",   "patternProperties", "definitions", "$defs",
									   "dependencies", "dependentSchemas",	NULL};

	build_spend(schema->build, 20 * (int64_t) json->count);
	resource = index_identifier(schema, json, resource);
	for (size_t i = 0; i < json->count; i++)
	{
		const Json *value = &json->items[i];

		if (value->key.len > 0 && value->key.data[0] == '$' && value->count == 0)
		{
			if (slice_is(value->key, "$anchor") || slice_is(value->key, "$dynamicAnchor"))
				add_anchor(schema, value->text, resource, json, value->key.data[1] == 'd');
			else if (slice_is(value->key, "$recursiveAnchor"))
				schema->references->nrecursive_anchors += value->kind == JSON_TRUE;
			else
				number_keyword(schema, value, resource);
		}
		else if (value->count > 0 && is_one_of(value->key, maps))
			for (size_t j = 0; j < value->count; j++)
				index_schema(schema, &value->items[j], resource);
		else if (value->count > 0 && !is_one_of(value->key, data))
			index_schema(schema, value, resource);
	}
}

static Slice
percent_decode(Build *build, Slice text)
{
	char *decoded = SCRATCH(build, char, text.len);
	size_t len = 0;

	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] == '%' && i + 2 < text.len && isxdigit((uint8_t) text.data[i + 1]) &&
			isxdigit((uint8_t) text.data[i + 2]))
		{
			decoded[len++] =
				(char) strtol((char[]){text.data[i + 1], text.data[i + 2], 0}, NULL, 16);
			i += 2;
		}
		else
			decoded[len++] = text.data[i];
	return (Slice){decoded, len};
}

static const Json *
follow_step(Build *build, const Json *json, Slice step)
{
	char *name = SCRATCH(build, char, step.len + 1);
	size_t len = 0;

	for (size_t i = 0; i < step.len; i++)
		if (step.data[i] == '~' && i + 1 < step.len)
			name[len++] = step.data[++i] == '1' ? '/' : '~';
		else
			name[len++] = step.data[i];
	if (json->kind == JSON_ARRAY && len > 0 && strspn(name, "0123456789") == len)
		return strtoul(name, NULL, 10) < json->count ? &json->items[strtoul(name, NULL, 10)] : NULL;
	build_spend(build, (int64_t) json->count);
	for (size_t i = json->count; json->kind == JSON_OBJECT && i-- > 0;)
		if (slice_equal(json->items[i].key, (Slice){name, len}))
			return &json->items[i];
	return NULL;
}

static const Json *
follow_pointer(Build *build, const Json *json, Slice pointer)
{
	while (json != NULL && pointer.len > 0)
	{
		Slice step = before(after(pointer, '/'), '/');

		json = follow_step(build, json, step);
		pointer = (Slice){step.data + step.len, pointer.len - step.len - 1};
	}
	return json;
}

/*
 * A dynamic anchor gives way to the outermost one of its name on the way here.  That is certain if
 * the root has one, or if there is no other.
 */
static const Json *
outermost_anchor(Schema *schema, const Json *keyword, const Anchor *found)
{
	const References *index = schema->references;
	int rivals = 0;

	for (const Anchor *other = index->anchors.items;
		 other < index->anchors.items + index->anchors.count; other++)
		if (other->dynamic && slice_equal(other->name, found->name))
		{
			if (index->resources.items[other->resource].json == schema->build->root)
				return other->json;
			rivals += other != found;
		}
	if (rivals > 0)
		keyword_unsupported(schema, keyword, "when its target depends on the way to it");
	return found->json;
}

static const Json *
find_in_resource(Schema *schema, const Json *keyword, int resource, Slice fragment)
{
	const References *index = schema->references;

	if (fragment.len == 0 || fragment.data[0] == '/')
		return follow_pointer(schema->build, index->resources.items[resource].json, fragment);
	build_spend(schema->build, 2 * (int64_t) index->anchors.count);
	for (int i = 0; i < index->anchors.count; i++)
	{
		const Anchor *anchor = &index->anchors.items[i];

		if (anchor->resource == resource && slice_equal(anchor->name, fragment))
			return anchor->dynamic && slice_is(keyword->key, "$dynamicRef")
					   ? outermost_anchor(schema, keyword, anchor)
					   : anchor->json;
	}
	return NULL;
}

static const Json *
resolve(Schema *schema, const Json *keyword, int resource)
{
	Build *build = schema->build;
	const References *index = schema->references;
	Slice address = before(keyword->text, '#');
	Slice uri = resolve_uri(build, index->resources.items[resource].uri, address);
	Slice fragment = percent_decode(build, after(keyword->text, '#'));
	const Json *target;

	if (slice_is(keyword->key, "$recursiveRef") && index->nrecursive_anchors > 1)
		keyword_unsupported(schema, keyword, "when its target depends on the way to it");
	build->place = keyword;
	build_spend(build, address.len > 0 ? 3 * (int64_t) index->resources.count : 0);
	for (resource = address.len > 0 ? 0 : resource;
		 !slice_equal(index->resources.items[resource].uri, uri);)
		if (++resource == index->resources.count)
			build_fail(build, INFER_ERR_UNSUPPORTED,
					   "cannot follow schema reference \"%.*s\" to another document",
					   SLICE_ARGS(keyword->text));
	target = find_in_resource(schema, keyword, resource, fragment);
	if (target == NULL)
		build_fail(build, INFER_ERR_INVALID_ARGUMENT, "schema reference \"%.*s\" points to nothing",
				   SLICE_ARGS(keyword->text));
	return target;
}

const Json *
reference_target(Schema *schema, const Json *keyword)
{
	Reference *reference;
	int number;

	if (schema->references == NULL)
	{
		schema->references = SCRATCH(schema->build, References, 1);
		PUSH(schema->build, schema->references->resources,
			 (Resource){slice_of(""), schema->build->root});
		index_schema(schema, schema->build->root, 0);
	}
	number = number_keyword(schema, keyword, 0);
	reference = &schema->references->references.items[number];
	if (reference->target == NULL)
		reference->target = resolve(schema, keyword, reference->resource);
	return reference->target;
}

bool
reference_hides_keywords(const Schema *schema, const Keywords *keywords)
{
	return keywords->of[KEY_REF] != NULL && keywords->count > 1 && schema->draft != 0 &&
		   schema->draft < 2019;
}
