/*
 * json_text.c
 *		Writes JSON as grammars spell it.
 */
#include "cli/json_text.h"

#include "grammar/spelling.h"
#include "text/utf8.h"

static bool
append(ByteBuffer *text, const char *string, InferError *err)
{
	return buffer_append(text, string, strlen(string), err);
}

static bool
append_string(ByteBuffer *text, Slice string, InferError *err)
{
	if (!append(text, "\"", err) || !buffer_reserve(text, string.len * MAX_SPELLING, err))
		return false;
	for (size_t at = 0; at < string.len;)
	{
		int32_t character = utf8_next(string, &at);

		text->len +=
			spell_character(character < 0 ? 0xFFFD : character, true, text->data + text->len);
	}
	return append(text, "\"", err);
}

bool
json_text_append(ByteBuffer *text, const Json *value, InferError *err)
{
	static const char *const openings[] = {"null", "false", "true", NULL, NULL, "[", "{"};
	bool object = value->kind == JSON_OBJECT;

	if (value->kind == JSON_STRING)
		return append_string(text, value->text, err);
	if (!append(text, value->kind == JSON_NUMBER ? value->text.data : openings[value->kind], err))
		return false;
	for (size_t i = 0; i < value->count; i++)
		if ((i > 0 && !append(text, ", ", err)) ||
			(object &&
			 !(append_string(text, value->items[i].key, err) && append(text, ": ", err))) ||
			!json_text_append(text, &value->items[i], err))
			return false;
	return value->kind < JSON_ARRAY || append(text, object ? "}" : "]", err);
}
