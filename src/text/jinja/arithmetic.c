/*
 * arithmetic.c
 *		The operators that make a new number, string or list.  Integers have 64 bits.
 */
#include <math.h>

#include "text/jinja/value.h"

static bool
power_overflows(int64_t base, int64_t exponent, int64_t *result)
{
	for (*result = 1; exponent > 0; exponent /= 2)
		if ((exponent % 2 == 1 && __builtin_mul_overflow(*result, base, result)) ||
			(exponent > 1 && __builtin_mul_overflow(base, base, &base)))
			return true;
	return false;
}

/* Python rounds a quotient down, so a remainder has the sign of the divisor. */
static bool
division_overflows(Operator op, int64_t a, int64_t b, int64_t *result)
{
	bool rounded_up;

	if (b == -1)
		return __builtin_mul_overflow(a, op == OP_MODULO ? 0 : -1, result);
	rounded_up = a % b != 0 && (a < 0) != (b < 0);
	*result = op == OP_MODULO ? a % b + (rounded_up ? b : 0) : a / b - rounded_up;
	return false;
}

static Value
integer_arithmetic(Context *cx, Operator op, int64_t a, int64_t b)
{
	int64_t result;

	if (op == OP_ADD		? __builtin_add_overflow(a, b, &result)
		: op == OP_SUBTRACT ? __builtin_sub_overflow(a, b, &result)
		: op == OP_MULTIPLY ? __builtin_mul_overflow(a, b, &result)
		: op == OP_POWER	? power_overflows(a, b, &result)
							: division_overflows(op, a, b, &result))
		jinja_set_error(cx, INFER_ERR_LIMIT, "computes an integer of more than 64 bits");
	return value_int(result);
}

static double
floored_remainder(double a, double b)
{
	double rest = fmod(a, b);

	if (rest == 0)
		return copysign(0, b);
	return (rest < 0) != (b < 0) ? rest + b : rest;
}

static Value
number_arithmetic(Context *cx, Operator op, Value left, Value right)
{
	double a = value_real(left);
	double b = value_real(right);

	if (b == 0 && (op == OP_DIVIDE || op == OP_FLOOR_DIVIDE || op == OP_MODULO))
		return jinja_fail(cx, "division by zero");
	if (value_is_integer(left) && value_is_integer(right) && op != OP_DIVIDE &&
		(op != OP_POWER || b >= 0))
		return integer_arithmetic(cx, op, left.integer, right.integer);
	switch (op)
	{
		case OP_ADD:
			return value_float(a + b);
		case OP_SUBTRACT:
			return value_float(a - b);
		case OP_MULTIPLY:
			return value_float(a * b);
		case OP_DIVIDE:
			return value_float(a / b);
		case OP_FLOOR_DIVIDE:
			return value_float(round((a - floored_remainder(a, b)) / b));
		case OP_MODULO:
			return value_float(floored_remainder(a, b));
		default:
			/* pow() differs between C libraries, and a prompt must not. */
			return jinja_refuse(cx, "a power that is not an integer");
	}
}

static bool
is_sequence(Value value)
{
	return value.kind == VALUE_STRING || value_is_array(value);
}

static Value
empty_like(Value sequence)
{
	return sequence.kind == VALUE_STRING ? value_string((Text){0})
										 : value_of_list(sequence.kind, (List){0});
}

static void
extend(Context *cx, Value *sequence, Value more)
{
	if (more.kind == VALUE_STRING)
		text_append(cx, &sequence->text, more.text);
	else
		for (size_t i = 0; i < more.list.count && !cx->failed; i++)
			list_append(cx, &sequence->list, more.list.items[i]);
}

static Value
join(Context *cx, Value a, Value b)
{
	Value result = empty_like(a);

	extend(cx, &result, a);
	extend(cx, &result, b);
	return result;
}

static Value
repeat(Context *cx, Value sequence, int64_t times)
{
	Value result = empty_like(sequence);

	for (; times > 0 && jinja_step(cx); times--)
		extend(cx, &result, sequence);
	return result;
}

Value
value_arithmetic(Context *cx, Operator op, Value a, Value b)
{
	static const char *const symbols[] = {"+", "-", "*", "/", "//", "%", "**"};

	if (op == OP_CONCATENATE)
		return join(cx, value_string(value_to_text(cx, a)), value_string(value_to_text(cx, b)));
	if (op == OP_ADD && is_sequence(a) && a.kind == b.kind)
		return join(cx, a, b);
	if (value_is_number(a) && value_is_number(b))
		return number_arithmetic(cx, op, a, b);
	if (op == OP_MULTIPLY && is_sequence(a) && value_is_integer(b))
		return repeat(cx, a, b.integer);
	if (op == OP_MULTIPLY && value_is_integer(a) && is_sequence(b))
		return repeat(cx, b, a.integer);
	if (op == OP_MODULO && a.kind == VALUE_STRING)
		return jinja_refuse(cx, "string formatting with \"%%\"");
	if (a.kind == VALUE_UNDEFINED || b.kind == VALUE_UNDEFINED)
		return value_mismatch(cx, a.kind == VALUE_UNDEFINED ? a : b, "an operand");
	return jinja_fail(cx, "cannot apply \"%s\" to %s and %s", symbols[op], value_kind_name(a),
					  value_kind_name(b));
}
