/*
 * checks.c
 *		Turns the common forms of a domain's CHECK into limits that a grammar can enforce.
 *
 * It knows these, with built-in operators and constants, alone or joined by AND:
 *
 *		VALUE < 5		VALUE IN ('a', 'b')		length(VALUE) <= 5		cardinality(VALUE) > 0
 *		VALUE <> ''
 *
 * The real constraints are still run on every value, so a form that is missed costs only a row.
 */
#include "postgres.h"

#include <float.h>
#include <math.h>

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/typed/checks.h"
#include "pg/typed/literal.h"

/* A numeric of a few bytes can have 131,072 digits, and a check can list thousands. */
#define MAX_NUMBER_BYTES 400

/* A comparison, as the outcomes that satisfy it. */
enum
{
	BELOW = 1 << 0,
	EQUAL = 1 << 1,
	ABOVE = 1 << 2
};

/* 0 for any other operator. */
static int
comparison_of(Oid opno)
{
	static const char *const names[] = {[BELOW] = "<",			[BELOW | EQUAL] = "<=",
										[EQUAL] = "=",			[ABOVE] = ">",
										[ABOVE | EQUAL] = ">=", [BELOW | ABOVE] = "<>"};

	for (int i = 1; opno < FirstGenbkiObjectId && i < (int) lengthof(names); i++)
		if (strcmp(get_opname(opno), names[i]) == 0)
			return i;
	return 0;
}

static Oid
function_of(const Node *node)
{
	return IsA(node, FuncExpr) ? ((const FuncExpr *) node)->funcid : InvalidOid;
}

/* Is it VALUE, under casts that lose nothing? */
static bool
is_value(const Node *node)
{
	switch (function_of(node))
	{
		case F_INT4_INT2:
		case F_INT8_INT2:
		case F_INT8_INT4:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
			return is_value(linitial(((const FuncExpr *) node)->args));
		default:
			break;
	}
	if (IsA(node, RelabelType))
		return exprType(node) != OIDOID && is_value((Node *) ((const RelabelType *) node)->arg);
	return IsA(node, CoerceToDomainValue);
}

/* The length of a char(n) is not among these, since it leaves out trailing spaces. */
static bool
is_size(const Node *node)
{
	switch (function_of(node))
	{
		case F_LENGTH_TEXT:
		case F_CHAR_LENGTH_TEXT:
		case F_CHARACTER_LENGTH_TEXT:
		case F_CARDINALITY:
			return is_value(linitial(((const FuncExpr *) node)->args));
		default:
			return false;
	}
}

static bool
is_constant(const Node *node)
{
	return IsA(node, Const) && !((const Const *) node)->constisnull;
}

static char *
text_of(Datum value, Oid type)
{
	Oid output;
	bool varlena;

	getTypeOutputInfo(type, &output, &varlena);
	return OidOutputFunctionCall(output, value);
}

/* NULL unless it is a finite integer or numeric of a sensible length. */
static Numeric
exact_number(Datum value, Oid type)
{
	Numeric number;
	char *text;

	if (type != INT2OID && type != INT4OID && type != INT8OID && type != NUMERICOID)
		return NULL;
	text = text_of(value, type);
	number = strlen(text) <= MAX_NUMBER_BYTES ? number_from_text(text) : NULL;
	pfree(text);
	return number == NULL || numeric_is_nan(number) || numeric_is_inf(number) ? NULL : number;
}

/* "side" is 1 for a lower bound and -1 for an upper one. */
static void
tighten(Bound *bound, int side, Bound other)
{
	int order = 1;

	if (other.value == NULL)
		return;
	if (bound->value != NULL)
		order = side * DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(other.value),
														 NumericGetDatum(bound->value)));
	if (order > 0 || (order == 0 && other.exclusive))
		*bound = other;
}

/* A float that satisfies the bound: digits that satisfy it could round to one that does not. */
static Bound
float_bound(Oid type, const Const *limit, int side, bool exclusive)
{
	double wanted = limit->consttype == FLOAT4OID ? DatumGetFloat4(limit->constvalue)
												  : DatumGetFloat8(limit->constvalue);
	double nearest = type == FLOAT4OID ? (float) wanted : wanted;

	/* The shortest digits of the very least float are less than it, and would be read as zero. */
	if (nearest == 0 && wanted == 0 && exclusive)
		nearest = side * (type == FLOAT4OID ? FLT_MIN : DBL_MIN);
	else if (side * nearest < side * wanted || (nearest == wanted && exclusive))
		nearest = type == FLOAT4OID ? nextafterf((float) nearest, (float) side * INFINITY)
									: nextafter(nearest, side * (double) INFINITY);
	if (!isfinite(nearest))
		return (Bound){0};
	return (Bound){number_from_text(type == FLOAT4OID ? float_to_shortest_decimal((float) nearest)
													  : double_to_shortest_decimal(nearest))};
}

static Bound
bound_at(const Shape *shape, const Const *limit, int side, bool exclusive)
{
	if (shape->kind == SHAPE_FLOAT)
		return float_bound(shape->type, limit, side, exclusive);
	return (Bound){exact_number(limit->constvalue, limit->consttype), exclusive};
}

