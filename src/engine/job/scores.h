/*
 * scores.h
 *		The output of a job that has weighed labels.
 */
#ifndef INFER_SCORES_H
#define INFER_SCORES_H

#include <math.h>

#include "kernels/portable_math.h"
#include "wire/request.h"

/*
 * Overwrites the scores with their softmax, if that is wanted.  For WIRE_JUDGE, the first label is
 * the one that says yes.
 */
static inline Slice
scores_output(uint32_t kind, const int32_t *best, double *scores, int nlabels)
{
	double highest = scores[*best];
	double total = 0;

	if (kind == WIRE_CLASSIFY)
		return (Slice){(const char *) best, sizeof *best};
	for (int i = 0; i < nlabels; i++)
		total += scores[i] = portable_exp2(fmax((scores[i] - highest) * PORTABLE_LOG2E, -1000));
	for (int i = 0; i < nlabels; i++)
		scores[i] /= total;
	return (Slice){(const char *) scores, (kind == WIRE_JUDGE ? 1 : nlabels) * sizeof(double)};
}

#endif
