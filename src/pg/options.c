/*
 * options.c
 *		Reads a jsonb object of options by a table.  An unknown key or a wrong type is an error.
 */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "base/slice.h"
#include "pg/options.h"

#define QUOTED_CHARACTERS 60

/* The length to which a message cuts the user's text. */
static int
quoted_length(Slice text)
{
	return pg_mbcharcliplen(text.data, (int) text.len, QUOTED_CHARACTERS);
}

static const Option *
find_option(const Option *table, Slice key)
{
	StringInfoData names;

	for (const Option *option = table; option->name != NULL; option++)
		if (slice_is(key, option->name))
			return option;

	initStringInfo(&names);
	for (const Option *option = table; option->name != NULL; option++)
		appendStringInfo(&names, "%s%s", option != table ? ", " : "", option->name);
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("unrecognized option \"%.*s\"", quoted_length(key), key.data),
					errhint("The options are %s.", names.data)));
}

void
options_read(Jsonb *object, const Option *table, void *target)
{
	JsonbIterator *iterator;
	JsonbValue value;

	if (!JB_ROOT_IS_OBJECT(object))
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("\"options\" must be a JSON object")));

	iterator = JsonbIteratorInit(&object->root);
	JsonbIteratorNext(&iterator, &value, true);
	while (JsonbIteratorNext(&iterator, &value, true) == WJB_KEY)
	{
		const Option *option =
			find_option(table, (Slice){value.val.string.val, value.val.string.len});

		JsonbIteratorNext(&iterator, &value, true);
		option->read(option, &value, (char *) target + option->offset);
	}
}

static void
expect(const Option *option, bool as_expected, const char *expected)
{
	if (!as_expected)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("option \"%s\" must be %s", option->name, expected)));
}

bool
option_boolean(const Option *option, const JsonbValue *value)
{
	expect(option, value->type == jbvBool, "true or false");
	return value->val.boolean;
}

double
option_number(const Option *option, const JsonbValue *value)
{
	expect(option, value->type == jbvNumeric, "a number");
	return DatumGetFloat8(
		DirectFunctionCall1(numeric_float8_no_overflow, NumericGetDatum(value->val.numeric)));
}

int32
option_integer(const Option *option, const JsonbValue *value)
{
	double number = option_number(option, value);

	expect(option, number == floor(number), "an integer");
	return check_integer(option->name, number, 0, PG_INT32_MAX);
}

char *
option_string(const Option *option, const JsonbValue *value)
{
	expect(option, value->type == jbvString, "a string");
	return pnstrdup(value->val.string.val, value->val.string.len);
}

List *
option_strings(const Option *option, const JsonbValue *value, int max_count)
{
	const char *expected = "an array of strings";
	List *strings = NIL;

	expect(option, value->type == jbvBinary && JsonContainerIsArray(value->val.binary.data),
		   expected);
	if (JsonContainerSize(value->val.binary.data) > (uint32) max_count)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("option \"%s\" has too many strings", option->name),
						errdetail("It has %u, and the limit is %d.",
								  JsonContainerSize(value->val.binary.data), max_count),
						errhint("Give fewer of them.")));
	for (uint32 i = 0; i < JsonContainerSize(value->val.binary.data); i++)
	{
		JsonbValue *element = getIthJsonbValueFromContainer(value->val.binary.data, i);

		expect(option, element->type == jbvString, expected);
		strings = lappend(strings, option_string(option, element));
	}
	return strings;
}

int
check_choice(const char *name, const char *value, const char *const *choices)
{
	StringInfoData names;

	for (int i = 0; choices[i] != NULL; i++)
		if (strcmp(value, choices[i]) == 0)
			return i;

	initStringInfo(&names);
	for (int i = 0; choices[i] != NULL; i++)
		appendStringInfo(&names, "%s\"%s\"", i > 0 ? ", " : "", choices[i]);
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("invalid value for \"%s\": \"%.*s\"", name,
						   quoted_length(slice_of(value)), value),
					errhint("Use one of %s.", names.data)));
}

int32
check_integer(const char *name, double value, int32 min, int32 max)
{
	if (value < min || value > max)
		ereport(ERROR,
				(errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("\"%s\" is out of range", name),
				 errdetail("The value is %.15g.", value),
				 errhint("Use a value from %d to %d.", min, max)));
	return (int32) value;
}

void
check_bytes(const char *name, size_t bytes, int max, const char *hint)
{
	if (bytes > (size_t) max)
		ereport(ERROR, (errcode(ERRCODE_STATEMENT_TOO_COMPLEX), errmsg("\"%s\" is too long", name),
						errdetail("It has %zu bytes, and the limit is %d.", bytes, max),
						errhint("%s", hint)));
}
