/*
 * centroids.c
 *		A set of labels as directions.
 */
#include "engine/job/centroids.h"

#include <math.h>

/* Terms are whole numbers up to this, so a double sums millions of them without rounding. */
#define FIXED_POINT_ONE 0x1p30

Centroids *
centroids_create(int nlabels, int nsamples, int width, InferError *err)
{
	Centroids *self = counted_create(sizeof(Centroids), err);
	Arena *arena;

	if (self == NULL)
		return NULL;
	arena = &self->counted.arena;
	self->width = width;
	self->nlabels = nlabels;
	self->nsamples = nsamples;
	if ((self->directions = arena_alloc(arena, nlabels, width * sizeof(double), err)) != NULL &&
		(self->samples = arena_alloc(arena, nsamples, sizeof(Sample), err)) != NULL)
		return self;
	counted_release(&self->counted);
	return NULL;
}

int
centroids_deal(Centroids *centroids)
{
	while (centroids->nadded < centroids->nsamples)
	{
		int sample = centroids->cursor;

		centroids->cursor = (sample + 1) % centroids->nsamples;
		if (!centroids->samples[sample].is_added)
			return sample;
	}
	return NO_SAMPLE;
}

static double *
direction_of(const Centroids *centroids, int label)
{
	return centroids->directions + (size_t) label * centroids->width;
}

static void
normalize(double *direction, int width)
{
	double squares = 0;

	for (int i = 0; i < width; i++)
		squares += direction[i] * direction[i];
	for (int i = 0; squares > 0 && i < width; i++)
		direction[i] /= sqrt(squares);
}

void
centroids_add(Centroids *centroids, int sample, const float *embedding)
{
	double *sum = direction_of(centroids, centroids->samples[sample].label);

	if (centroids->samples[sample].is_added)
		return;
	centroids->samples[sample].is_added = true;
	for (int i = 0; i < centroids->width; i++)
		sum[i] += rint(embedding[i] * FIXED_POINT_ONE);
	if (++centroids->nadded == centroids->nsamples)
		for (int label = 0; label < centroids->nlabels; label++)
			normalize(direction_of(centroids, label), centroids->width);
}

double
centroids_cosine(const Centroids *centroids, int label, const float *embedding)
{
	const double *direction = direction_of(centroids, label);
	double sum = 0;

	for (int i = 0; i < centroids->width; i++)
		sum += direction[i] * embedding[i];
	return sum;
}
