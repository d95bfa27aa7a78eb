/*
 * choice.c
 *		A job that weighs labels, by walking their tree depth first.
 *
 * The sequence is the prompt and the path to the current node, and the pick at a node scores its
 * children.  Going back up only shortens the sequence, so no token is computed twice.
 *
 * To find the best label alone, the walk takes the most promising child first and leaves out each
 * subtree that cannot win.  That is exact: a longer path is never likelier, so a node's
 * log-probability less the lowest bias beneath it bounds the score of all its labels.
 */
#include <math.h>

#include "engine/job/kinds.h"
#include "engine/job/scores.h"

/* Keeps a score finite, whatever the model gives. */
#define LEAST_LOGPROB (-1e4f)

typedef struct Choice
{
	Job job;
	LabelTree *tree;
	TokenRun prompt; /* the row's own */
	bool has_begun;	 /* a walk */
	bool measures;	 /* that walk is on a baseline */
	int root;		 /* its prompt's last position */
	int *path;		 /* the nodes in the sequence, by depth */
	bool *entered;	 /* by node */
	float *logprobs; /* by node: of the path to it, once its parent has been picked at */
	int32_t best;	 /* the label that leads, or -1 */
	double *scores;	 /* by label, for the output */
	bool reported;
} Choice;

static bool
wants_every_label(const Choice *self)
{
	return self->measures || self->job.params.kind != WIRE_CLASSIFY;
}

/* At a leaf, this is its label's score. */
static float
bound(const Choice *self, int node)
{
	return self->logprobs[node] - self->tree->bias[node];
}

static float
score(const Choice *self, int label)
{
	return bound(self, self->tree->leaves[label]);
}

static void
begin_walk(Choice *self)
{
	LabelTree *tree = self->tree;
	TokenRun prompt = self->prompt;

	self->measures = !label_tree_has_bias(tree);
	tree->measurer = self->measures ? self : NULL;
	if (self->measures)
		prompt = tree->baselines.prompts[tree->nmeasured];
	job_replace_tokens(&self->job, prompt);
	self->job.first_pick = self->root = prompt.count - 1;
	self->has_begun = true;
	self->best = -1;
	memset(self->entered, false, self->tree->nnodes * sizeof(bool));
}

static bool
prepare(Job *job)
{
	Choice *self = (Choice *) job;

	if (!self->has_begun && self->tree->measurer == NULL)
		begin_walk(self);
	return self->has_begun;
}

static Pick
make_pick(Job *job, int position)
{
	const Choice *self = (Choice *) job;
	const LabelNode *node = &self->tree->nodes[self->path[position - self->root]];

	return (Pick){
		.scored = self->tree->tokens + node->first_child,
		.nscored = node->nchildren,
		.logprobs = self->logprobs + node->first_child,
	};
}

/* Of equal scores, the label that was listed first wins. */
static void
consider(Choice *self, int label)
{
	if (self->best < 0 || score(self, label) > score(self, self->best) ||
		(score(self, label) == score(self, self->best) && label < self->best))
		self->best = label;
}

static void
settle_children(Choice *self, int parent)
{
	const LabelNode *nodes = self->tree->nodes;
	int first = nodes[parent].first_child;

	for (int child = first; child < first + nodes[parent].nchildren; child++)
	{
		self->logprobs[child] =
			self->logprobs[parent] + fminf(fmaxf(self->logprobs[child], LEAST_LOGPROB), 0);
		if (nodes[child].nchildren == 0)
			consider(self, nodes[child].label);
	}
}

static int
next_child(const Choice *self, int parent)
{
	const LabelNode *nodes = self->tree->nodes;
	int first = nodes[parent].first_child;
	int next = NO_NODE;

	for (int child = first; child < first + nodes[parent].nchildren; child++)
	{
		if (self->entered[child] || nodes[child].nchildren == 0)
			continue;
		if (wants_every_label(self))
			return child;
		if ((self->best < 0 || bound(self, child) >= score(self, self->best)) &&
			(next == NO_NODE || bound(self, child) > bound(self, next)))
			next = child;
	}
	return next;
}

