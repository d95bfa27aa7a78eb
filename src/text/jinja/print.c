/*
 * print.c
 *		Values as text, in Python's notation or in JSON.  A NULL style means Python's.
 */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "text/jinja/value.h"
#include "text/utf8.h"

#define NUMBER_BYTES 40
#define MAX_FLOAT_DIGITS 17

typedef struct Printer
{
	Context *cx;
	const JsonStyle *json;
	int level;
	Text out;
} Printer;

static void print_value(Printer *printer, Value value);

static void
put(Printer *printer, const char *string)
{
	text_append_string(printer->cx, &printer->out, string);
}

/* The fewest digits that read back as the same number. */
static void
print_finite(Printer *printer, double real)
{
	char number[NUMBER_BYTES];
	int decimals = -1;
	int exponent;

	do
		infer_set_text(number, sizeof number, "%.*e", ++decimals, real);
	while (decimals + 1 < MAX_FLOAT_DIGITS && strtod(number, NULL) != real);
	jinja_spend(printer->cx, (size_t) (decimals + 1) * 16 * STEP_COST);
	exponent = (int) strtol(strchr(number, 'e') + 1, NULL, 10);
	if (exponent >= -4 && exponent < 16)
		infer_set_text(number, sizeof number, "%.*f", MAX_OF(decimals - exponent, 1), real);
	put(printer, number);
}

static void
print_number(Printer *printer, Value value)
{
	char number[NUMBER_BYTES];

	if (value.kind == VALUE_INT)
	{
		infer_set_text(number, sizeof number, "%" PRId64, value.integer);
		put(printer, number);
	}
	else if (value.digits != NULL)
		put(printer, value.digits);
	else if (isfinite(value.real))
		print_finite(printer, value.real);
	else if (isnan(value.real))
		put(printer, printer->json ? "NaN" : "nan");
	else
	{
		put(printer, value.real < 0 ? "-" : "");
		put(printer, printer->json ? "Infinity" : "inf");
	}
}

static bool
needs_escape(const Printer *printer, int32_t character, char quote)
{
	utf8proc_category_t category;

	if (character < 0x7F)
		return character < ' ' || character == quote || character == '\\';
	if (printer->json != NULL)
		return printer->json->ensure_ascii;
	category = utf8proc_category(character);
	return category == UTF8PROC_CATEGORY_CN || category >= UTF8PROC_CATEGORY_ZS;
}

static void
print_escape(Printer *printer, int32_t character)
{
	static const char plain[] = "\\\"'\n\r\t\b\f";
	static const char escaped[] = "\\\"'nrtbf";
	const char *found = character > 0 && character < 0x80 ? strchr(plain, character) : NULL;
	unsigned code = character < 0 ? 0xFFFD : (unsigned) character;
	char escape[16];

	if (found != NULL && (printer->json || (*found != '\b' && *found != '\f')))
		infer_set_text(escape, sizeof escape, "\\%c", escaped[found - plain]);
	else if (code < 0x100 && !printer->json)
		infer_set_text(escape, sizeof escape, "\\x%02x", code);
	else if (code < 0x10000)
		infer_set_text(escape, sizeof escape, "\\u%04x", code);
	else if (printer->json)
		infer_set_text(escape, sizeof escape, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10),
					   0xDC00 + (code & 0x3FF));
	else
		infer_set_text(escape, sizeof escape, "\\U%08x", code);
	jinja_step(printer->cx);
	put(printer, escape);
}

static bool
has_byte(Slice bytes, char byte)
{
	return bytes.len > 0 && memchr(bytes.data, byte, bytes.len) != NULL;
}

