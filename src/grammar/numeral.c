/*
 * numeral.c
 *		Whether a number that is partly written can still end in a set.
 *
 * The digits so far leave an interval of magnitudes for each count of whole digits still to come.
 *
 * An exponent may follow only digits that are in the set already.  Each of its own digits then
 * takes the number further the same way, so one that has left the set never comes back.
 */
#include "grammar/powers.h"

/* How many multiples are tried for one that no non-divisor divides. */
#define MAX_TRIES 16

static bool
append_digit(Numeral *numeral, int digit)
{
	if (numeral->part >= NUMBER_E)
	{
		numeral->part = NUMBER_EXPONENT;
		numeral->exponent = (int16_t) (numeral->exponent * 10 + digit);
		return ++numeral->nexponent <= MAX_EXPONENT_DIGITS;
	}
	if (numeral->nwhole + numeral->nfraction == MAX_DIGITS ||
		(numeral->part == NUMBER_WHOLE && numeral->digits == 0))
		return false;
	numeral->part = numeral->part <= NUMBER_WHOLE ? NUMBER_WHOLE : NUMBER_FRACTION;
	numeral->nwhole += numeral->part == NUMBER_WHOLE;
	numeral->nfraction += numeral->part == NUMBER_FRACTION;
	numeral->digits = numeral->digits * 10 + digit;
	return true;
}

bool
numeral_append(Numeral *numeral, char byte)
{
	NumberPart part = numeral->part;

	if (byte >= '0' && byte <= '9')
		return append_digit(numeral, byte - '0');
	if (byte == '-' && part == NUMBER_START && !numeral->negative)
		numeral->negative = true;
	else if (byte == '.' && part == NUMBER_WHOLE)
		numeral->part = NUMBER_POINT;
	else if ((byte == 'e' || byte == 'E') && (part == NUMBER_WHOLE || part == NUMBER_FRACTION))
		numeral->part = NUMBER_E;
	else if ((byte == '+' || byte == '-') && part == NUMBER_E)
	{
		numeral->part = NUMBER_E_SIGN;
		numeral->negative_exponent = byte == '-';
	}
	else
		return false;
	return true;
}

static bool
is_avoided(const Numbers *numbers, Wide magnitude)
{
	for (int i = 0; i < numbers->nnon_divisors; i++)
		if (magnitude % numbers->avoided[i] == 0)
			return true;
	return false;
}

/* The least magnitude in [from, to] of a number of the set with this sign, or -1.  No -0. */
static Wide
least_between(const Numbers *numbers, bool negative, Wide from, Wide to, Wide step)
{
	from = MAX_OF(from, negative ? MAX_OF(-numbers->most, 1) : numbers->least);
	to = MIN_OF(to, negative ? -numbers->least : numbers->most);
	if (from <= to && step > 1)
		from = DIVIDE_UP(from, step) * step;
	for (int tries = 0; from <= to && tries < MAX_TRIES; tries++, from += step)
		if (!is_avoided(numbers, from))
			return from;
	return -1;
}

static bool
fits_grid(const Numbers *numbers, const Numeral *numeral)
{
	return numeral->nwhole + numbers->scale <= MAX_DIGITS &&
		   numeral->nfraction + (numeral->part == NUMBER_POINT) <= numbers->scale &&
		   MAX_OF(numeral->nexponent, numeral->part >= NUMBER_E) <= numbers->exponent_digits;
}

/* How many more digits may come before the point. */
static int
whole_digits_left(const Numbers *numbers, const Numeral *numeral)
{
	bool open =
		numeral->part == NUMBER_START || (numeral->part == NUMBER_WHOLE && numeral->digits != 0);

	return open ? MAX_DIGITS - numbers->scale - numeral->nwhole : 0;
}

/* The least magnitude that starts with the numeral, then has this many more whole digits. */
static Wide
least_after(const Numbers *numbers, const Numeral *numeral, int more, Wide step)
{
	Wide unit = power_of_ten(numbers->scale - numeral->nfraction + more);
	Wide from = numeral->digits * unit;

	if (numeral->part == NUMBER_START && more > 1)
		return least_between(numbers, numeral->negative, unit / 10, unit - 1, step);
	return least_between(numbers, numeral->negative, from, from + unit - 1, step);
}

