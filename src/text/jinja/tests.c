/*
 * tests.c
 *		What can follow "is".
 */
#include "text/jinja/builtin.h"

#define KIND(name) (1 << VALUE_##name)
/* In Jinja an undefined value has a length, and can be subscripted and called, if only to fail. */
#define SEQUENCES (KIND(UNDEFINED) | KIND(STRING) | KIND(LIST) | KIND(TUPLE) | KIND(DICT))

static Value
test_kind(Context *cx, const Call *call)
{
	return value_bool((call->variant & 1 << call->self.kind) != 0);
}

static Value
test_boolean(Context *cx, const Call *call)
{
	return value_bool(call->self.kind == VALUE_BOOL && call->self.integer == call->variant);
}

static Value
test_comparison(Context *cx, const Call *call)
{
	return value_bool(value_compare(cx, (Operator) call->variant, call->self, call->args[0]));
}

static Value
test_remainder(Context *cx, const Call *call)
{
	Value divisor = call->args[0].kind == VALUE_UNDEFINED ? value_int(2) : call->args[0];
	Value remainder = value_arithmetic(cx, OP_MODULO, call->self, divisor);

	return value_bool(value_equal(cx, remainder, value_int(call->variant)));
}

static Value
test_same(Context *cx, const Call *call)
{
	Value other = call->args[0];

	if (other.kind != VALUE_NONE && other.kind != VALUE_BOOL)
		return jinja_refuse(cx, "test \"sameas\" with %s", value_kind_name(other));
	return value_bool(call->self.kind == other.kind && value_equal(cx, call->self, other));
}

#define COMPARISON(name, op) \
	{ \
		name, test_comparison, {"other"}, .required = 1, .variant = (op) \
	}

const Builtin *
jinja_find_test(Slice name)
{
	static const Builtin tests[] = {
		{"defined", test_kind, .variant = ~KIND(UNDEFINED)},
		{"undefined", test_kind, .variant = KIND(UNDEFINED)},
		{"none", test_kind, .variant = KIND(NONE)},
		{"boolean", test_kind, .variant = KIND(BOOL)},
		{"integer", test_kind, .variant = KIND(INT)},
		{"float", test_kind, .variant = KIND(FLOAT)},
		{"number", test_kind, .variant = KIND(BOOL) | KIND(INT) | KIND(FLOAT)},
		{"string", test_kind, .variant = KIND(STRING)},
		{"mapping", test_kind, .variant = KIND(DICT)},
		{"sequence", test_kind, .variant = SEQUENCES},
		{"iterable", test_kind, .variant = SEQUENCES | KIND(GENERATOR) | KIND(LOOP)},
		{"callable", test_kind, .variant = KIND(UNDEFINED) | KIND(MACRO) | KIND(BUILTIN)},
		{"true", test_boolean, .variant = true},
		{"false", test_boolean, .variant = false},
		{"even", test_remainder, .variant = 0},
		{"odd", test_remainder, .variant = 1},
		{"divisibleby", test_remainder, {"num"}, .required = 1},
		{"sameas", test_same, {"other"}, .required = 1},
		COMPARISON("in", OP_IN),
		COMPARISON("==", OP_EQUAL),
		COMPARISON("eq", OP_EQUAL),
		COMPARISON("equalto", OP_EQUAL),
		COMPARISON("!=", OP_NOT_EQUAL),
		COMPARISON("ne", OP_NOT_EQUAL),
		COMPARISON("<", OP_LESS),
		COMPARISON("lt", OP_LESS),
		COMPARISON("lessthan", OP_LESS),
		COMPARISON("<=", OP_LESS_EQUAL),
		COMPARISON("le", OP_LESS_EQUAL),
		COMPARISON(">", OP_GREATER),
		COMPARISON("gt", OP_GREATER),
		COMPARISON("greaterthan", OP_GREATER),
		COMPARISON(">=", OP_GREATER_EQUAL),
		COMPARISON("ge", OP_GREATER_EQUAL),
		{0},
	};

	return builtin_find(tests, name);
}
