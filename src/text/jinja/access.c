/*
 * access.c
 *		a.b, a[b] and a[b:c:d].
 *
 * As in Jinja, a dot tries a method before a key, and brackets try a key before a method.
 */
#include "text/jinja/builtin.h"
#include "text/jinja/interpreter.h"

Value
value_attribute(Context *cx, Value object, Slice name)
{
	const Builtin *method = jinja_find_method(object.kind, name);
	const Value *member = NULL;

	if (method != NULL)
	{
		Value *receiver = jinja_alloc(cx, 1, sizeof *receiver);

		if (receiver == NULL)
			return UNDEFINED;
		*receiver = object;
		return (Value){.kind = VALUE_BUILTIN, .builtin = method, .receiver = receiver};
	}
	if (object.kind == VALUE_UNDEFINED)
		return value_mismatch(cx, object, "an object");
	if (object.kind == VALUE_LOOP)
		return loop_attribute(cx, object.loop, name);
	if (object.kind == VALUE_DICT || object.kind == VALUE_NAMESPACE)
		member = dict_find(cx, object.kind == VALUE_DICT ? object.list : *object.members,
						   value_string(text_untrusted(name)));
	return member != NULL ? *member : value_undefined(name);
}

static Value
characters_between(Context *cx, Text text, int64_t start, int64_t stop)
{
	Text rest = text_part(text, text_offset(cx, text, (size_t) start), text.bytes.len);

	return value_string(text_part(rest, 0, text_offset(cx, rest, (size_t) (stop - start))));
}

Value
value_item(Context *cx, Value object, Value key)
{
	const Value *member;

	if (object.kind == VALUE_UNDEFINED)
		return value_mismatch(cx, object, "an object");
	if (object.kind == VALUE_DICT && (member = dict_find(cx, object.list, key)) != NULL)
		return *member;
	if (value_is_integer(key) && (value_is_array(object) || object.kind == VALUE_STRING))
	{
		int64_t len = (int64_t) value_length(cx, object);
		int64_t at = key.integer < 0 ? key.integer + len : key.integer;

		if (at < 0 || at >= len)
			return UNDEFINED;
		return object.kind == VALUE_STRING ? characters_between(cx, object.text, at, at + 1)
										   : object.list.items[at];
	}
	return key.kind == VALUE_STRING ? value_attribute(cx, object, key.text.bytes) : UNDEFINED;
}

/* Going backward, places run from len - 1 down to -1. */
static int64_t
slice_bound(Context *cx, Value bound, int64_t len, bool backward, bool is_start)
{
	int64_t lowest = backward ? -1 : 0;
	int64_t at;

	if (bound.kind == VALUE_NONE)
		return is_start == backward ? lowest + len : lowest;
	at = value_expect_int(cx, bound);
	return at < 0 ? MAX_OF(at + len, lowest) : MIN_OF(at, lowest + len);
}

static Value
pick_items(Context *cx, Value object, int64_t from, int64_t to, int64_t stride)
{
	List items = value_items(cx, object);
	List picked = {0};
	Text text = {0};

	for (int64_t i = from; (stride > 0 ? i < to : i > to) && !cx->failed; i += stride)
		if (object.kind == VALUE_STRING)
			text_append(cx, &text, items.items[i].text);
		else
			list_append(cx, &picked, items.items[i]);
	return object.kind == VALUE_STRING ? value_string(text) : value_of_list(object.kind, picked);
}

Value
value_slice(Context *cx, Value object, Value start, Value stop, Value step)
{
	int64_t stride = step.kind == VALUE_NONE ? 1 : value_expect_int(cx, step);
	int64_t len;
	int64_t from;
	int64_t to;

	if (!value_is_array(object) && object.kind != VALUE_STRING)
		return value_mismatch(cx, object, "a string or a list to slice");
	if (stride == 0)
		return jinja_fail(cx, "a slice has a step of zero");
	len = (int64_t) value_length(cx, object);
	from = slice_bound(cx, start, len, stride < 0, true);
	to = slice_bound(cx, stop, len, stride < 0, false);
	if (stride == 1 && object.kind == VALUE_STRING)
		return characters_between(cx, object.text, from, MAX_OF(from, to));
	if (stride != 1 || from >= to)
		return pick_items(cx, object, from, to, MIN_OF(stride, len + 1));
	object.list.items += from;
	object.list.count = object.list.capacity = (size_t) (to - from);
	return object;
}
