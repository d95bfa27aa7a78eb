/*
 * infallible.c
 *		The functions that have no side effect, and that no value of a row can make fail.
 *
 * Some that look safe are not.  The operators of json parse its text again, and refuse a \u0000
 * that the type itself accepts.  Arithmetic overflows, and so does a cast from numeric to float.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/readahead/infallible.h"

/* The present, moved by this much in each of an interval's three fields, is still a valid time. */
#define SAFE_YEARS 1000

#define COMPARISONS(type, other) \
	F_##type##_EQ##other, F_##type##_NE##other, F_##type##_LT##other, F_##type##_LE##other, \
		F_##type##_GT##other, F_##type##_GE##other

/* Those that PostgreSQL does not mark LEAKPROOF. */
static const Oid infallible_functions[] = {
	COMPARISONS(NUMERIC, ),
	COMPARISONS(ENUM, ),
	COMPARISONS(JSONB, ),
	COMPARISONS(DATE, _TIMESTAMP),
	COMPARISONS(DATE, _TIMESTAMPTZ),
	COMPARISONS(TIMESTAMP, _DATE),
	COMPARISONS(TIMESTAMP, _TIMESTAMPTZ),
	COMPARISONS(TIMESTAMPTZ, _DATE),
	COMPARISONS(TIMESTAMPTZ, _TIMESTAMP),
	F_NUMERIC_INT2,
	F_NUMERIC_INT4,
	F_NUMERIC_INT8,
	F_DATE_TIMESTAMP,
	F_DATE_TIMESTAMPTZ,
	F_TEXT_BPCHAR,
	F_TEXT_BOOL,
	F_NOW,
	F_TRANSACTION_TIMESTAMP,
	F_STATEMENT_TIMESTAMP,
	F_TEXTCAT,
	F_LOWER_TEXT,
	F_UPPER_TEXT,
	F_INITCAP,
	F_LENGTH_TEXT,
	F_CHAR_LENGTH_TEXT,
	F_CHARACTER_LENGTH_TEXT,
	F_OCTET_LENGTH_TEXT,
	F_LEFT,
	F_RIGHT,
	F_SUBSTR_TEXT_INT4,
	F_SUBSTRING_TEXT_INT4,
	F_BTRIM_TEXT,
	F_LTRIM_TEXT,
	F_RTRIM_TEXT,
	F_BTRIM_TEXT_TEXT,
	F_LTRIM_TEXT_TEXT,
	F_RTRIM_TEXT_TEXT,
	F_JSONB_OBJECT_FIELD,
	F_JSONB_OBJECT_FIELD_TEXT,
	F_JSONB_ARRAY_ELEMENT,
	F_JSONB_ARRAY_ELEMENT_TEXT,
	F_JSONB_EXTRACT_PATH,
	F_JSONB_EXTRACT_PATH_TEXT,
	F_JSONB_CONTAINS,
	F_JSONB_CONTAINED,
	F_JSONB_EXISTS,
	F_JSONB_EXISTS_ANY,
	F_JSONB_EXISTS_ALL,
	F_JSONB_TYPEOF,
};

static const Const *
constant_argument(const List *args, int position)
{
	const Const *arg = list_nth(args, position);

	return IsA(arg, Const) && !arg->constisnull ? arg : NULL;
}

/* A pattern that ends in its escape character fails, but only for text that matches that far. */
static bool
is_sound_pattern(const Const *pattern)
{
	const char *chars = pattern != NULL ? TextDatumGetCString(pattern->constvalue) : "\\";

	return *chars == '\0' || chars[strlen(chars) - 1] != '\\';
}

static bool
is_positive(const Const *number)
{
	return number != NULL && (number->consttype == INT8OID ? DatumGetInt64(number->constvalue)
														   : DatumGetInt32(number->constvalue)) > 0;
}

/* Those of other types may run a user's code. */
bool
has_infallible_output(Node *value)
{
	Oid type = getBaseType(exprType(value));

	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID || type == NAMEOID ||
		   type == BOOLOID || type == INT2OID || type == INT4OID || type == INT8OID ||
		   type == FLOAT4OID || type == FLOAT8OID || type == NUMERICOID || type == UUIDOID ||
		   type == DATEOID || type == TIMEOID || type == TIMETZOID || type == TIMESTAMPOID ||
		   type == TIMESTAMPTZOID || type == INTERVALOID || type == JSONOID || type == JSONBOID ||
		   type == UNKNOWNOID || type_is_enum(type);
}

