/*
 * methods.c
 *		The methods of strings, dicts and loops.  Hugging Face's sandbox forbids those that mutate.
 */
#include "text/jinja/builtin.h"
#include "text/jinja/interpreter.h"
#include "text/utf8.h"

Value
string_strip(Context *cx, const Call *call)
{
	bool is_given = !value_is_unset(call->args[0]);
	Text characters = is_given ? value_expect_text(cx, call->args[0]) : (Text){0};

	return value_string(text_strip(cx, value_to_text(cx, call->self), is_given ? &characters : NULL,
								   (Sides) call->variant));
}

Value
string_change_case(Context *cx, const Call *call)
{
	return value_string(
		text_change_case(cx, value_to_text(cx, call->self), (LetterCase) call->variant));
}

/* How many times to split or replace.  A negative number wraps around to more than enough. */
static uint64_t
most_times(Context *cx, Value count)
{
	return value_is_unset(count) ? UINT64_MAX : (uint64_t) value_expect_int(cx, count);
}

Value
string_replace(Context *cx, const Call *call)
{
	Text text = value_to_text(cx, call->self);
	Text old = value_to_text(cx, call->args[0]);
	Text replacement = value_to_text(cx, call->args[1]);
	Text out = {0};
	size_t copied = 0;
	size_t from = 0;

	for (uint64_t left = most_times(cx, call->args[2]); left > 0 && jinja_step(cx); left--)
	{
		size_t found = text_find(cx, text, from, old);

		if (found == NOT_FOUND)
			break;
		text_append(cx, &out, text_part(text, copied, found));
		text_append(cx, &out, replacement);
		from = copied = found + old.bytes.len;
		if (from == text.bytes.len)
			break;
		/* The empty string is found between every two characters. */
		if (old.bytes.len == 0)
			utf8_next(text.bytes, &from);
	}
	text_append(cx, &out, text_part(text, copied, text.bytes.len));
	return value_string(out);
}

static size_t
find_space(Context *cx, Text text)
{
	size_t start = 0;

	for (size_t at = 0; at < text.bytes.len && !text_is_space(utf8_next(text.bytes, &at));)
		start = at;
	jinja_spend(cx, start);
	return start < text.bytes.len ? start : NOT_FOUND;
}

static Value
string_split(Context *cx, const Call *call)
{
	bool at_spaces = value_is_unset(call->args[0]);
	Text separator = at_spaces ? (Text){0} : value_expect_text(cx, call->args[0]);
	Text rest = call->self.text;
	List parts = {0};

	if (!at_spaces && separator.bytes.len == 0)
		return jinja_fail(cx, "cannot split at an empty string");
	for (uint64_t left = most_times(cx, call->args[1]); !cx->failed; left--)
	{
		size_t found = NOT_FOUND;

		if (at_spaces)
			rest = text_strip(cx, rest, NULL, LEFT_SIDE);
		if (left > 0)
			found = at_spaces ? find_space(cx, rest) : text_find(cx, rest, 0, separator);
		if (found == NOT_FOUND)
			break;
		list_append(cx, &parts, value_string(text_part(rest, 0, found)));
		rest = text_part(rest, found + separator.bytes.len, rest.bytes.len);
	}
	if (!at_spaces || rest.bytes.len > 0)
		list_append(cx, &parts, value_string(rest));
	return value_of_list(VALUE_LIST, parts);
}

static Value
string_has_end(Context *cx, const Call *call)
{
	Text text = call->self.text;
	Value given = call->args[0];
	List choices = given.kind == VALUE_TUPLE ? given.list : (List){&given, 1, 1};

	for (size_t i = 0; i < choices.count && jinja_step(cx); i++)
	{
		size_t len = value_expect_text(cx, choices.items[i]).bytes.len;
		size_t start = call->variant == LEFT_SIDE ? 0 : text.bytes.len - len;

		if (len <= text.bytes.len &&
			value_equal(cx, value_string(text_part(text, start, start + len)), choices.items[i]))
			return value_bool(true);
	}
	return value_bool(false);
}

static Value
string_find(Context *cx, const Call *call)
{
	size_t found = text_find(cx, call->self.text, 0, value_expect_text(cx, call->args[0]));

	if (found == NOT_FOUND)
		return value_int(-1);
	return value_int((int64_t) text_length(cx, text_part(call->self.text, 0, found)));
}

static Value
string_join(Context *cx, const Call *call)
{
	List parts = value_items(cx, call->args[0]);
	Text out = {0};

	for (size_t i = 0; i < parts.count && jinja_step(cx); i++)
	{
		if (i > 0)
			text_append(cx, &out, call->self.text);
		text_append(cx, &out, value_expect_text(cx, parts.items[i]));
	}
	return value_string(out);
}

