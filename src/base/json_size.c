/*
 * json_size.c
 *		Counts the values and the levels of JSON text, without allocating.
 */
#include "base/json_size.h"

#include "base/json.h"

/* In a tree a value may take a hundred times the bytes of its text. */
#define MAX_VALUES 500000

typedef struct JsonSize
{
	size_t values;
	long depth;
} JsonSize;

/* Returns the place of the closing quote, or one past the text. */
static size_t
skip_string(Slice text, size_t at)
{
	for (at++; at < text.len && text.data[at] != '"'; at++)
		at += text.data[at] == '\\';
	return at;
}

/* Each value but the outermost is the first in its container, or follows a comma. */
static JsonSize
measure(Slice text)
{
	JsonSize size = {.values = 1};
	bool just_opened = false;
	long depth = 0;

	for (size_t at = 0; at < text.len; at++)
	{
		char byte = text.data[at];
		bool closes = byte == ']' || byte == '}';

		if ((unsigned char) byte <= ' ')
			continue;
		size.values += byte == ',' || (just_opened && !closes);
		just_opened = byte == '[' || byte == '{';
		depth += (long) just_opened - (long) closes;
		size.depth = MAX_OF(size.depth, depth);
		if (byte == '"')
			at = skip_string(text, at);
	}
	return size;
}

bool
json_check_size(Slice text, const char *what, InferError *err)
{
	JsonSize size = measure(text);

	if (size.depth > JSON_MAX_DEPTH)
	{
		infer_fail(err, INFER_ERR_LIMIT, "%s is nested more than %d levels deep", what,
				   JSON_MAX_DEPTH);
		infer_detail(err, "It has %ld.", size.depth);
		return infer_hint(err, "Flatten it.");
	}
	if (size.values <= MAX_VALUES)
		return true;
	infer_fail(err, INFER_ERR_LIMIT, "%s has more than %d JSON values", what, MAX_VALUES);
	infer_detail(err, "It has %zu.", size.values);
	return infer_hint(err, "Leave out what the model does not need.");
}
