/*
 * ceilings.h
 *		How fast this machine can read and multiply, and how near the engine's phases come.
 */
#ifndef INFER_CEILINGS_H
#define INFER_CEILINGS_H

#include "base/slice.h"
#include "engine/engine.h"

/* Each is per second, on all the engine's threads. */
typedef struct Ceilings
{
	double bytes;
	double products; /* of 8 bits; 0 for the scalar kernels */
} Ceilings;

/* Reads the model's own mapping, so that pages and caches are as they are for the engine. */
extern bool ceilings_measure(Ceilings *ceilings, Slice file, const EngineInfo *info,
							 InferError *err);
/* One line of JSON: the ceilings, and each phase as percentages of them and of the seconds. */
extern void ceilings_print_phases(const Ceilings *ceilings, const char *test,
								  const Profile *profile, double seconds);

#endif
