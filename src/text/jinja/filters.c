/*
 * filters.c
 *		The filters that work on a single value.
 */
#include <math.h>
#include <stdlib.h>

#include "text/jinja/builtin.h"

#define MAX_NUMBER_BYTES 64

static Value
filter_default(Context *cx, const Call *call)
{
	Value fallback = call->args[0];

	if (value_is_true(call->args[1]) ? value_is_true(call->self)
									 : call->self.kind != VALUE_UNDEFINED)
		return call->self;
	return fallback.kind == VALUE_UNDEFINED && fallback.missing.len == 0 ? value_string((Text){0})
																		 : fallback;
}

static Value
filter_string(Context *cx, const Call *call)
{
	return value_string(value_to_text(cx, call->self));
}

static Value
filter_length(Context *cx, const Call *call)
{
	return value_int((int64_t) value_length(cx, call->self));
}

/* A number, or a string that spells one in decimal, as a number.  Anything else is NONE. */
static Value
read_number(Context *cx, Value value)
{
	char digits[MAX_NUMBER_BYTES] = {0};
	Slice bytes;
	char *end;
	Value number;

	if (value_is_number(value))
		return value;
	if (value.kind == VALUE_UNDEFINED)
		return value_mismatch(cx, value, "a number");
	if (value.kind != VALUE_STRING)
		return NONE;
	bytes = text_strip(cx, value.text, NULL, BOTH_SIDES).bytes;
	if (bytes.len == 0 || bytes.len >= sizeof digits)
		return NONE;
	memcpy(digits, bytes.data, bytes.len);
	if (strspn(digits, "+-0123456789.eE") < bytes.len)
		return NONE;
	number = value_int(strtoll(digits, &end, 10));
	if (*end != '\0' || number.integer == INT64_MAX || number.integer == INT64_MIN)
		number = value_float(strtod(digits, &end));
	return *end == '\0' ? number : NONE;
}

static Value
filter_int(Context *cx, const Call *call)
{
	Value number = read_number(cx, call->self);

	if (value_is_integer(number))
		return value_int(number.integer);
	if (number.kind != VALUE_FLOAT)
		return call->args[0].kind == VALUE_UNDEFINED ? value_int(0) : call->args[0];
	if (fabs(number.real) < 0x1p63)
		return value_int((int64_t) number.real);
	jinja_set_error(cx, INFER_ERR_LIMIT, "computes an integer of more than 64 bits");
	return UNDEFINED;
}

static Value
filter_float(Context *cx, const Call *call)
{
	Value number = read_number(cx, call->self);

	if (value_is_number(number))
		return value_float(value_real(number));
	return call->args[0].kind == VALUE_UNDEFINED ? value_float(0) : call->args[0];
}

static Value
filter_abs(Context *cx, const Call *call)
{
	if (!value_is_number(call->self))
		return value_mismatch(cx, call->self, "a number");
	return value_arithmetic(cx, OP_MULTIPLY, call->self,
							value_int(signbit(value_real(call->self)) ? -1 : 1));
}

/* An indentation is a string, or a number of spaces. */
static Text
indentation(Context *cx, Value width)
{
	Value space = value_string(text_untrusted(slice_of(" ")));

	if (width.kind != VALUE_STRING)
		width = value_arithmetic(cx, OP_MULTIPLY, space, width);
	return value_expect_text(cx, width);
}

static Value
filter_indent(Context *cx, const Call *call)
{
	Text indent = indentation(cx, value_is_unset(call->args[0]) ? value_int(4) : call->args[0]);
	Text text = value_expect_text(cx, call->self);
	Text out = value_is_true(call->args[1]) ? indent : (Text){0};
	size_t start = 0;
	size_t end;

	while ((end = text_find(cx, text, start, text_untrusted(slice_of("\n")))) != NOT_FOUND &&
		   jinja_step(cx))
	{
		text_append(cx, &out, text_part(text, start, end + 1));
		start = end + 1;
		if (value_is_true(call->args[2]) ||
			(start < text.bytes.len && text.bytes.data[start] != '\n'))
			text_append(cx, &out, indent);
	}
	text_append(cx, &out, text_part(text, start, text.bytes.len));
	return value_string(out);
}

/* Hugging Face's, which unlike Jinja's keeps the order of keys and escapes no HTML. */
static Value
filter_tojson(Context *cx, const Call *call)
{
	bool multiline = !value_is_unset(call->args[1]);
	JsonStyle style = {
		.ensure_ascii = value_is_true(call->args[0]),
		.sort_keys = value_is_true(call->args[3]),
		.multiline = multiline,
		.indent = multiline ? indentation(cx, call->args[1]) : text_untrusted(slice_of("")),
		.comma = text_untrusted(slice_of(multiline ? "," : ", ")),
		.colon = text_untrusted(slice_of(": ")),
	};

	if (!value_is_unset(call->args[2]))
	{
		List separators = value_items(cx, call->args[2]);

		if (separators.count != 2)
			return jinja_fail(cx, "\"tojson\" needs two separators");
		style.comma = value_expect_text(cx, separators.items[0]);
		style.colon = value_expect_text(cx, separators.items[1]);
	}
	return value_string(value_to_json(cx, call->self, &style));
}

const Builtin *
jinja_find_filter(Slice name)
{
	static const Builtin filters[] = {
		{"default", filter_default, .parameters = {"default_value", "boolean"}},
		{"d", filter_default, .parameters = {"default_value", "boolean"}},
		{"string", .run = filter_string},
		{"safe", .run = filter_string},
		{"length", .run = filter_length},
		{"count", .run = filter_length},
		{"int", filter_int, .parameters = {"default"}},
		{"float", filter_float, .parameters = {"default"}},
		{"abs", .run = filter_abs},
		{"trim", string_strip, {"chars"}, .variant = BOTH_SIDES},
		{"lower", string_change_case, .variant = LOWER_CASE},
		{"upper", string_change_case, .variant = UPPER_CASE},
		{"capitalize", string_change_case, .variant = FIRST_UPPER},
		{"title", string_change_case, .variant = WORDS_UPPER},
		{"replace", string_replace, {"old", "new", "count"}, .required = 2},
		{"indent", filter_indent, .parameters = {"width", "first", "blank"}},
		{"tojson", filter_tojson,
		 .parameters = {"ensure_ascii", "indent", "separators", "sort_keys"}},
		{0},
	};
	const Builtin *filter = builtin_find(filters, name);

	return filter != NULL ? filter : builtin_find(jinja_sequence_filters, name);
}
