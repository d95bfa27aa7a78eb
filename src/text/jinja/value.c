/*
 * value.c
 *		Making values, and reading them as truths, lengths and sequences.
 */
#include "text/jinja/value.h"

#include <stdlib.h>

#include "text/utf8.h"

static Value
number_from_json(const Json *json)
{
	bool is_integer = strpbrk(json->text.data, ".eE") == NULL;
	int64_t integer;
	Value value;

	if (is_integer && json_to_int(json, &integer))
		return value_int(integer);
	value = value_float(strtod(json->text.data, NULL));
	value.digits = is_integer ? json->text.data : NULL;
	return value;
}

static Value
container_from_json(Context *cx, const Json *json)
{
	bool is_object = json->kind == JSON_OBJECT;
	List list = {.capacity = json->count * (is_object ? 2 : 1)};

	list.items = jinja_alloc(cx, list.capacity, sizeof(Value));
	if (list.items == NULL || !jinja_enter(cx))
		return UNDEFINED;
	for (size_t i = 0; i < json->count; i++)
	{
		if (is_object)
			list.items[list.count++] = value_string(text_untrusted(json->items[i].key));
		list.items[list.count++] = value_from_json(cx, &json->items[i]);
	}
	jinja_leave(cx);
	return value_of_list(is_object ? VALUE_DICT : VALUE_LIST, list);
}

Value
value_from_json(Context *cx, const Json *json)
{
	switch (json->kind)
	{
		case JSON_NULL:
			return NONE;
		case JSON_FALSE:
		case JSON_TRUE:
			return value_bool(json->kind == JSON_TRUE);
		case JSON_NUMBER:
			return number_from_json(json);
		case JSON_STRING:
			return value_string(text_untrusted(json->text));
		default:
			return container_from_json(cx, json);
	}
}

const char *
value_kind_name(Value value)
{
	static const char *const names[] = {
		[VALUE_UNDEFINED] = "an undefined value",
		[VALUE_NONE] = "none",
		[VALUE_BOOL] = "a boolean",
		[VALUE_INT] = "an integer",
		[VALUE_FLOAT] = "a float",
		[VALUE_STRING] = "a string",
		[VALUE_LIST] = "a list",
		[VALUE_TUPLE] = "a tuple",
		[VALUE_GENERATOR] = "a generator",
		[VALUE_DICT] = "a dict",
		[VALUE_NAMESPACE] = "a namespace",
		[VALUE_LOOP] = "a loop",
		[VALUE_MACRO] = "a macro",
		[VALUE_BUILTIN] = "a function",
	};

	return names[value.kind];
}

Value
value_mismatch(Context *cx, Value value, const char *wanted)
{
	if (value.kind == VALUE_UNDEFINED && value.missing.len > 0)
		return jinja_fail(cx, "\"%.*s\" is undefined", SLICE_ARGS(value.missing));
	return jinja_fail(cx, "expected %s, but found %s", wanted, value_kind_name(value));
}

Text
value_expect_text(Context *cx, Value value)
{
	if (value.kind == VALUE_STRING)
		return value.text;
	value_mismatch(cx, value, "a string");
	return text_untrusted(slice_of(""));
}

int64_t
value_expect_int(Context *cx, Value value)
{
	if (value_is_integer(value))
		return value.integer;
	value_mismatch(cx, value, "an integer");
	return 0;
}

bool
value_is_true(Value value)
{
	if (value_is_number(value))
		return value_real(value) != 0;
	if (value.kind == VALUE_STRING)
		return value.text.bytes.len > 0;
	if (value_is_array(value) || value.kind == VALUE_DICT)
		return value.list.count > 0;
	return !value_is_unset(value);
}

size_t
value_length(Context *cx, Value value)
{
	if (value.kind == VALUE_STRING)
		return text_length(cx, value.text);
	if (value_is_array(value))
		return value.list.count;
	if (value.kind == VALUE_DICT)
		return value.list.count / 2;
	if (value.kind != VALUE_UNDEFINED)
		value_mismatch(cx, value, "something with a length");
	return 0;
}

List
value_items(Context *cx, Value value)
{
	List items = {0};

	if (value_is_array(value) || value.kind == VALUE_GENERATOR)
		return value.list;
	if (value.kind == VALUE_DICT)
		for (size_t i = 0; i < value.list.count && !cx->failed; i += 2)
			list_append(cx, &items, value.list.items[i]);
	else if (value.kind == VALUE_STRING)
		for (size_t at = 0, start = 0; at < value.text.bytes.len && !cx->failed; start = at)
		{
			utf8_next(value.text.bytes, &at);
			list_append(cx, &items, value_string(text_part(value.text, start, at)));
		}
	else if (value.kind != VALUE_UNDEFINED)
		value_mismatch(cx, value, "something to loop over");
	return items;
}

void
list_append(Context *cx, List *list, Value item)
{
	if (!jinja_step(cx))
		return;
	if (list->count == list->capacity)
	{
		size_t capacity = MAX_OF(2 * list->count, 4);
		Value *items = jinja_alloc(cx, capacity, sizeof(Value));

		if (items == NULL)
			return;
		if (list->count > 0)
			memcpy(items, list->items, list->count * sizeof(Value));
		*list = (List){items, list->count, capacity};
	}
	list->items[list->count++] = item;
}

/* From the end, because the last of a JSON object's repeated keys is the one that counts. */
Value *
dict_find(Context *cx, List dict, Value key)
{
	for (size_t i = dict.count; i >= 2 && !cx->failed; i -= 2)
		if (value_equal(cx, dict.items[i - 2], key))
			return &dict.items[i - 1];
	return NULL;
}

void
dict_set(Context *cx, List *dict, Value key, Value value)
{
	Value *place = dict_find(cx, *dict, key);

	if (place != NULL)
		*place = value;
	else
	{
		list_append(cx, dict, key);
		list_append(cx, dict, value);
		dict->count -= dict->count % 2; /* a failure must not leave a key alone */
	}
}

List
dict_pairs(Context *cx, List dict)
{
	List pairs = {0};

	for (size_t i = 0; i < dict.count && !cx->failed; i += 2)
		list_append(cx, &pairs, value_of_list(VALUE_TUPLE, (List){dict.items + i, 2, 2}));
	return pairs;
}
