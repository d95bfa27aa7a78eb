/*
 * label_tree.h
 *		A set of labels as a tree of their tokens, with the model's bias toward each.
 *
 * A small model favours some labels whatever the input.  So a label's score is its log-probability
 * less the mean of those that it has after the baselines: prompts whose inputs, taken together,
 * call for no label.  The first job to need that bias measures it, and the others wait.  It never
 * depends on a row.
 *
 * Only the engine's thread touches the bias.
 */
#ifndef INFER_LABEL_TREE_H
#define INFER_LABEL_TREE_H

#include "base/counted.h"
#include "engine/job/job.h"

#define NO_NODE (-1)
#define MAX_BASELINES 8

typedef struct Baselines
{
	TokenRun prompts[MAX_BASELINES];
	int count; /* at least 1 */
} Baselines;

/* Node 0 is the root, and stands for the prompt.  Siblings are neighbours, after their parent. */
typedef struct LabelNode
{
	int parent;
	int first_child;
	int nchildren; /* 0 at the end of a label */
	int depth;
	int label; /* the one that ends here */
} LabelNode;

typedef struct LabelTree
{
	Counted counted;
	int nlabels;
	int *leaves; /* by label */
	int nnodes;
	LabelNode *nodes;
	Token *tokens; /* by node */
	int height;

	Baselines baselines;
	int nmeasured;
	const void *measurer; /* the job that is measuring the next */
	float *bias;		  /* by node: the lowest of the labels that pass through it */
} LabelTree;

/* Fails if a label's tokens begin another's.  Keeps nothing of its arguments. */
extern LabelTree *label_tree_create(const TokenRun *labels, int nlabels, const Baselines *baselines,
									InferError *err);

static inline bool
label_tree_has_bias(const LabelTree *tree)
{
	return tree->nmeasured == tree->baselines.count;
}

/* Takes each leaf's log-probability after the next baseline, by node. */
extern void label_tree_add_baseline(LabelTree *tree, const float *logprobs);

#endif
