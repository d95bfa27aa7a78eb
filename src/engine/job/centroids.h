/*
 * centroids.h
 *		A set of labels as directions: each is the mean embedding of its words and its examples.
 *
 * No job owns the work of embedding those samples.  Each job that finds some missing takes the
 * next, so they go through the model in batches, and a job that is cancelled leaves nobody
 * waiting.  The sums are exact, so the order in which samples arrive changes no bit.
 *
 * Only the engine's thread touches it once a job has it.
 */
#ifndef INFER_CENTROIDS_H
#define INFER_CENTROIDS_H

#include "base/counted.h"
#include "engine/job/job.h"

#define NO_SAMPLE (-1)

typedef struct Sample
{
	TokenRun text;
	int label;
	bool is_added;
} Sample;

typedef struct Centroids
{
	Counted counted;
	int width;
	int nlabels;
	double *directions; /* by label and dimension; of unit length once no sample is missing */
	Sample *samples;
	int nsamples;
	int nadded;
	int cursor;
	int longest; /* sample, in tokens */
} Centroids;

/* The caller fills in the samples, with their tokens in its arena, and "longest". */
extern Centroids *centroids_create(int nlabels, int nsamples, int width, InferError *err);

/* One that is missing, or NO_SAMPLE.  The last few may be dealt to more than one job. */
extern int centroids_deal(Centroids *centroids);
extern void centroids_add(Centroids *centroids, int sample, const float *embedding);
extern double centroids_cosine(const Centroids *centroids, int label, const float *embedding);

#endif
