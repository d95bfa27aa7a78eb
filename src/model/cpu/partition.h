/*
 * partition.h
 *		How the parts of a step are cut into tasks, for any number of threads.
 *
 * No cut changes a bit of the result.  Tasks are numbered by weight rows, or by KV head, before
 * anything else.  The pool deals them out in order, so whatever the batch, a thread and its NUMA
 * node get the same part of the weights and of the cache.
 */
#ifndef INFER_CPU_PARTITION_H
#define INFER_CPU_PARTITION_H

#include "model/backend.h"

/* A product takes at most this many tokens at a time, so its outputs stay in the first cache. */
#define SPAN_TOKENS 128
/* Attention takes about this many queries at a time, for the same reason. */
#define BAND_QUERIES 36

/* The rows of a batch, in runs of one length.  The last may be short. */
typedef struct Cut
{
	int length;
	int count;
} Cut;

static inline int
count_panels(const Matrix *matrix)
{
	return DIVIDE_UP(matrix->rows, PANEL_ROWS);
}

/* A product has a task for each panel of weight rows and each of these spans. */
extern Cut partition_product(int npanels, int nrows, int nthreads);
/* For norms and the like. */
extern Cut partition_rows(int nrows);
/* Attention has a task for each KV head and each of these bands. */
extern Cut partition_bands(const ModelConfig *config, int nrows, int nthreads);

/*
 * Bands of one row, of which those with a long context are cut again, into pieces of it.  Such a
 * row keeps a partial result for each of its tiles.  Both arrays are running totals.
 */
typedef struct Pieces
{
	int first_piece[BATCH_CAPACITY + 1];
	int first_partial[BATCH_CAPACITY + 1];
} Pieces;

/* Each row sees tiles[row] tiles, and there is room for so many partials.  False if none is cut. */
extern bool partition_contexts(const int *tiles, int nrows, int nkv_heads, int nthreads, int room,
							   Pieces *pieces);

#endif
