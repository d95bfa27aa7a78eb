/*
 * powers.h
 *		The powers of ten that a Wide holds.
 */
#ifndef INFER_GRAMMAR_POWERS_H
#define INFER_GRAMMAR_POWERS_H

#include "grammar/numbers.h"

#define FIVE_POWERS(first) (first), (first) *10, (first) *100, (first) *1000, (first) *10000

/* The exponent is from 0 to MAX_DIGITS. */
static inline Wide
power_of_ten(int exponent)
{
	static const uint64_t powers[] = {FIVE_POWERS(1ULL), FIVE_POWERS(100000ULL),
									  FIVE_POWERS(10000000000ULL),
									  FIVE_POWERS(1000000000000000ULL)};

	/* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): callers stay in range */
	return exponent < 20 ? (Wide) powers[exponent] : (Wide) powers[19] * powers[exponent - 19];
}

#endif
