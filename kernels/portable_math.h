/*
 * portable_math.h
 *		Double-precision functions that give the same bits everywhere, which libm's do not.
 *
 * They are for tables and single values.  The float forms that run in loops are in ref/scalar.h.
 */
#ifndef INFER_PORTABLE_MATH_H
#define INFER_PORTABLE_MATH_H

#define PORTABLE_PI 3.14159265358979323846
#define PORTABLE_LN2 0.69314718055994530942
#define PORTABLE_LOG2E 1.44269504088896340736

/* For x from -1000 to 1000. */
extern double portable_exp2(double x);
/* For x that is positive and finite. */
extern double portable_log2(double x);
/* The angle is in full turns, so that reducing it is exact. */
extern void portable_sincos(double turns, double *sine, double *cosine);

#endif
