/*
 * profile.h
 *		Where a back end's time has gone, and the work that it did in that time.
 */
#ifndef INFER_PROFILE_H
#define INFER_PROFILE_H

typedef enum StepPhase
{
	STEP_PRODUCTS, /* of the layers, with their activations */
	STEP_ATTENTION,
	STEP_NORMS, /* and embeddings, and the quantizing of inputs */
	STEP_HEAD,
	STEP_SAMPLING,
	STEP_PHASES
} StepPhase;

typedef struct PhaseCost
{
	double seconds;
	double bytes;	 /* of weights, or of keys and values, counted once in a step */
	double products; /* of a weight and an input */
} PhaseCost;

typedef struct Profile
{
	PhaseCost phases[STEP_PHASES];
} Profile;

#endif
