/*
 * faulty_kernels.h
 *		The kernel "infer_misbehave", which shows that each of the emulator's checks can fail.
 */
#ifndef INFER_EMULATOR_FAULTY_KERNELS_H
#define INFER_EMULATOR_FAULTY_KERNELS_H

#include <stdint.h>

#define MISBEHAVE_THREADS 64

typedef enum Misdeed
{
	BEHAVES,
	READS_PAST_THE_END,
	WRITES_BEFORE_THE_START,
	READS_MISALIGNED,
	READS_PAST_SHARED_MEMORY,
	READS_UNWRITTEN_SHARED_MEMORY,
	READS_BEFORE_A_BARRIER,
	WRITES_BEFORE_A_BARRIER,
	TRUSTS_LANES_TO_KEEP_STEP,
	SHUFFLES_IN_A_BRANCH,
	SKIPS_A_BARRIER,
	RACES_IN_GLOBAL_MEMORY,
	GOES_ROUND_THE_CHECKS
} Misdeed;

/* There is a word for each thread of a block, in global and in shared memory. */
typedef struct MisbehaveArguments
{
	uint32_t *words;
	Misdeed misdeed;
} MisbehaveArguments;

#endif
