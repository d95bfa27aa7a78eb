/*
 * labels.c
 *		The labels of infer_classify and infer_scores, from any of the forms that they come in.
 *
 * JSON is read token by token, because jsonb would sort an object's keys and hide its duplicates.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_enum.h"
#include "catalog/pg_type.h"
#include "common/jsonapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/jsonb.h"
#include "utils/jsonfuncs.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/slice.h"
#include "pg/compat.h"
#include "pg/typed/labels.h"
#include "pg/typed/literal.h"

#define FORMS_HINT \
	"Give an array of text, NULL::some_enum, a JSON array of strings, or a JSON object of " \
	"descriptions."

static void
require(bool condition, const char *problem)
{
	if (!condition)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg_internal("%s", problem),
						errhint(FORMS_HINT)));
}

static void
require_of_label(bool condition, int place, const char *problem)
{
	if (!condition)
		require(false, psprintf("label %d %s", place + 1, problem));
}

static int
compare_sort_orders(const ListCell *a, const ListCell *b)
{
	float4 left = ((Form_pg_enum) lfirst(a))->enumsortorder;
	float4 right = ((Form_pg_enum) lfirst(b))->enumsortorder;

	return (left > right) - (left < right);
}

static Datum
enum_value(const char *name, Oid type)
{
	return DirectFunctionCall2(enum_in, CStringGetDatum(name), ObjectIdGetDatum(type));
}

List *
enum_labels(Oid type)
{
	CatCList *rows = SearchSysCacheList1(ENUMTYPOIDNAME, ObjectIdGetDatum(type));
	List *labels = NIL;
	ListCell *cell;

	for (int i = 0; i < rows->n_members; i++)
		labels = lappend(labels, GETSTRUCT(&rows->members[i]->tuple));
	list_sort(labels, compare_sort_orders);
	foreach (cell, labels)
		lfirst(cell) = pstrdup(NameStr(((Form_pg_enum) lfirst(cell))->enumlabel));
	ReleaseSysCacheList(rows);

	/* A label that is not committed yet is refused now, and not when the model chooses it. */
	foreach (cell, labels)
		enum_value(lfirst(cell), type);
	return labels;
}

static List *
array_labels(Datum array)
{
	List *names = NIL;
	Datum *values;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls,
					  &count);
	for (int i = 0; i < count; i++)
	{
		require_of_label(!nulls[i], i, "is null");
		names = lappend(names, TextDatumGetCString(values[i]));
	}
	return names;
}

static JsonTokenType
next_token(JsonLexContext *lexer)
{
	return json_lex(lexer) == JSON_SUCCESS ? lexer->token_type : JSON_TOKEN_INVALID;
}

static List *
json_labels(char *json)
{
	JsonLexContext *lexer = json_lexer(cstring_to_text(json));
	JsonTokenType opening = next_token(lexer);
	JsonTokenType token = next_token(lexer);
	JsonSemAction no_action = {0};
	List *names = NIL;

	/* This raises the error for malformed text, so the punctuation needs no checking below. */
	pg_parse_json_or_ereport(json_lexer(cstring_to_text(json)), &no_action);
	require(opening == JSON_TOKEN_ARRAY_START || opening == JSON_TOKEN_OBJECT_START,
			"\"labels\" must be an array or an object");
	while (token != JSON_TOKEN_ARRAY_END && token != JSON_TOKEN_OBJECT_END)
	{
		int place = list_length(names);

		require_of_label(token != JSON_TOKEN_NULL, place, "is null");
		require_of_label(token == JSON_TOKEN_STRING, place, "is not a string");
		names = lappend(names, pstrdup(lexer->strval->data));
		if (next_token(lexer) == JSON_TOKEN_COLON)
		{
			token = next_token(lexer);
			require_of_label(token == JSON_TOKEN_STRING || token == JSON_TOKEN_NULL, place,
							 "has a description that is not a string");
			next_token(lexer);
		}
		token = lexer->token_type == JSON_TOKEN_COMMA ? next_token(lexer) : lexer->token_type;
	}
	return names;
}

/* Both an array literal and a JSON object start with a brace.  Only the object goes on "…": */
static bool
is_array_literal(text *string)
{
	JsonLexContext *lexer = json_lexer(string);
	JsonTokenType opening = next_token(lexer);

	require(opening == JSON_TOKEN_ARRAY_START || opening == JSON_TOKEN_OBJECT_START,
			"\"labels\" is neither JSON nor an array literal");
	if (opening != JSON_TOKEN_OBJECT_START)
		return false;
	if (next_token(lexer) != JSON_TOKEN_STRING)
		return true;
	return next_token(lexer) != JSON_TOKEN_COLON;
}

static char *
json_array_of(List *names)
{
	StringInfoData out;
	ListCell *cell;

	initStringInfo(&out);
	foreach (cell, names)
		appendStringInfo(&out, "%s%s", out.len > 0 ? ", " : "[", string_literal(lfirst(cell)));
	appendStringInfoChar(&out, ']');
	return out.data;
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

static void
check_names(List *names)
{
	List *sorted = list_copy(names);
	ListCell *cell;

	require(names != NIL, "\"labels\" must not be empty");
	foreach (cell, names)
		require_of_label(*(char *) lfirst(cell) != '\0', foreach_current_index(cell), "is empty");
	list_sort(sorted, compare_names);
	for (int i = 1; i < list_length(sorted); i++)
		if (strcmp(list_nth(sorted, i - 1), list_nth(sorted, i)) == 0)
			ereport(ERROR,
					(errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					 errmsg("label \"%s\" is given more than once", (char *) list_nth(sorted, i))));
}

static void
read_given_labels(Labels *labels, Datum value, Oid type)
{
	if (type == TEXTOID)
		value = CStringGetTextDatum(slice_without_bom(slice_of(TextDatumGetCString(value))).data);
	if (type == TEXTARRAYOID)
		labels->names = array_labels(value);
	else if (type == TEXTOID && is_array_literal(DatumGetTextPP(value)))
		labels->names =
			array_labels(OidInputFunctionCall(F_ARRAY_IN, TextDatumGetCString(value), TEXTOID, -1));
	else
	{
		labels->json = json_text(value, type);
		labels->names = json_labels(labels->json);
	}
}

Labels *
labels_read(NullableDatum value, Oid type)
{
	Labels *labels = palloc0(sizeof(Labels));

	if (type_is_enum(type))
	{
		labels->enum_type = type;
		labels->names = enum_labels(type);
	}
	else
	{
		require(!value.isnull, "\"labels\" must not be null");
		read_given_labels(labels, value.value, type);
	}
	check_names(labels->names);
	if (labels->json == NULL)
		labels->json = json_array_of(labels->names);
	return labels;
}

Datum
labels_value(const Labels *labels, int place)
{
	const char *name = list_nth(labels->names, place);

	return OidIsValid(labels->enum_type) ? enum_value(name, labels->enum_type)
										 : CStringGetTextDatum(name);
}
