/*
 * weights.h
 *		Stored weights in the one form that the reference product takes.
 */
#ifndef INFER_REF_WEIGHTS_H
#define INFER_REF_WEIGHTS_H

#include "kernels/kernels.h"

/* 32 weights in one or two groups.  A weight is q times its group's scale, plus its offset. */
typedef struct WeightBlock
{
	int8_t q[BLOCK_SIZE];
	int ngroups;
	float scales[2];
	bool has_offsets;
	float offsets[2];
} WeightBlock;

/* Block "index" of a row, counting in 32s whatever the type's own block size. */
extern void ref_unpack(TensorType type, const char *row, int index, WeightBlock *out);

#endif