static void
enter(Choice *self, int node)
{
	Sequence *sequence = &self->job.sequence;

	self->entered[node] = true;
	self->path[self->tree->nodes[node].depth] = node;
	sequence->tokens[sequence->ntokens++] = self->tree->tokens[node];
	self->job.usage.output_tokens += !self->measures;
}

/* With nothing to prune, a whole label goes into one step. */
static bool
move_on(Choice *self, int from)
{
	int next = NO_NODE;

	while (from != NO_NODE && (next = next_child(self, from)) == NO_NODE)
		from = self->tree->nodes[from].parent;
	if (next == NO_NODE)
		return false;
	self->job.first_pick = self->root + self->tree->nodes[next].depth;
	sequence_rewind(&self->job.sequence, self->job.first_pick);
	do
		enter(self, next);
	while (wants_every_label(self) && (next = next_child(self, next)) != NO_NODE);
	return true;
}

static void
take_pick(Job *job, const Pick *pick, int position)
{
	Choice *self = (Choice *) job;
	int node = self->path[position - self->root];

	settle_children(self, node);
	job->first_pick = position + 1;
	if (job->first_pick < job->sequence.ntokens || move_on(self, node))
		return;
	job->finished = !self->measures;
	if (job->finished)
		return;
	label_tree_add_baseline(self->tree, self->logprobs);
	begin_walk(self);
}

static Slice
next_output(Job *job)
{
	Choice *self = (Choice *) job;

	if (!job->finished || self->reported)
		return (Slice){0};
	self->reported = true;
	for (int i = 0; wants_every_label(self) && i < self->tree->nlabels; i++)
		self->scores[i] = score(self, i);
	return scores_output(job->params.kind, &self->best, self->scores, self->tree->nlabels);
}

static void
release(Job *job)
{
	Choice *self = (Choice *) job;

	if (self->measures)
		self->tree->measurer = NULL;
	counted_release((Counted *) self->tree);
}

static const JobKind choice_kind = {
	.prepare = prepare,
	.release = release,
	.make_pick = make_pick,
	.take_pick = take_pick,
	.next_output = next_output,
};

/* What all walks begin with, short of their first picks. */
static int
count_fixed(const JobSource *source, const Baselines *baselines)
{
	int count = source->nprompt - 1;

	for (int i = 0; i < baselines->count; i++)
	{
		TokenRun other = baselines->prompts[i];
		int common = 0;

		while (common < MIN_OF(count, other.count - 1) &&
			   source->prompt[common] == other.tokens[common])
			common++;
		count = common;
	}
	return count;
}

static int
longest_sequence(const JobSource *source, const LabelTree *tree)
{
	int longest = source->nprompt;

	for (int i = 0; i < tree->baselines.count; i++)
		longest = MAX_OF(longest, tree->baselines.prompts[i].count);
	return longest + tree->height - 1;
}

static bool
allocate(Choice *self, InferError *err)
{
	const LabelTree *tree = self->tree;
	Arena *arena = &self->job.arena;

	return token_run_keep(&self->prompt, arena, err) &&
		   (self->path = arena_alloc(arena, tree->height, sizeof(int), err)) != NULL &&
		   (self->entered = arena_alloc(arena, tree->nnodes, sizeof(bool), err)) != NULL &&
		   (self->logprobs = arena_alloc(arena, tree->nnodes, sizeof(float), err)) != NULL &&
		   (self->scores = arena_alloc(arena, tree->nlabels, sizeof(double), err)) != NULL;
}

Job *
choice_job_create(const JobSource *source, LabelTree *labels, InferError *err)
{
	Choice *self =
		job_create(&choice_kind, sizeof(Choice), source, longest_sequence(source, labels), err);

	if (self == NULL)
		return NULL;
	self->tree = counted_hold(&labels->counted);
	self->prompt = (TokenRun){source->prompt, source->nprompt};
	self->job.sequence.nfixed = count_fixed(source, &labels->baselines);
	if (allocate(self, err))
		return &self->job;
	job_free(&self->job);
	return NULL;
}
