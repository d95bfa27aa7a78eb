/*
 * rank_tree.h
 *		An array of ranks that can tell where its leftmost lowest one is.
 *
 * Each level holds the minimum of every RANK_FANOUT entries of the level below.  For a usual word
 * that is one short scan; for a word of millions of bytes it is a few, at 4.3 bytes an entry.
 */
#ifndef INFER_RANK_TREE_H
#define INFER_RANK_TREE_H

#include "base/buffer.h"

#define NO_RANK INT32_MAX
#define RANK_FANOUT 16

typedef struct RankTree
{
	int32_t *levels[sizeof(size_t) * 2]; /* the last is one group of RANK_FANOUT */
	int nlevels;
} RankTree;

/* Lays a tree of "count" times NO_RANK over the scratch buffer. */
static inline bool
rank_tree_start(RankTree *tree, size_t count, ByteBuffer *scratch, InferError *err)
{
	size_t most = count + count / (RANK_FANOUT - 1) + 2 * RANK_FANOUT * COUNT_OF(tree->levels);
	int32_t *next;

	if (!buffer_reserve(scratch, most * sizeof *next, err))
		return false;
	next = (int32_t *) scratch->data;
	tree->nlevels = 0;
	do
	{
		count = DIVIDE_UP(MAX_OF(count, 1), RANK_FANOUT);
		tree->levels[tree->nlevels++] = next;
		for (size_t i = 0; i < count * RANK_FANOUT; i++)
			*next++ = NO_RANK;
	} while (count > 1);
	return true;
}

static inline int32_t
rank_group_minimum(const int32_t *group)
{
	int32_t lowest = NO_RANK;

	for (int i = 0; i < RANK_FANOUT; i++)
		lowest = MIN_OF(lowest, group[i]);
	return lowest;
}

static inline void
rank_tree_set(RankTree *tree, size_t at, int32_t rank)
{
	for (int level = 0; tree->levels[level][at] != rank; level++)
	{
		tree->levels[level][at] = rank;
		if (level + 1 == tree->nlevels)
			break;
		at /= RANK_FANOUT;
		rank = rank_group_minimum(tree->levels[level] + at * RANK_FANOUT);
	}
}

/* The lowest rank, and its first place. */
static inline int32_t
rank_tree_lowest(const RankTree *tree, size_t *place)
{
	int32_t lowest = rank_group_minimum(tree->levels[tree->nlevels - 1]);
	size_t at = 0;

	for (int level = tree->nlevels - 1; level >= 0; level--)
		for (at *= RANK_FANOUT; tree->levels[level][at] != lowest;)
			at++;
	*place = at;
	return lowest;
}

#endif