static void
print_quoted(Printer *printer, Text text)
{
	const char *quote =
		printer->json || (has_byte(text.bytes, '\'') && !has_byte(text.bytes, '"')) ? "\"" : "'";
	size_t printed = 0;

	put(printer, quote);
	for (size_t at = 0, here = 0; at < text.bytes.len && !printer->cx->failed; here = at)
	{
		int32_t character = utf8_next(text.bytes, &at);

		if (!needs_escape(printer, character, *quote))
			continue;
		text_append(printer->cx, &printer->out, text_part(text, printed, here));
		print_escape(printer, character);
		printed = at;
	}
	text_append(printer->cx, &printer->out, text_part(text, printed, text.bytes.len));
	put(printer, quote);
}

static void
break_line(Printer *printer)
{
	if (printer->json == NULL || !printer->json->multiline)
		return;
	put(printer, "\n");
	for (int i = 0; i < printer->level && jinja_spend(printer->cx, 1); i++)
		text_append(printer->cx, &printer->out, printer->json->indent);
}

static void
print_member(Printer *printer, Value key, Value value)
{
	bool add_quotes = printer->json != NULL && key.kind != VALUE_STRING;

	if (add_quotes && !value_is_number(key) && key.kind != VALUE_NONE)
		value_mismatch(printer->cx, key, "a key that JSON can hold");
	put(printer, add_quotes ? "\"" : "");
	print_value(printer, key);
	put(printer, add_quotes ? "\"" : "");
	text_append(printer->cx, &printer->out,
				printer->json ? printer->json->colon : text_untrusted(slice_of(": ")));
	print_value(printer, value);
}

static void
print_container(Printer *printer, Value container)
{
	Context *cx = printer->cx;
	bool is_dict = container.kind == VALUE_DICT;
	bool is_tuple = container.kind == VALUE_TUPLE && printer->json == NULL;
	List items = is_dict ? dict_pairs(cx, container.list) : container.list;

	if (is_dict && printer->json != NULL && printer->json->sort_keys)
		items = list_sorted(cx, items, value_items(cx, container), false);
	put(printer, is_dict ? "{" : is_tuple ? "(" : "[");
	printer->level++;
	for (size_t i = 0; i < items.count && !cx->failed; i++)
	{
		if (i > 0)
			text_append(cx, &printer->out,
						printer->json ? printer->json->comma : text_untrusted(slice_of(", ")));
		break_line(printer);
		if (is_dict)
			print_member(printer, items.items[i].list.items[0], items.items[i].list.items[1]);
		else
			print_value(printer, items.items[i]);
	}
	printer->level--;
	if (items.count > 0)
		break_line(printer);
	put(printer, is_dict ? "}" : !is_tuple ? "]" : items.count == 1 ? ",)" : ")");
}

static void
print_value(Printer *printer, Value value)
{
	bool json = printer->json != NULL;

	if (!jinja_enter(printer->cx))
		return;
	if (value.kind == VALUE_NONE)
		put(printer, json ? "null" : "None");
	else if (value.kind == VALUE_BOOL && value.integer)
		put(printer, json ? "true" : "True");
	else if (value.kind == VALUE_BOOL)
		put(printer, json ? "false" : "False");
	else if (value_is_number(value))
		print_number(printer, value);
	else if (value.kind == VALUE_STRING)
		print_quoted(printer, value.text);
	else if (value_is_array(value) || value.kind == VALUE_DICT)
		print_container(printer, value);
	else if (json)
		value_mismatch(printer->cx, value, "something that JSON can hold");
	else if (value.kind == VALUE_UNDEFINED)
		put(printer, "Undefined");
	else
		jinja_refuse(printer->cx, "%s as text", value_kind_name(value));
	jinja_leave(printer->cx);
}

Text
value_to_json(Context *cx, Value value, const JsonStyle *style)
{
	Printer printer = {.cx = cx, .json = style};

	print_value(&printer, value);
	return printer.out;
}

Text
value_to_text(Context *cx, Value value)
{
	Printer printer = {.cx = cx};

	if (value.kind == VALUE_STRING)
		return value.text;
	if (value.kind != VALUE_UNDEFINED)
		print_value(&printer, value);
	return printer.out;
}
