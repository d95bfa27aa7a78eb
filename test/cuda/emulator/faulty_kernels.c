/*
 * faulty_kernels.c
 *		A kernel that makes one mistake, of the caller's choice.
 */
#include "test/cuda/emulator/faulty_kernels.h"

#include "test/cuda/emulator/device.h"

/* Each thread ends with the first word of the thread at the other end, plus its neighbour's. */
static void
misbehave(const MisbehaveArguments *a)
{
	Misdeed misdeed = a->misdeed;
	uint32_t *shared = SHARED;
	const char *from = (const char *) (a->words + THREAD + (misdeed == READS_PAST_THE_END));
	uint32_t word = LOAD(*(const uint32_t *) (from + (misdeed == READS_MISALIGNED ? 2 : 0)));

	if (misdeed == GOES_ROUND_THE_CHECKS)
		word = a->words[THREAD];
	if (misdeed != READS_UNWRITTEN_SHARED_MEMORY)
		STORE(shared[THREAD], word);
	if (misdeed != TRUSTS_LANES_TO_KEEP_STEP)
		sync_warp();
	word = LOAD(shared[THREAD ^ 1]);
	if (misdeed != READS_BEFORE_A_BARRIER && (misdeed != SKIPS_A_BARRIER || THREAD < LANES))
		sync_block();
	if (misdeed != SKIPS_A_BARRIER)
		word += LOAD(shared[THREADS - THREAD - (misdeed != READS_PAST_SHARED_MEMORY)]);
	if (misdeed == WRITES_BEFORE_A_BARRIER)
		STORE(shared[THREAD], word);
	if (misdeed == SHUFFLES_IN_A_BRANCH && THREAD % 2 == 0)
		word = shuffle_xor(word, 2);
	if (misdeed == RACES_IN_GLOBAL_MEMORY)
		STORE(a->words[0], BLOCK_X * THREADS + THREAD);
	else
		STORE(a->words[THREAD - (misdeed == WRITES_BEFORE_THE_START)], word);
}

ENTRY_POINT(misbehave, MisbehaveArguments, MISBEHAVE_THREADS, 1)

const KernelEntry faulty_kernels[] = {
	ENTRY(misbehave, MisbehaveArguments, MISBEHAVE_THREADS, 1){0}};