static void
narrow_range(Shape *shape, int comparison, const Const *limit)
{
	bool exclusive = (comparison & EQUAL) == 0;

	if ((comparison & BELOW) == 0)
		tighten(&shape->min, 1, bound_at(shape, limit, 1, exclusive));
	if ((comparison & ABOVE) == 0)
		tighten(&shape->max, -1, bound_at(shape, limit, -1, exclusive));
}

static void
narrow_size(Shape *shape, int comparison, int32 limit)
{
	int gap = (comparison & EQUAL) == 0 ? 1 : 0;

	if (limit < 0 || limit == PG_INT32_MAX)
		return;
	if ((comparison & BELOW) == 0 || (comparison == (BELOW | ABOVE) && limit == 0))
		shape->min_size = Max(shape->min_size, limit + gap);
	if ((comparison & ABOVE) == 0 && limit >= gap)
		shape->max_size = Min(shape->max_size, limit - gap);
}

/* NULL if the shape's values cannot be listed. */
static char *
choice_literal(const Shape *shape, Datum value, Oid type)
{
	Numeric number;

	if (shape->kind == SHAPE_TEXT || shape->kind == SHAPE_ENUM)
		return string_literal(text_of(value, type));
	number = exact_number(value, type);
	return number != NULL ? number_literal(number) : NULL;
}

static int
compare_literals(const void *a, const void *b)
{
	return strcmp(lfirst((const ListCell *) a), lfirst((const ListCell *) b));
}

static bool
has_choice(const List *sorted, char *literal)
{
	return sorted != NIL && bsearch(&(ListCell){.ptr_value = literal}, sorted->elements,
									sorted->length, sizeof(ListCell), compare_literals) != NULL;
}

static void
narrow_choices(Shape *shape, const Datum *values, int count, Oid type)
{
	List *allowed = list_copy(shape->choices);
	List *choices = NIL;

	if (allowed != NIL)
		qsort(allowed->elements, allowed->length, sizeof(ListCell), compare_literals);
	for (int i = 0; i < count; i++)
	{
		char *literal = choice_literal(shape, values[i], type);

		CHECK_FOR_INTERRUPTS();
		if (literal == NULL)
			return;
		if (!shape->listed || has_choice(allowed, literal))
			choices = lappend(choices, literal);
	}
	shape->choices = choices;
	shape->listed = true;
}

static void
narrow_by_list(Shape *shape, const ScalarArrayOpExpr *check)
{
	ArrayType *list;
	Datum *values;
	int count;
	int16 length;
	bool by_value;
	char align;

	if (!check->useOr || comparison_of(check->opno) != EQUAL || !is_value(linitial(check->args)) ||
		!is_constant(lsecond(check->args)))
		return;
	list = DatumGetArrayTypeP(lsecond_node(Const, check->args)->constvalue);
	/* With a NULL in the list, the check is never false. */
	if (array_contains_nulls(list))
		return;
	get_typlenbyvalalign(ARR_ELEMTYPE(list), &length, &by_value, &align);
	deconstruct_array(list, ARR_ELEMTYPE(list), length, by_value, align, &values, NULL, &count);
	narrow_choices(shape, values, count, ARR_ELEMTYPE(list));
}

static void
narrow_value(Shape *shape, int comparison, const Const *limit)
{
	if (shape->kind == SHAPE_INTEGER || shape->kind == SHAPE_DECIMAL || shape->kind == SHAPE_FLOAT)
		narrow_range(shape, comparison, limit);
	else if (comparison == EQUAL)
		narrow_choices(shape, &limit->constvalue, 1, limit->consttype);
	else if (comparison == (BELOW | ABOVE) && limit->consttype == TEXTOID &&
			 *TextDatumGetCString(limit->constvalue) == '\0')
		narrow_size(shape, ABOVE, 0);
}

static void
narrow_by_comparison(Shape *shape, const OpExpr *check)
{
	bool reversed = is_constant(linitial(check->args));
	const Node *subject = reversed ? llast(check->args) : linitial(check->args);
	const Const *limit = reversed ? linitial(check->args) : llast(check->args);
	Oid opno = reversed ? get_commutator(check->opno) : check->opno;
	int comparison = OidIsValid(opno) ? comparison_of(opno) : 0;

	if (comparison == 0 || !is_constant((const Node *) limit))
		return;
	if (is_value(subject))
		narrow_value(shape, comparison, limit);
	else if (is_size(subject) && limit->consttype == INT4OID)
		narrow_size(shape, comparison, DatumGetInt32(limit->constvalue));
}

void
narrow_by_checks(Shape *shape, List *checks)
{
	ListCell *cell;

	foreach (cell, checks)
	{
		Node *check = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (is_andclause(check))
			narrow_by_checks(shape, ((BoolExpr *) check)->args);
		else if (IsA(check, OpExpr))
			narrow_by_comparison(shape, (OpExpr *) check);
		else if (IsA(check, ScalarArrayOpExpr))
			narrow_by_list(shape, (ScalarArrayOpExpr *) check);
	}
}
