/*
 * portable.c
 *		Values as text that does not depend on the session's settings, for keys and arguments.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "pg/jobs/portable.h"

static const char *const output_settings[][2] = {
	{"datestyle", "ISO"},		 {"intervalstyle", "postgres"}, {"timezone", "GMT"},
	{"extra_float_digits", "3"}, {"bytea_output", "hex"},		{"search_path", "pg_catalog"},
};

/* The usual keys, which spare a watched table's writers the change of settings. */
static bool
is_always_portable(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID || type == TEXTOID ||
		   type == VARCHAROID || type == UUIDOID;
}

char *
portable_text(Datum value, Oid type)
{
	Oid output;
	bool varlena;
	int level;
	char *text;

	getTypeOutputInfo(type, &output, &varlena);
	if (is_always_portable(type))
		return OidOutputFunctionCall(output, value);

	level = NewGUCNestLevel();
	for (size_t i = 0; i < lengthof(output_settings); i++)
		(void) set_config_option(output_settings[i][0], output_settings[i][1], PGC_USERSET,
								 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	text = OidOutputFunctionCall(output, value);
	AtEOXact_GUC(true, level);
	return text;
}

Datum
portable_value(char *text, Oid type)
{
	Oid input;
	Oid parameter;

	getTypeInputInfo(type, &input, &parameter);
	return OidInputFunctionCall(input, text, parameter, -1);
}

ArrayType *
array_of_strings(const List *strings)
{
	int count = list_length(strings);
	Datum *elements = palloc(count * sizeof(Datum));

	for (int i = 0; i < count; i++)
		elements[i] = CStringGetTextDatum(list_nth(strings, i));
	return construct_array(elements, count, TEXTOID, -1, false, TYPALIGN_INT);
}

List *
strings_of_array(ArrayType *array)
{
	List *strings = NIL;
	Datum *elements;
	int count;

	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &elements, NULL, &count);
	for (int i = 0; i < count; i++)
		strings = lappend(strings, TextDatumGetCString(elements[i]));
	return strings;
}