/* A field is empty, one digit or a keyword. */
static Value
format_field(Context *cx, Arguments arguments, Slice field, int *next)
{
	int position = field.len == 0 ? (*next)++ : field.len == 1 ? field.data[0] - '0' : -1;

	for (int i = 0; i < arguments.count; i++)
		if (arguments.items[i].keyword.len == 0 ? i == position
												: slice_equal(arguments.items[i].keyword, field))
			return arguments.items[i].value;
	return jinja_refuse(cx, "format field \"{%.*s}\"", SLICE_ARGS(field));
}

static Value
string_format(Context *cx, const Call *call)
{
	Text format = call->self.text;
	Slice bytes = format.bytes;
	Text out = {0};
	size_t copied = 0;
	int next = 0;

	for (size_t at = 0; at < bytes.len && jinja_spend(cx, 1); at++)
	{
		char c = bytes.data[at];
		size_t end = at + 1;

		if (c != '{' && c != '}')
			continue;
		text_append(cx, &out, text_part(format, copied, at));
		if (end < bytes.len && bytes.data[end] == c)
		{
			copied = ++at;
			continue;
		}
		end = text_find(cx, format, at, text_untrusted(slice_of("}")));
		if (c == '}' || end == NOT_FOUND)
			return jinja_fail(cx, "a format has a single \"%c\"", c);
		text_append(cx, &out,
					value_to_text(cx, format_field(cx, call->rest,
												   text_part(format, at + 1, end).bytes, &next)));
		at = end;
		copied = end + 1;
	}
	text_append(cx, &out, text_part(format, copied, bytes.len));
	return value_string(out);
}

static Value
dict_get(Context *cx, const Call *call)
{
	const Value *found = dict_find(cx, call->self.list, call->args[0]);

	if (found != NULL)
		return *found;
	return call->args[1].kind == VALUE_UNDEFINED ? NONE : call->args[1];
}

static Value
dict_items(Context *cx, const Call *call)
{
	return value_of_list(VALUE_LIST, dict_pairs(cx, call->self.list));
}

/* The keys if the variant is 0, and the values if it is 1. */
static Value
dict_column(Context *cx, const Call *call)
{
	List column = {0};

	for (size_t i = (size_t) call->variant; i < call->self.list.count; i += 2)
		list_append(cx, &column, call->self.list.items[i]);
	return value_of_list(VALUE_LIST, column);
}

static Value
loop_cycle(Context *cx, const Call *call)
{
	if (call->rest.count == 0)
		return jinja_fail(cx, "\"cycle\" needs an argument");
	return call->rest.items[call->self.loop->index % (size_t) call->rest.count].value;
}

const Builtin *
jinja_find_method(ValueKind kind, Slice name)
{
	static const Builtin of_string[] = {
		{"strip", string_strip, {"chars"}, .variant = BOTH_SIDES},
		{"lstrip", string_strip, {"chars"}, .variant = LEFT_SIDE},
		{"rstrip", string_strip, {"chars"}, .variant = RIGHT_SIDE},
		{"startswith", string_has_end, {"prefix"}, .required = 1, .variant = LEFT_SIDE},
		{"endswith", string_has_end, {"suffix"}, .required = 1, .variant = RIGHT_SIDE},
		{"lower", string_change_case, .variant = LOWER_CASE},
		{"upper", string_change_case, .variant = UPPER_CASE},
		{"capitalize", string_change_case, .variant = FIRST_UPPER},
		{"title", string_change_case, .variant = LETTERS_UPPER},
		{"split", string_split, .parameters = {"sep", "maxsplit"}},
		{"replace", string_replace, {"old", "new", "count"}, .required = 2},
		{"find", string_find, {"sub"}, .required = 1},
		{"join", string_join, {"iterable"}, .required = 1},
		{"format", string_format, .takes_rest = true},
		{0},
	};
	static const Builtin of_dict[] = {
		{"get", dict_get, {"key", "default"}, .required = 1},
		{"items", .run = dict_items},
		{"keys", dict_column, .variant = 0},
		{"values", dict_column, .variant = 1},
		{0},
	};
	static const Builtin of_loop[] = {{"cycle", loop_cycle, .takes_rest = true}, {0}};

	if (kind == VALUE_STRING)
		return builtin_find(of_string, name);
	if (kind == VALUE_DICT)
		return builtin_find(of_dict, name);
	return kind == VALUE_LOOP ? builtin_find(of_loop, name) : NULL;
}
