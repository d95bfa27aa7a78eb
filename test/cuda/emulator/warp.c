/*
 * warp.c
 *		The instructions that involve a whole warp, as the PTX manual defines them.
 */
#include <string.h>

#include "test/cuda/emulator/internal.h"

#define MMA_ROWS 16
#define MMA_COLUMNS 8
#define MMA_DEPTH 32

/*
 * mma.m16n8k32 and mma.m16n8k16 for signed bytes.  With group = lane / 4 and member = lane % 4:
 *
 *	A's register r has row group + 8 * (r % 2), and four columns from 4 * member + 16 * (r / 2)
 *	B's register r has column group, and four rows from 4 * member + 16 * r
 *	D's register r has row group + 8 * (r / 2), and column 2 * member + r % 2
 *
 * The shorter instruction has the first half of A's and of B's registers.  A lane brings four of A,
 * two of B and the number that all its sums start from.
 */
static void
multiply_fragments(Thread lanes[LANES], int depth)
{
	int8_t a[MMA_ROWS][MMA_DEPTH] = {0};
	int8_t b[MMA_COLUMNS][MMA_DEPTH] = {0};

	for (int lane = 0; lane < LANES; lane++)
	{
		for (int r = 0; r < depth / 8; r++)
			memcpy(&a[lane / 4 + 8 * (r % 2)][lane % 4 * 4 + 16 * (r / 2)], &lanes[lane].in[r], 4);
		for (int r = 0; r < depth / 16; r++)
			memcpy(&b[lane / 4][lane % 4 * 4 + 16 * r], &lanes[lane].in[4 + r], 4);
	}
	for (int lane = 0; lane < LANES; lane++)
		for (int r = 0; r < 4; r++)
		{
			const int8_t *row = a[lane / 4 + 8 * (r / 2)];
			const int8_t *column = b[lane % 4 * 2 + r % 2];
			int32_t sum = (int32_t) lanes[lane].in[6];

			for (int k = 0; k < MMA_DEPTH; k++)
				sum += row[k] * column[k];
			lanes[lane].out[r] = sum;
		}
	lanes[0].out[0] += settings.miscounts != 0;
}

static int32_t
reduce(const Thread lanes[LANES])
{
	int32_t most = INT32_MIN;
	uint32_t sum = 0;
	uint32_t ballot = 0;

	for (int lane = 0; lane < LANES; lane++)
	{
		most = MAX_OF(most, (int32_t) lanes[lane].in[0]);
		sum += lanes[lane].in[0];
		ballot |= (uint32_t) (lanes[lane].in[0] != 0) << lane;
	}
	return lanes->meeting == MEET_MAX ? most
									  : (int32_t) (lanes->meeting == MEET_SUM ? sum : ballot);
}

void
warp_operate(Thread lanes[LANES])
{
	if (lanes->meeting == MEET_WARP)
		shared_sync_warp(lanes->number / LANES);
	else if (lanes->meeting == MEET_MMA_16 || lanes->meeting == MEET_MMA_32)
		multiply_fragments(lanes, lanes->meeting == MEET_MMA_16 ? 16 : 32);
	else if (lanes->meeting == MEET_SHUFFLE)
		for (int lane = 0; lane < LANES; lane++)
			lanes[lane].out[0] = (int32_t) lanes[(lane ^ lanes[lane].in[1]) % LANES].in[0];
	else
	{
		int32_t result = reduce(lanes);

		for (int lane = 0; lane < LANES; lane++)
			lanes[lane].out[0] = result;
	}
}
