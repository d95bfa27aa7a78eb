/*
 * json.c
 *		Builds a Json tree from YAJL's events.
 *
 * Finished values wait on a stack until their container closes, and then move to the arena
 * as one array.
 */
#include "base/json.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "base/buffer.h"

typedef struct Builder
{
	Arena *arena;
	const char *what;
	InferError *err;
	ByteBuffer stack; /* of Json */
	Slice key;		  /* for the next value */
	int depth;
	size_t open_at[JSON_MAX_DEPTH]; /* where on the stack each unclosed container is */
} Builder;

static bool
keep_text(Builder *builder, const void *text, size_t len, Slice *kept)
{
	*kept = (Slice){arena_copy(builder->arena, (Slice){text, len}, builder->err), len};
	return kept->data != NULL;
}

static bool
push(Builder *builder, Json value)
{
	value.key = builder->key;
	builder->key = (Slice){0};
	return buffer_append(&builder->stack, &value, sizeof value, builder->err);
}

static int
on_null(void *builder)
{
	return push(builder, (Json){.kind = JSON_NULL});
}

static int
on_boolean(void *builder, int truth)
{
	return push(builder, (Json){.kind = truth ? JSON_TRUE : JSON_FALSE});
}

static int
on_number(void *builder, const char *text, size_t len)
{
	Json value = {.kind = JSON_NUMBER};

	return keep_text(builder, text, len, &value.text) && push(builder, value);
}

static int
on_string(void *builder, const unsigned char *text, size_t len)
{
	Json value = {.kind = JSON_STRING};

	return keep_text(builder, text, len, &value.text) && push(builder, value);
}

static int
on_key(void *context, const unsigned char *text, size_t len)
{
	Builder *builder = context;

	return keep_text(builder, text, len, &builder->key);
}

static bool
open_container(Builder *builder, JsonKind kind)
{
	if (builder->depth == JSON_MAX_DEPTH)
		return infer_fail(builder->err, INFER_ERR_LIMIT, "%s is nested more than %d levels deep",
						  builder->what, JSON_MAX_DEPTH);
	builder->open_at[builder->depth++] = builder->stack.len / sizeof(Json);
	return push(builder, (Json){.kind = kind});
}

static int
on_object(void *builder)
{
	return open_container(builder, JSON_OBJECT);
}

static int
on_array(void *builder)
{
	return open_container(builder, JSON_ARRAY);
}

static int
on_close(void *context)
{
	Builder *builder = context;
	size_t at = builder->open_at[--builder->depth];
	Json *container = (Json *) builder->stack.data + at;

	container->count = builder->stack.len / sizeof(Json) - at - 1;
	container->items = arena_alloc(builder->arena, container->count, sizeof(Json), builder->err);
	if (container->items == NULL)
		return false;
	memcpy(container->items, container + 1, container->count * sizeof(Json));
	builder->stack.len = (at + 1) * sizeof(Json);
	return true;
}

static void
report_syntax(const Builder *builder, yajl_handle parser, size_t offset)
{
	unsigned char *reason = yajl_get_error(parser, 0, NULL, 0);
	const char *text = reason != NULL ? (const char *) reason : "";

	infer_fail(builder->err, INFER_ERR_CORRUPT, "%s is not valid JSON", builder->what);
	infer_detail(builder->err, "Near byte %zu: %.*s", offset, (int) strcspn(text, "\n"), text);
	yajl_free_error(parser, reason);
}

static bool
build(Builder *builder, Slice text)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_close,
		.yajl_start_array = on_array,
		.yajl_end_array = on_close,
	};
	yajl_handle parser = yajl_alloc(&callbacks, NULL, builder);
	yajl_status status = yajl_parse(parser, (const unsigned char *) text.data, text.len);
	size_t offset = yajl_get_bytes_consumed(parser);

	if (status == yajl_status_ok)
		status = yajl_complete_parse(parser);
	if (status == yajl_status_error)
		report_syntax(builder, parser, offset);
	yajl_free(parser);
	return status == yajl_status_ok;
}

const Json *
json_parse(Slice text, const char *what, Arena *arena, InferError *err)
{
	Builder builder = {.arena = arena, .what = what, .err = err};
	Json *root = NULL;

	if (build(&builder, slice_without_bom(text)) &&
		(root = arena_alloc(arena, 1, sizeof(Json), err)) != NULL)
		memcpy(root, buffer_slice(&builder.stack).data, builder.stack.len);
	buffer_free(&builder.stack);
	return root;
}

bool
json_is_string(const Json *value, const char *string)
{
	return json_is(value, JSON_STRING) && slice_is(value->text, string);
}

const Json *
json_get(const Json *object, const char *key)
{
	if (json_is(object, JSON_OBJECT))
		for (size_t i = object->count; i-- > 0;)
			if (slice_is(object->items[i].key, key))
				return &object->items[i];
	return NULL;
}

bool
json_to_int(const Json *value, int64_t *out)
{
	char *end;
	long long number;

	if (!json_is(value, JSON_NUMBER))
		return false;
	errno = 0;
	number = strtoll(value->text.data, &end, 10);
	if (errno != 0 || *end != '\0')
		return false;
	*out = number;
	return true;
}

bool
json_to_double(const Json *value, double *out)
{
	double number = json_is(value, JSON_NUMBER) ? strtod(value->text.data, NULL) : NAN;

	if (!isfinite(number))
		return false;
	*out = number;
	return true;
}
