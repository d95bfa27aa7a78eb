/*
 * peak.h
 *		A level's 8-bit multiplications and nothing else, to measure how fast a CPU can do them.
 *
 * The level provides multiply_add(), which does PEAK_PRODUCTS of them and adds them to its sums.
 */

/* Enough to cover the latency on every port.  Each feeds on itself, so none can be left out. */
#define PEAK_CHAINS 12

static uint64_t
multiply_flat_out(int rounds, uint32_t *seed)
{
	Words factors = (Words){0} + *seed;
	Words sums[PEAK_CHAINS];

	UNROLLED
	for (uint32_t i = 0; i < PEAK_CHAINS; i++)
		sums[i] = factors + i;
	for (int round = 0; round < rounds; round++)
	{
		UNROLLED
		for (int i = 0; i < PEAK_CHAINS; i++)
			sums[i] = multiply_add(sums[i], factors);
	}
	UNROLLED
	for (int i = 0; i < PEAK_CHAINS; i++)
		*seed ^= sums[i][0];
	return (uint64_t) rounds * PEAK_CHAINS * PEAK_PRODUCTS;
}
