/*
 * numbers.c
 *		Exact decimals, the sets of numbers that a schema describes, and their grids.
 */
#include "grammar/numbers.h"

#include <stdlib.h>

#include "grammar/powers.h"

#define MAX_EXPONENT 100000
#define USUAL_SCALE 20 /* holds the 17 digits of a double down to 0.0001 */
#define MIN_SCALE 6	   /* is kept when a large bound takes digits from the fraction */
#define USUAL_WHOLE 19 /* holds a bigint */

static Wide
magnitude(Wide value)
{
	return value < 0 ? -value : value;
}

static int
count_digits(Wide value)
{
	int count = 0;

	while (count <= MAX_DIGITS && power_of_ten(count) <= magnitude(value))
		count++;
	return count;
}

static _Noreturn void
too_many_digits(Build *build)
{
	build_fail(build, INFER_ERR_UNSUPPORTED,
			   "cannot enforce a number of more than %d significant digits", MAX_DIGITS);
}

Decimal
decimal_parse(Build *build, Slice text)
{
	Decimal value = {0};
	size_t mantissa = strcspn(text.data, "eE");
	long exponent = mantissa < text.len ? strtol(text.data + mantissa + 1, NULL, 10) : 0;
	int zeros = 0;
	bool fraction = false;

	exponent = MIN_OF(MAX_OF(exponent, -MAX_EXPONENT), MAX_EXPONENT);
	for (size_t i = text.data[0] == '-'; i < mantissa; i++)
	{
		exponent -= fraction;
		if (text.data[i] == '.')
			fraction = true;
		else if (text.data[i] == '0')
			zeros += value.digits != 0;
		else if (count_digits(value.digits) + zeros >= MAX_DIGITS)
			too_many_digits(build);
		else
		{
			value.digits = value.digits * power_of_ten(zeros + 1) + (text.data[i] - '0');
			zeros = 0;
		}
	}
	value.exponent = value.digits != 0 ? (int) exponent + zeros : 0;
	value.digits *= text.data[0] == '-' ? -1 : 1;
	return value;
}

/* The digits before the point, or less than 1 for a value under 1. */
static int
whole_digits(Decimal value)
{
	return count_digits(value.digits) + value.exponent;
}

int
decimal_compare(Decimal a, Decimal b)
{
	int common = MIN_OF(a.exponent, b.exponent);

	if (a.digits != 0 && b.digits != 0 && (a.digits < 0) == (b.digits < 0))
	{
		if (whole_digits(a) != whole_digits(b))
			return (whole_digits(a) > whole_digits(b)) == (a.digits > 0) ? 1 : -1;
		a.digits *= power_of_ten(a.exponent - common);
		b.digits *= power_of_ten(b.exponent - common);
	}
	return (a.digits > b.digits) - (a.digits < b.digits);
}

static Wide
greatest_common_divisor(Wide a, Wide b)
{
	return b == 0 ? a : greatest_common_divisor(b, a % b);
}

/* The least positive integer k for which k * 10^-scale is a multiple; 0 if it is off the grid. */
static Wide
multiple_on_grid(Decimal divisor, int scale)
{
	int shift = divisor.exponent + scale;

	if (shift >= 0)
		return whole_digits(divisor) + scale <= MAX_DIGITS ? divisor.digits * power_of_ten(shift)
														   : 0;
	for (; shift < 0 && greatest_common_divisor(divisor.digits, 10) > 1; shift++)
		divisor.digits /= greatest_common_divisor(divisor.digits, 10);
	return divisor.digits;
}

static Decimal
common_multiple(Build *build, Decimal a, Decimal b)
{
	Decimal both = {0, MAX_OF(a.exponent, b.exponent)};
	Wide x;
	Wide y;

	if (a.digits == 0 || b.digits == 0)
		return a.digits == 0 ? b : a;
	x = multiple_on_grid(a, -both.exponent);
	y = multiple_on_grid(b, -both.exponent);
	x /= greatest_common_divisor(x, y);
	if (count_digits(x) + count_digits(y) > MAX_DIGITS)
		too_many_digits(build);
	for (both.digits = x * y; both.digits % 10 == 0; both.digits /= 10)
		both.exponent++;
	return both;
}

/* "direction" is 1 for lower bounds and -1 for upper ones. */
static void
tighten(Bound *bound, Bound other, int direction)
{
	int order = decimal_compare(other.value, bound->value) * direction;

	if (other.set && (!bound->set || order > 0 || (order == 0 && other.strict)))
		*bound = other;
}

