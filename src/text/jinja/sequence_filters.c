/*
 * sequence_filters.c
 *		The filters that walk a list, a string or a dict.
 */
#include "text/jinja/builtin.h"

/* The variant of filter_select() that keeps what fails the test. */
#define REJECTS 1

static Value
path_step(Text part)
{
	int64_t index = 0;

	for (size_t i = 0; i < part.bytes.len; i++)
	{
		char c = part.bytes.data[i];

		if (c < '0' || c > '9' || index > INT32_MAX)
			return value_string(part);
		index = index * 10 + (c - '0');
	}
	return part.bytes.len > 0 ? value_int(index) : value_string(part);
}

/* Follows a path such as "function.name" or "0".  With no path, the item itself. */
static Value
follow_path(Context *cx, Value item, Value path)
{
	size_t start = 0;
	size_t dot;

	if (path.kind != VALUE_STRING)
		return value_is_unset(path) ? item : value_item(cx, item, path);
	while ((dot = text_find(cx, path.text, start, text_untrusted(slice_of(".")))) != NOT_FOUND &&
		   jinja_step(cx))
	{
		item = value_item(cx, item, path_step(text_part(path.text, start, dot)));
		start = dot + 1;
	}
	return value_item(cx, item, path_step(text_part(path.text, start, path.text.bytes.len)));
}

/* What to order or tell apart each item by.  Shorter than the items only after a failure. */
static List
keys_of(Context *cx, List items, Value path, Value case_sensitive)
{
	List keys = {0};

	for (size_t i = 0; i < items.count && !cx->failed; i++)
	{
		Value key = follow_path(cx, items.items[i], path);

		if (key.kind == VALUE_STRING && !value_is_true(case_sensitive))
			key.text = text_change_case(cx, key.text, LOWER_CASE);
		list_append(cx, &keys, key);
	}
	return keys;
}

static Value
filter_list(Context *cx, const Call *call)
{
	return value_of_list(VALUE_LIST, value_items(cx, call->self));
}

/* The variant is the index: 0 or -1. */
static Value
filter_end(Context *cx, const Call *call)
{
	Value sequence = call->self.kind == VALUE_STRING ? call->self : filter_list(cx, call);

	return value_item(cx, sequence, value_int(call->variant));
}

static Value
filter_reverse(Context *cx, const Call *call)
{
	Value reversed;

	if (call->self.kind == VALUE_STRING)
		return value_slice(cx, call->self, NONE, NONE, value_int(-1));
	reversed = value_slice(cx, filter_list(cx, call), NONE, NONE, value_int(-1));
	reversed.kind = VALUE_GENERATOR;
	return reversed;
}

static Value
filter_join(Context *cx, const Call *call)
{
	List items = value_items(cx, call->self);
	Text separator = value_to_text(cx, call->args[0]);
	Text out = {0};

	for (size_t i = 0; i < items.count && jinja_step(cx); i++)
	{
		if (i > 0)
			text_append(cx, &out, separator);
		text_append(cx, &out, value_to_text(cx, follow_path(cx, items.items[i], call->args[1])));
	}
	return value_string(out);
}

static List
pairs_of(Context *cx, Value dict)
{
	if (dict.kind == VALUE_DICT)
		return dict_pairs(cx, dict.list);
	value_mismatch(cx, dict, "a dict");
	return (List){0};
}

static Value
filter_items(Context *cx, const Call *call)
{
	return value_of_list(VALUE_GENERATOR,
						 call->self.kind == VALUE_UNDEFINED ? (List){0} : pairs_of(cx, call->self));
}

static Value
filter_dictsort(Context *cx, const Call *call)
{
	List pairs = pairs_of(cx, call->self);
	bool by_value = slice_is(value_to_text(cx, call->args[1]).bytes, "value");
	List keys = keys_of(cx, pairs, value_int(by_value), call->args[0]);

	return value_of_list(VALUE_LIST, list_sorted(cx, pairs, keys, value_is_true(call->args[2])));
}

static Value
filter_sort(Context *cx, const Call *call)
{
	List items = value_items(cx, call->self);
	List keys = keys_of(cx, items, call->args[2], call->args[1]);

	return value_of_list(VALUE_LIST, list_sorted(cx, items, keys, value_is_true(call->args[0])));
}

static Value
filter_unique(Context *cx, const Call *call)
{
	List items = value_items(cx, call->self);
	List keys = keys_of(cx, items, call->args[1], call->args[0]);
	List unique = {0};

	for (size_t i = 0; i < keys.count && !cx->failed; i++)
		if (value_compare(cx, OP_NOT_IN, keys.items[i],
						  value_of_list(VALUE_LIST, (List){keys.items, i, i})))
			list_append(cx, &unique, items.items[i]);
	return value_of_list(VALUE_GENERATOR, unique);
}

