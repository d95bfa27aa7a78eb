/*
 * label_tree.c
 *		Builds the tree of a set of labels, a level at a time.
 */
#include "engine/job/label_tree.h"

#include <math.h>
#include <stdlib.h>

typedef struct Path
{
	TokenRun run;
	int label;
	int node; /* the deepest that it has so far */
} Path;

static int
compare_paths(const void *left, const void *right)
{
	TokenRun a = ((const Path *) left)->run;
	TokenRun b = ((const Path *) right)->run;

	for (int i = 0; i < a.count && i < b.count; i++)
		if (a.tokens[i] != b.tokens[i])
			return a.tokens[i] - b.tokens[i];
	return a.count - b.count;
}

static bool
check_distinct(const Path *sorted, int count, InferError *err)
{
	for (int i = 1; i < count; i++)
	{
		Path cut = sorted[i];

		cut.run.count = MIN_OF(cut.run.count, sorted[i - 1].run.count);
		if (compare_paths(&sorted[i - 1], &cut) != 0)
			continue;
		infer_fail(err, INFER_ERR_INVALID_ARGUMENT, "the model cannot tell two labels apart");
		return infer_detail(err, "They are numbers %d and %d.", sorted[i - 1].label + 1,
							sorted[i].label + 1);
	}
	return true;
}

/* Paths come in order, so a child that is there already is the newest node. */
static void
extend(LabelTree *tree, Path *path, int depth)
{
	Token token = path->run.tokens[depth - 1];
	LabelNode *parent = &tree->nodes[path->node];
	int newest = tree->nnodes - 1;

	if (tree->nodes[newest].parent != path->node || tree->tokens[newest] != token)
	{
		newest = tree->nnodes++;
		tree->nodes[newest] = (LabelNode){.parent = path->node, .depth = depth};
		tree->tokens[newest] = token;
		if (parent->nchildren++ == 0)
			parent->first_child = newest;
	}
	tree->nodes[newest].label = path->label;
	tree->leaves[path->label] = path->node = newest;
}

static bool
allocate(LabelTree *tree, size_t nnodes, InferError *err)
{
	Arena *arena = &tree->counted.arena;

	return (tree->leaves = arena_alloc(arena, tree->nlabels, sizeof(int), err)) != NULL &&
		   (tree->nodes = arena_alloc(arena, nnodes, sizeof(LabelNode), err)) != NULL &&
		   (tree->tokens = arena_alloc(arena, nnodes, sizeof(Token), err)) != NULL &&
		   (tree->bias = arena_alloc(arena, nnodes, sizeof(float), err)) != NULL;
}

static bool
copy_baselines(LabelTree *tree, const Baselines *baselines, InferError *err)
{
	tree->baselines = *baselines;
	for (int i = 0; i < baselines->count; i++)
		if (!token_run_keep(&tree->baselines.prompts[i], &tree->counted.arena, err))
			return false;
	return true;
}

static bool
build(LabelTree *tree, const TokenRun *labels, InferError *err)
{
	Path *paths = arena_alloc(&tree->counted.arena, tree->nlabels, sizeof(Path), err);
	size_t most_nodes = 1;

	if (paths == NULL)
		return false;
	for (int i = 0; i < tree->nlabels; i++)
	{
		paths[i] = (Path){.run = labels[i], .label = i};
		most_nodes += labels[i].count;
		tree->height = MAX_OF(tree->height, labels[i].count);
	}
	qsort(paths, tree->nlabels, sizeof(Path), compare_paths);
	if (!check_distinct(paths, tree->nlabels, err) || !allocate(tree, most_nodes, err))
		return false;
	tree->nodes[tree->nnodes++].parent = NO_NODE;
	for (int depth = 1; depth <= tree->height; depth++)
		for (int i = 0; i < tree->nlabels; i++)
			if (paths[i].run.count >= depth)
				extend(tree, &paths[i], depth);
	return true;
}

LabelTree *
label_tree_create(const TokenRun *labels, int nlabels, const Baselines *baselines, InferError *err)
{
	LabelTree *tree = counted_create(sizeof(LabelTree), err);

	if (tree == NULL)
		return NULL;
	tree->nlabels = nlabels;
	if (build(tree, labels, err) && copy_baselines(tree, baselines, err))
		return tree;
	counted_release(&tree->counted);
	return NULL;
}

void
label_tree_add_baseline(LabelTree *tree, const float *logprobs)
{
	for (int i = tree->nnodes - 1; i >= 0; i--)
	{
		const LabelNode *node = &tree->nodes[i];

		if (node->nchildren == 0)
			tree->bias[i] += logprobs[i] / (float) tree->baselines.count;
		else
			tree->bias[i] = tree->bias[node->first_child];
		for (int child = 1; child < node->nchildren; child++)
			tree->bias[i] = fminf(tree->bias[i], tree->bias[node->first_child + child]);
	}
	tree->nmeasured++;
}