/* "direction" is 1 for lower bounds and -1 for upper ones. */
static bool
satisfies(Decimal value, Bound bound, int direction)
{
	return !bound.set || decimal_compare(value, bound.value) * direction >= (bound.strict ? 1 : 0);
}

static bool
stays_in_bounds(const Numbers *numbers, const Numeral *numeral)
{
	Decimal value = {numeral->negative ? -numeral->digits : numeral->digits,
					 (numeral->negative_exponent ? -numeral->exponent : numeral->exponent) -
						 numeral->nfraction};

	return satisfies(value, numbers->low, 1) && satisfies(value, numbers->high, -1);
}

/* Whether the digits so far make a number of the set.  They must fit the grid. */
static bool
digits_hold(const Numbers *numbers, const Numeral *numeral)
{
	Wide value = numeral->digits * power_of_ten(numbers->scale - numeral->nfraction);

	return least_between(numbers, numeral->negative, value, value, numbers->step) >= 0 &&
		   (numeral->exponent == 0 || stays_in_bounds(numbers, numeral));
}

bool
numbers_hold(const Numbers *numbers, const Numeral *numeral)
{
	NumberPart part = numeral->part;

	return (part == NUMBER_WHOLE || part == NUMBER_FRACTION || part == NUMBER_EXPONENT) &&
		   fits_grid(numbers, numeral) && digits_hold(numbers, numeral);
}

bool
numbers_reachable(const Numbers *numbers, const Numeral *numeral)
{
	if (!fits_grid(numbers, numeral))
		return false;
	if (numeral->part >= NUMBER_E)
		return digits_hold(numbers, numeral);
	for (int more = numeral->part == NUMBER_START; more <= whole_digits_left(numbers, numeral);
		 more++)
		if (least_after(numbers, numeral, more, numbers->step) >= 0)
			return true;
	return false;
}

/* The least multiple of the step that needs only this many digits after the point. */
static Wide
coarse_step(const Numbers *numbers, int nfraction)
{
	Wide unit = power_of_ten(numbers->scale - nfraction);
	Wide factor = numbers->step;

	for (int i = nfraction; i < numbers->scale && factor > 1; i++)
		factor /= (factor % 2 == 0 ? 2 : 1) * (factor % 5 == 0 ? 5 : 1);
	return __builtin_mul_overflow(factor, unit, &factor) ? power_of_ten(MAX_DIGITS)
														 : MIN_OF(factor, power_of_ten(MAX_DIGITS));
}

static int
write_digits(const Numbers *numbers, const Numeral *numeral, Wide magnitude, int more,
			 int nfraction, char *out)
{
	int len = 0;

	for (int place = more - 1 - numeral->nfraction; place >= -nfraction; place--)
	{
		if (place == -1 && numeral->part != NUMBER_POINT)
			out[len++] = '.';
		out[len++] = (char) ('0' + magnitude / power_of_ten(numbers->scale + place) % 10);
	}
	return len;
}

int
numbers_ending(const Numbers *numbers, const Numeral *numeral, char *out)
{
	int best = UNBOUNDED;

	if (numbers_hold(numbers, numeral))
		return 0;
	if (numeral->part >= NUMBER_E)
	{
		out[0] = '0';
		return 1;
	}
	for (int more = numeral->part == NUMBER_START;
		 more <= whole_digits_left(numbers, numeral) && more < best; more++)
	{
		if (least_after(numbers, numeral, more, numbers->step) < 0)
			continue;
		for (int nfraction = numeral->nfraction + (numeral->part == NUMBER_POINT);
			 nfraction <= numbers->scale; nfraction++)
		{
			int len = more + nfraction - numeral->nfraction +
					  (nfraction > 0 && numeral->part < NUMBER_POINT);
			Wide found;

			if (len >= best)
				break;
			found = least_after(numbers, numeral, more, coarse_step(numbers, nfraction));
			if (found >= 0)
				best = write_digits(numbers, numeral, found, more, nfraction, out);
		}
	}
	return best;
}