static void
add_non_divisor(Build *build, Numbers *numbers, Decimal value)
{
	for (int i = 0; i < numbers->nnon_divisors; i++)
		if (decimal_compare(numbers->non_divisors[i], value) == 0)
			return;
	if (numbers->nnon_divisors == MAX_NON_DIVISORS)
		build_too_complex(build);
	numbers->non_divisors[numbers->nnon_divisors++] = value;
}

bool
numbers_intersect(Build *build, Numbers *into, const Numbers *other)
{
	int order;

	build_spend(build, 60);
	tighten(&into->low, other->low, 1);
	tighten(&into->high, other->high, -1);
	into->divisor = common_multiple(build, into->divisor, other->divisor);
	into->integer |= other->integer;
	for (int i = 0; i < other->nnon_divisors; i++)
		add_non_divisor(build, into, other->non_divisors[i]);
	if (!into->low.set || !into->high.set)
		return true;
	order = decimal_compare(into->low.value, into->high.value);
	return order < 0 || (order == 0 && !into->low.strict && !into->high.strict);
}

/* How many digits may follow the point. */
static int
choose_scale(const Numbers *numbers)
{
	Decimal low = numbers->low.value;
	Decimal high = numbers->high.value;
	int whole = MAX_OF(whole_digits(low), whole_digits(high));
	/* The digits that every number of the set has before the point, and that a bound has after. */
	int needed = low.digits > 0 ? whole_digits(low) : high.digits < 0 ? whole_digits(high) : 0;
	int fine = MAX_OF(-low.exponent, -high.exponent);
	int scale;

	if (!numbers->low.set || !numbers->high.set || whole > MAX_DIGITS)
		whole = MAX_OF(needed + 1, USUAL_WHOLE);
	if (numbers->integer)
		return 0;
	if (numbers->divisor.digits != 0)
		scale = MAX_OF(-numbers->divisor.exponent, 1);
	else if (numbers->low.set && numbers->high.set && decimal_compare(low, high) == 0)
		scale = MAX_OF(fine, 1);
	else
		scale = MIN_OF(MAX_OF(fine + 1, USUAL_SCALE), MAX_OF(MAX_DIGITS - whole, MIN_SCALE));
	return MAX_OF(MIN_OF(scale, MAX_DIGITS - MAX_OF(needed, 1)), 0);
}

/* The least point of the grid that a lower bound admits, which may be just off either end. */
static Wide
least_on_grid(Bound bound, int scale)
{
	Wide edge = power_of_ten(MAX_DIGITS);
	Wide digits = bound.value.digits;
	int shift = bound.value.exponent + scale;

	if (!bound.set || (digits != 0 && whole_digits(bound.value) + scale > MAX_DIGITS))
		return bound.set && digits > 0 ? edge : 1 - edge;
	if (shift >= 0)
		return digits * power_of_ten(shift) + bound.strict;
	return (-shift > MAX_DIGITS ? 0 : digits / power_of_ten(-shift)) + (digits > 0);
}

/* Only a set without gaps has any.  Where no bound holds it, a number stays within a double's. */
static int
count_exponent_digits(const Numbers *numbers)
{
	if (numbers->integer || numbers->divisor.digits != 0 || numbers->nnon_divisors > 0)
		return 0;
	if (!numbers->low.set || !numbers->high.set)
		return MAX_EXPONENT_DIGITS - 1;
	return decimal_compare(numbers->low.value, numbers->high.value) < 0 ? MAX_EXPONENT_DIGITS : 0;
}

void
numbers_lay_grid(Numbers *numbers)
{
	Bound mirrored = numbers->high;

	mirrored.value.digits = -mirrored.value.digits;
	numbers->scale = choose_scale(numbers);
	numbers->least = least_on_grid(numbers->low, numbers->scale);
	numbers->most = -least_on_grid(mirrored, numbers->scale);
	numbers->step =
		numbers->divisor.digits != 0 ? multiple_on_grid(numbers->divisor, numbers->scale) : 1;
	if (numbers->step == 0)
		numbers->step = power_of_ten(MAX_DIGITS);
	for (int i = 0; i < numbers->nnon_divisors; i++)
	{
		Wide multiple = multiple_on_grid(numbers->non_divisors[i], numbers->scale);

		numbers->avoided[i] = multiple != 0 ? multiple : power_of_ten(MAX_DIGITS);
	}
	numbers->exponent_digits = count_exponent_digits(numbers);
}
