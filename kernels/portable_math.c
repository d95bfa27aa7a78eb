/*
 * portable_math.c
 *		Power series in plain IEEE arithmetic.  The libm functions used here are all exact.
 */
#include "kernels/portable_math.h"

#include <math.h>

double
portable_exp2(double x)
{
	double whole = floor(x + 0.5);
	double rest = (x - whole) * PORTABLE_LN2;
	double sum = 1;

	for (int n = 14; n > 0; n--)
		sum = 1 + sum * rest / n;
	return ldexp(sum, (int) whole);
}

/* ln m = 2 (t + t^3/3 + t^5/5 + ...), where t = (m - 1) / (m + 1). */
double
portable_log2(double x)
{
	int exponent;
	double mantissa = frexp(x, &exponent);
	double t;
	double sum = 0;

	if (mantissa * mantissa < 0.5)
	{
		mantissa *= 2;
		exponent--;
	}
	t = (mantissa - 1) / (mantissa + 1);
	for (int n = 21; n > 0; n -= 2)
		sum = 1.0 / n + sum * t * t;
	return exponent + 2 * t * sum * PORTABLE_LOG2E;
}

void
portable_sincos(double turns, double *sine, double *cosine)
{
	double quarters = 4 * (turns - floor(turns));
	double quadrant = floor(quarters + 0.5);
	double angle = (quarters - quadrant) * (PORTABLE_PI / 2);
	double s = 1;
	double c = 1;

	for (int n = 16; n > 0; n -= 2)
	{
		s = 1 - s * (angle * angle / (n * (n + 1)));
		c = 1 - c * (angle * angle / (n * (n - 1)));
	}
	s *= angle;
	*sine = (double[]){s, c, -s, -c}[(int) quadrant % 4];
	*cosine = (double[]){c, -s, -c, s}[(int) quadrant % 4];
}
