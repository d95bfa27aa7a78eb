/*
 * partition.c
 *		Chooses the cuts that let the slowest thread finish soonest.
 */
#include "model/cpu/partition.h"

/* The quantized inputs of this many rows fill whole cache lines, so no two tasks write to one. */
#define ROW_GRAIN 4
/* Up to this many rows are done before another thread could have fetched them. */
#define ROWS_NOT_WORTH_SHARING 8
/* Each span reads and unpacks its panel anew, which takes about as long as this many tokens. */
#define UNPACKING_TOKENS 6
#define TASKS_PER_THREAD 4 /* so that stealing can even out long and short contexts */
/* A shorter piece of a context would not repay its queries' set-up and the merge. */
#define MIN_PIECE_TILES 4

static Cut
cut_into(int nrows, int length)
{
	return (Cut){length, DIVIDE_UP(nrows, length)};
}

/* Spans are of even length, since a short one would pay as much for unpacking as a long one. */
static Cut
even_spans(int nrows, int count)
{
	return cut_into(nrows, ROUND_UP(MAX_OF(DIVIDE_UP(nrows, count), 1), ROW_GRAIN));
}

static int
longest_share(int npanels, Cut spans, int nthreads)
{
	return DIVIDE_UP(npanels * spans.count, nthreads) * (UNPACKING_TOKENS + spans.length);
}

Cut
partition_product(int npanels, int nrows, int nthreads)
{
	int fewest = MAX_OF(DIVIDE_UP(nrows, SPAN_TOKENS), 1);
	int most = MIN_OF(nrows / ROW_GRAIN, DIVIDE_UP(TASKS_PER_THREAD * nthreads, npanels));
	Cut best = even_spans(nrows, fewest);

	for (int count = fewest + 1; count <= most; count++)
	{
		Cut spans = even_spans(nrows, count);

		if (longest_share(npanels, spans, nthreads) < longest_share(npanels, best, nthreads))
			best = spans;
	}
	return best;
}

Cut
partition_rows(int nrows)
{
	return cut_into(nrows, nrows <= ROWS_NOT_WORTH_SHARING ? ROWS_NOT_WORTH_SHARING : ROW_GRAIN);
}

Cut
partition_bands(const ModelConfig *config, int nrows, int nthreads)
{
	int most = BAND_QUERIES / (config->nheads / config->nkv_heads);
	int fair = nrows * config->nkv_heads / (TASKS_PER_THREAD * nthreads);

	return cut_into(nrows, MAX_OF(MIN_OF(most, fair), 1));
}

/* The merge adds work and a barrier, so a row is cut only if it is well over a thread's share. */
bool
partition_contexts(const int *tiles, int nrows, int nkv_heads, int nthreads, int room,
				   Pieces *pieces)
{
	int64_t total = 0;
	int64_t share;
	int64_t piece_tiles;

	for (int row = 0; row < nrows; row++)
		total += tiles[row];
	share = MAX_OF(total * nkv_heads / nthreads, MIN_PIECE_TILES);
	piece_tiles = MAX_OF(share / TASKS_PER_THREAD, MIN_PIECE_TILES);

	pieces->first_piece[0] = pieces->first_partial[0] = 0;
	for (int row = 0; row < nrows; row++)
	{
		bool is_cut = tiles[row] > share * 3 / 2 && tiles[row] <= room - pieces->first_partial[row];

		pieces->first_piece[row + 1] =
			pieces->first_piece[row] + (is_cut ? (int) DIVIDE_UP(tiles[row], piece_tiles) : 1);
		pieces->first_partial[row + 1] = pieces->first_partial[row] + (is_cut ? tiles[row] : 0);
	}
	return pieces->first_partial[nrows] > 0;
}
