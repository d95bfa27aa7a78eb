/*
 * handover.h
 *		What a back end passes to another that goes on with the next layer.
 */
#ifndef INFER_HANDOVER_H
#define INFER_HANDOVER_H

#include "model/backend.h"

/* Each array has a row for each of the batch's.  All of it lasts until the next step. */
typedef struct Handover
{
	const float *hidden;
	size_t hidden_stride;
	const float *cosines[ROPE_KINDS];
	const float *sines[ROPE_KINDS];
	size_t rotation_stride;
	const int32_t *last_keys; /* the last position that each row sees */
} Handover;

/* For a CPU back end that is between two layers, or ahead of the first. */
extern Handover cpu_hand_over(const Backend *backend);

#endif
