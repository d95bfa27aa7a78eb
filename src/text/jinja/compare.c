/*
 * compare.c
 *		Equality, order and membership of values.  Trust plays no part in them.
 */
#include "text/jinja/value.h"

/* Where two arrays first differ, or the length of the shorter. */
static size_t
first_difference(Context *cx, List a, List b)
{
	size_t i = 0;

	while (i < a.count && i < b.count && value_equal(cx, a.items[i], b.items[i]))
		i++;
	return i;
}

static bool
dict_includes(Context *cx, List dict, List part)
{
	for (size_t i = 0; i < part.count; i += 2)
	{
		const Value *found = dict_find(cx, dict, part.items[i]);

		if (found == NULL || !value_equal(cx, *found, part.items[i + 1]))
			return false;
	}
	return true;
}

static bool
containers_equal(Context *cx, Value a, Value b)
{
	bool equal;

	if (a.list.count != b.list.count || !jinja_enter(cx))
		return false;
	equal = a.kind == VALUE_DICT ? dict_includes(cx, a.list, b.list)
								 : first_difference(cx, a.list, b.list) == a.list.count;
	jinja_leave(cx);
	return equal;
}

bool
value_equal(Context *cx, Value a, Value b)
{
	if (!jinja_spend(cx, STEP_COST / 2))
		return false;
	if (value_is_integer(a) && value_is_integer(b))
		return a.integer == b.integer;
	if (value_is_number(a) && value_is_number(b))
		return value_real(a) == value_real(b);
	if (a.kind != b.kind)
		return false;
	if (a.kind == VALUE_STRING)
		return a.text.bytes.len == b.text.bytes.len && jinja_spend(cx, a.text.bytes.len / 4) &&
			   slice_equal(a.text.bytes, b.text.bytes);
	if (value_is_array(a) || a.kind == VALUE_DICT)
		return containers_equal(cx, a, b);
	if (a.kind == VALUE_NAMESPACE)
		return a.members == b.members;
	return value_is_unset(a);
}

static bool
is_less(Context *cx, Value a, Value b)
{
	if (value_is_integer(a) && value_is_integer(b))
		return a.integer < b.integer;
	if (value_is_number(a) && value_is_number(b))
		return value_real(a) < value_real(b);
	if (a.kind == VALUE_STRING && b.kind == VALUE_STRING)
		return jinja_spend(cx, MIN_OF(a.text.bytes.len, b.text.bytes.len) / 4) &&
			   slice_compare(a.text.bytes, b.text.bytes) < 0;
	if (value_is_array(a) && a.kind == b.kind && jinja_enter(cx))
	{
		size_t i = first_difference(cx, a.list, b.list);
		bool less = i < b.list.count &&
					(i == a.list.count || is_less(cx, a.list.items[i], b.list.items[i]));

		jinja_leave(cx);
		return less;
	}
	jinja_fail(cx, "cannot order %s and %s", value_kind_name(a), value_kind_name(b));
	return false;
}

static bool
contains(Context *cx, Value container, Value item)
{
	List items;

	if (container.kind == VALUE_STRING)
		return text_find(cx, container.text, 0, value_expect_text(cx, item)) != NOT_FOUND;
	if (container.kind == VALUE_DICT)
		return dict_find(cx, container.list, item) != NULL;
	items = value_items(cx, container);
	for (size_t i = 0; i < items.count && !cx->failed; i++)
		if (value_equal(cx, items.items[i], item))
			return true;
	return false;
}

bool
value_compare(Context *cx, Operator op, Value a, Value b)
{
	switch (op)
	{
		case OP_EQUAL:
		case OP_NOT_EQUAL:
			return value_equal(cx, a, b) == (op == OP_EQUAL);
		case OP_LESS:
		case OP_LESS_EQUAL:
			return is_less(cx, a, b) || (op == OP_LESS_EQUAL && value_equal(cx, a, b));
		case OP_GREATER:
		case OP_GREATER_EQUAL:
			return is_less(cx, b, a) || (op == OP_GREATER_EQUAL && value_equal(cx, a, b));
		default:
			return contains(cx, b, a) == (op == OP_IN);
	}
}

/* A merge sort, since qsort() is not stable and needs an order that cannot fail. */
static void
sort_places(Context *cx, size_t *places, size_t *spare, size_t count, List keys, bool reverse)
{
	size_t half = count / 2;
	size_t left = 0;
	size_t right = half;

	if (count < 2 || cx->failed)
		return;
	sort_places(cx, places, spare, half, keys, reverse);
	sort_places(cx, places + half, spare, count - half, keys, reverse);
	memcpy(spare, places, half * sizeof *places);
	while (left < half)
	{
		bool right_first = right < count && jinja_step(cx) &&
						   value_compare(cx, reverse ? OP_GREATER : OP_LESS,
										 keys.items[places[right]], keys.items[spare[left]]);
		size_t *next = &places[left + right - half];

		*next = right_first ? places[right++] : spare[left++];
	}
}

List
list_sorted(Context *cx, List items, List keys, bool reverse)
{
	size_t *places = jinja_alloc(cx, 2 * items.count, sizeof *places);
	List sorted = {0};

	if (places == NULL)
		return sorted;
	for (size_t i = 0; i < items.count; i++)
		places[i] = i;
	sort_places(cx, places, places + items.count, items.count, keys, reverse);
	for (size_t i = 0; i < items.count; i++)
		list_append(cx, &sorted, items.items[places[i]]);
	return sorted;
}
