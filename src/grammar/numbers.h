/*
 * numbers.h
 *		Sets of numbers, and whether a number that is partly written can still end in one.
 *
 * A schema's numbers are exact decimals.  For matching, a set is put on a grid of at most
 * MAX_DIGITS digits, where 128-bit integers can answer every question.
 */
#ifndef INFER_GRAMMAR_NUMBERS_H
#define INFER_GRAMMAR_NUMBERS_H

#include "grammar/build.h"

#define MAX_DIGITS 37
#define MAX_EXPONENT_DIGITS 3
#define MAX_NON_DIVISORS 4

/* Arenas align to this type's needs. */
__extension__ typedef __int128 Wide;

/* digits * 10^exponent, where "digits" does not end in a zero. */
typedef struct Decimal
{
	Wide digits;
	int exponent;
} Decimal;

typedef struct Bound
{
	Decimal value;
	bool set;
	bool strict;
} Bound;

/* A zeroed Numbers holds every number. */
typedef struct Numbers
{
	Bound low;
	Bound high;
	Decimal divisor; /* or zero */
	Decimal non_divisors[MAX_NON_DIVISORS];
	int nnon_divisors;
	bool integer; /* written with no point */

	/* The grid, in units of 10^-scale. */
	int exponent_digits; /* the most that may follow an "e", or 0 */
	int scale;
	Wide least;
	Wide most;
	Wide step;
	Wide avoided[MAX_NON_DIVISORS];
} Numbers;

extern Decimal decimal_parse(Build *build, Slice text);
extern int decimal_compare(Decimal a, Decimal b);

/* Narrows *into.  False if it is then plainly empty. */
extern bool numbers_intersect(Build *build, Numbers *into, const Numbers *other);
extern void numbers_lay_grid(Numbers *numbers);

/* What has been written of a number. */
typedef enum NumberPart
{
	NUMBER_START, /* at most a sign */
	NUMBER_WHOLE,
	NUMBER_POINT,
	NUMBER_FRACTION,
	NUMBER_E,
	NUMBER_E_SIGN,
	NUMBER_EXPONENT
} NumberPart;

typedef struct Numeral
{
	Wide digits; /* those before any exponent, as an integer */
	uint8_t part;
	bool negative;
	uint8_t nwhole;
	uint8_t nfraction;
	uint8_t nexponent;
	bool negative_exponent;
	int16_t exponent; /* its magnitude */
} Numeral;

/* False, spoiling the numeral, if no number goes on with this byte. */
extern bool numeral_append(Numeral *numeral, char byte);
extern bool numbers_hold(const Numbers *numbers, const Numeral *numeral);
extern bool numbers_reachable(const Numbers *numbers, const Numeral *numeral);

#define MAX_NUMERAL (MAX_DIGITS + 3)

/* Writes the fewest bytes that end the numeral in the set, and counts them; or UNBOUNDED. */
extern int numbers_ending(const Numbers *numbers, const Numeral *numeral, char *out);

#endif