/* The variant is the operator by which one item beats another. */
static Value
filter_extreme(Context *cx, const Call *call)
{
	List items = value_items(cx, call->self);
	List keys = keys_of(cx, items, call->args[1], call->args[0]);
	size_t best = 0;

	for (size_t i = 1; i < keys.count; i++)
		if (value_compare(cx, (Operator) call->variant, keys.items[i], keys.items[best]))
			best = i;
	return items.count > 0 ? items.items[best] : UNDEFINED;
}

static Value
filter_sum(Context *cx, const Call *call)
{
	List items = value_items(cx, call->self);
	Value sum = call->args[1].kind == VALUE_UNDEFINED ? value_int(0) : call->args[1];

	for (size_t i = 0; i < items.count && jinja_step(cx); i++)
		sum = value_arithmetic(cx, OP_ADD, sum, follow_path(cx, items.items[i], call->args[0]));
	return sum;
}

/* Applies the filter or test that the first argument names, with the arguments after it. */
static Value
apply_named(Context *cx, bool is_test, Value item, Arguments arguments)
{
	Slice name = value_expect_text(cx, arguments.items[0].value).bytes;

	return builtin_apply(cx, is_test ? jinja_find_test(name) : jinja_find_filter(name),
						 is_test ? "test" : "filter", name, item,
						 (Arguments){arguments.items + 1, arguments.count - 1});
}

/* These filters take anything false, even none, for an empty list. */
static List
items_if_any(Context *cx, Value value)
{
	return value_is_true(value) ? value_items(cx, value) : (List){0};
}

static Value
filter_select(Context *cx, const Call *call)
{
	List items = items_if_any(cx, call->self);
	List selected = {0};

	for (size_t i = 0; i < items.count && jinja_step(cx); i++)
	{
		Value verdict = follow_path(cx, items.items[i], call->args[0]);

		if (call->rest.count > 0)
			verdict = apply_named(cx, true, verdict, call->rest);
		if (value_is_true(verdict) != (call->variant == REJECTS))
			list_append(cx, &selected, items.items[i]);
	}
	return value_of_list(VALUE_GENERATOR, selected);
}

static Value
attribute_or_default(Context *cx, const Call *call)
{
	Value found = follow_path(cx, call->self, call->args[0]);

	return found.kind == VALUE_UNDEFINED && !value_is_unset(call->args[1]) ? call->args[1] : found;
}

static Value
filter_map(Context *cx, const Call *call)
{
	static const Builtin by_attribute = {
		"map", attribute_or_default, {"attribute", "default"}, .required = 1};
	bool by_filter = call->rest.count > 0 && call->rest.items[0].keyword.len == 0;
	List items = items_if_any(cx, call->self);
	List mapped = {0};

	for (size_t i = 0; i < items.count && !cx->failed; i++)
		list_append(cx, &mapped,
					by_filter ? apply_named(cx, false, items.items[i], call->rest)
							  : builtin_call(cx, &by_attribute, items.items[i], call->rest));
	return value_of_list(VALUE_GENERATOR, mapped);
}

const Builtin jinja_sequence_filters[] = {
	{"list", .run = filter_list},
	{"first", filter_end, .variant = 0},
	{"last", filter_end, .variant = -1},
	{"reverse", .run = filter_reverse},
	{"join", filter_join, .parameters = {"d", "attribute"}},
	{"items", .run = filter_items},
	{"dictsort", filter_dictsort, .parameters = {"case_sensitive", "by", "reverse"}},
	{"sort", filter_sort, .parameters = {"reverse", "case_sensitive", "attribute"}},
	{"unique", filter_unique, .parameters = {"case_sensitive", "attribute"}},
	{"min", filter_extreme, {"case_sensitive", "attribute"}, .variant = OP_LESS},
	{"max", filter_extreme, {"case_sensitive", "attribute"}, .variant = OP_GREATER},
	{"sum", filter_sum, .parameters = {"attribute", "start"}},
	{"select", filter_select, .takes_rest = true},
	{"reject", filter_select, .takes_rest = true, .variant = REJECTS},
	{"selectattr", filter_select, {"attribute"}, .required = 1, .takes_rest = true},
	{"rejectattr", filter_select, {"attribute"}, 1, .takes_rest = true, .variant = REJECTS},
	{"map", filter_map, .takes_rest = true},
	{0},
};