static bool
have_infallible_output(const List *values)
{
	ListCell *cell;

	foreach (cell, values)
		if (!has_infallible_output(lfirst(cell)))
			return false;
	return true;
}

/* Has it text for its conversions to take, and only "%s" and "%%" among them? */
static bool
is_sound_format(const List *args)
{
	const Const *format = constant_argument(args, 0);
	int values = list_length(args) - 1;

	if (format == NULL)
		return false;
	for (const char *at = TextDatumGetCString(format->constvalue); (at = strchr(at, '%')); at += 2)
		if (at[1] != '%' && (at[1] != 's' || --values < 0))
			return false;
	return have_infallible_output(args);
}

/* A json value may hold what jsonb cannot, and an enum may have a user's cast to json. */
static bool
are_sound_json_values(const List *values)
{
	ListCell *cell;

	foreach (cell, values)
	{
		Oid type = getBaseType(exprType(lfirst(cell)));

		if (type == JSONOID || type_is_enum(type))
			return false;
	}
	return have_infallible_output(values);
}

static bool
is_sound_json_object(const List *args)
{
	for (int key = 0; key < list_length(args); key += 2)
		if (constant_argument(args, key) == NULL ||
			getBaseType(exprType(list_nth(args, key))) == JSONBOID)
			return false;
	return list_length(args) % 2 == 0 && are_sound_json_values(args);
}

static bool
is_the_present(const Node *node)
{
	return IsA(node, SQLValueFunction) ||
		   (IsA(node, FuncExpr) && ((const FuncExpr *) node)->funcid == F_NOW);
}

static bool
is_short_interval(const Const *constant)
{
	const Interval *span = constant != NULL ? DatumGetIntervalP(constant->constvalue) : NULL;

	return span != NULL && fabs((double) span->month) < SAFE_YEARS * MONTHS_PER_YEAR &&
		   fabs((double) span->day) < SAFE_YEARS * DAYS_PER_YEAR &&
		   fabs((double) span->time) < SAFE_YEARS * DAYS_PER_YEAR * USECS_PER_DAY;
}

/* A search within text refuses a collation that is not deterministic. */
static bool
allows_search(Oid collation)
{
	return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

bool
function_is_infallible(Oid function)
{
	for (size_t i = 0; i < lengthof(infallible_functions); i++)
		if (infallible_functions[i] == function)
			return true;
	/* Comparisons, mostly.  LEAKPROOF is a promise that no error depends on a value. */
	return get_func_leakproof(function) && func_volatile(function) != PROVOLATILE_VOLATILE;
}

bool
call_is_infallible(Oid function, const List *args, Oid collation)
{
	switch (function)
	{
		case F_CONCAT:
		case F_CONCAT_WS:
			return have_infallible_output(args);
		case F_JSONB_BUILD_ARRAY_ANY:
			return are_sound_json_values(args);
		case F_JSONB_BUILD_OBJECT_ANY:
			return is_sound_json_object(args);
		case F_FORMAT_TEXT_ANY:
			return is_sound_format(args);
		case F_TEXTLIKE:
		case F_TEXTNLIKE:
		case F_TEXTICLIKE:
		case F_TEXTICNLIKE:
			return allows_search(collation) && is_sound_pattern(constant_argument(args, 1));
		case F_STRPOS:
		case F_POSITION_TEXT_TEXT:
		case F_REPLACE:
			return allows_search(collation);
		case F_SPLIT_PART:
			return allows_search(collation) && is_positive(constant_argument(args, 2));
		case F_SUBSTR_TEXT_INT4_INT4:
		case F_SUBSTRING_TEXT_INT4_INT4:
			return is_positive(constant_argument(args, 2));
		case F_INT4DIV:
		case F_INT4MOD:
		case F_INT8DIV:
		case F_INT8MOD:
			return is_positive(constant_argument(args, 1));
		case F_TIMESTAMPTZ_PL_INTERVAL:
		case F_TIMESTAMPTZ_MI_INTERVAL:
		case F_TIMESTAMP_PL_INTERVAL:
		case F_TIMESTAMP_MI_INTERVAL:
		case F_DATE_PL_INTERVAL:
		case F_DATE_MI_INTERVAL:
			return is_the_present(linitial(args)) && is_short_interval(constant_argument(args, 1));
		default:
			return function_is_infallible(function);
	}
}
